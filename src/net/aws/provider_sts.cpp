#include <thread>

#include "base/core/text.h"
#include "net/aws/api_error.h"
#include "net/aws/endpoint.h"
#include "net/aws/providers.h"
#include "net/aws/query.h"
#include "net/aws/retry.h"
#include "net/aws/sigv4.h"
#include "net/aws/xml_reader.h"

namespace berth::aws {
namespace {

constexpr int kAttempts = 3;

// With no region set, the role's ARN at least tells the partition.
std::string sts_region(const Settings& settings, std::string_view role_arn) {
  if (settings.region) return *settings.region;
  for (const std::string_view prefix : {"cn-", "us-gov-", "eusc-"}) {
    const Partition partition = partition_of(prefix);
    if (role_arn.starts_with(fmt::format("arn:{}:", partition.name)))
      return std::string(partition.default_region);
  }
  return std::string(partition_of("").default_region);
}

std::string session_name(const Settings& settings, const std::optional<std::string>& chosen) {
  return chosen.value_or(fmt::format("berth-{}", settings.clock().time_since_epoch().count()));
}

// A server may repeat the token that it refuses.
std::string without(std::string text, std::string_view token) {
  for (const std::string& spelling : {std::string(token), http::percent_encode(token)}) {
    if (const auto at = text.find(spelling); !token.empty() && at != std::string::npos)
      text.replace(at, text.size(), "[hidden]");
  }
  return text;
}

Result<Credentials> read_reply(std::string body, std::string_view action) {
  const auto document = BERTH_TRY(XmlDocument::parse(std::move(body)));
  Fields fields;
  for (const auto node : document.root().child(fmt::format("{}Result", action)).items("Credentials")) {
    fields.emplace(node.name(), trim(node.text()));
  }
  return read_credentials(fields);
}

Result<Credentials> call(const Settings& settings, http::Request request, std::string_view action,
                         std::string_view token) {
  constexpr std::chrono::seconds kTimeout{10};
  request.timeout = kTimeout;
  for (int attempt = 1;; ++attempt) {
    auto response = http::send(request, settings.http);
    if (response && response->ok()) return read_reply(std::move(response->body), action);
    const ApiError error = response ? parse_error(*response) : ApiError{"", response.error().message};
    if (attempt == kAttempts || (response ? classify(error) : classify(response.error())) == Retry::kNever) {
      return fail("{} failed: {}{}{}", action, error.code, error.code.empty() ? "" : ": ",
                  without(error.message, token));
    }
    std::this_thread::sleep_for(Backoff().delay(attempt));
  }
}

}  // namespace

Result<Credentials> assume_role(const Settings& settings, const Profile& profile, const Credentials& caller) {
  const std::string role = profile.get("role_arn").value_or("");
  QueryWriter query("AssumeRole", kStsVersion);
  query.text("RoleArn", role)
      .text("RoleSessionName", session_name(settings, profile.get("role_session_name")));
  if (const auto id = profile.get("external_id")) query.text("ExternalId", *id);
  if (const auto seconds = profile.get("duration_seconds")) {
    if (!parse_integer(*seconds)) return fail("duration_seconds must be a number, not {}", quote(*seconds));
    query.text("DurationSeconds", *seconds);
  }
  const std::string region = sts_region(settings, role);
  http::Request request = query.request(BERTH_TRY(settings.endpoint("sts", region)));
  BERTH_TRY(sign(request, caller, region, "sts", settings.clock()));
  return call(settings, std::move(request), "AssumeRole", caller.session_token);
}

Result<Credentials> assume_role_with_web_identity(const Settings& settings, const WebIdentity& identity) {
  constexpr std::string_view kAction = "AssumeRoleWithWebIdentity";
  const std::string token = BERTH_TRY(read_token(settings, identity.token_file));
  QueryWriter query(kAction, kStsVersion);
  query.text("RoleArn", identity.role_arn)
      .text("RoleSessionName", session_name(settings, identity.session_name));
  query.text("WebIdentityToken", token);
  const std::string endpoint = BERTH_TRY(settings.endpoint("sts", sts_region(settings, identity.role_arn)));
  return call(settings, query.request(endpoint), kAction, token);
}

}  // namespace berth::aws
