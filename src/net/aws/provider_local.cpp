// The sources of credentials on this machine: programs, container agents and instance metadata.

#include <algorithm>
#include <array>
#include <ctime>
#include <thread>
#include <utility>

#include "base/core/text.h"
#include "base/os/file.h"
#include "base/os/process.h"
#include "net/aws/providers.h"
#include "net/aws/retry.h"
#include "net/http/url.h"

namespace berth::aws {
namespace {

constexpr std::size_t kLargestReply = std::size_t{1} << 20;

bool could_be_in_a_secret(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
         std::string_view("/+=_-").find(c) != std::string_view::npos;
}

// The last line of a program's stderr, which says why it failed, less any word that looks like a key.
std::string last_words(std::string_view err) {
  constexpr std::ptrdiff_t kShortestSecret = 30;
  constexpr std::size_t kLongestAdvice = 400;
  std::string_view rest = trim(split(trim(err), '\n').back());
  std::string line;
  while (!rest.empty()) {
    const auto length = std::ranges::find_if_not(rest, could_be_in_a_secret) - rest.begin();
    const std::string_view word =
        rest.substr(0, static_cast<std::size_t>(std::max<std::ptrdiff_t>(length, 1)));
    line += length >= kShortestSecret ? "[hidden]" : word;
    rest.remove_prefix(word.size());
  }
  // quote() would cut off the advice with which such a line often ends.
  const auto is_plain = [](char letter) { return letter >= ' ' && letter <= '~'; };
  if (!line.empty() && line.size() <= kLongestAdvice && std::ranges::all_of(line, is_plain))
    return fmt::format(": '{}'", line);
  return line.empty() ? "" : ": " + quote(line);
}

Result<Fields> json_fields(std::string_view text) {
  auto fields = parse_json_fields(text);
  if (!fields) return fail("the answer is not a JSON object");
  return std::move(*fields);
}

// Agents are local, so no proxy is used. Errors leave out the body, which may hold keys.
Result<std::string> fetch(const Settings& settings, http::Request request, std::int64_t attempts) {
  http::ClientOptions options = settings.http;
  options.use_proxy = false;
  request.max_response_bytes = kLargestReply;
  for (int attempt = 1;; ++attempt) {
    auto response = http::send(request, options);
    if (response && response->ok()) return std::move(response->body);
    const Retry retry =
        response ? classify(ApiError{.status = response->status}) : classify(response.error());
    if (attempt >= attempts || retry == Retry::kNever) {
      if (!response) return fail("{}", response.error().message);
      return fail("{} answered with HTTP status {}", BERTH_TRY(http::parse_url(request.url)).origin(),
                  response->status);
    }
    std::this_thread::sleep_for(Backoff().delay(attempt));
  }
}

Result<std::int64_t> small_number(const Settings& settings, std::string_view variable, std::string_view key) {
  constexpr std::int64_t kLargest = 600;
  const std::string text = settings.get(variable, key).value_or("1");
  const auto number = parse_integer(text);
  if (!number || *number < 1 || *number > kLargest) {
    return fail("{} must be a whole number from 1 to {}, not {}", variable, kLargest, quote(text));
  }
  return *number;
}

// The aws CLI takes nearly any spelling, so programs print what their language does: ISO 8601 with or
// without separators, HTTP's dates or date(1)'s, in UTC by name or with an offset.
std::optional<Time> parse_expiry(const std::string& text) {
  if (const Result<Time> time = parse_time(text)) return *time;
  for (const char* format : {"%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S", "%Y%m%dT%H%M%S",
                             "%a, %d %b %Y %H:%M:%S", "%a %b %d %H:%M:%S UTC %Y"}) {
    std::tm parts{};
    const char* const end = strptime(text.c_str(), format, &parts);
    if (end == nullptr) continue;
    std::string_view zone(end);
    if (zone.starts_with('.') || zone.starts_with(','))
      zone.remove_prefix(std::min(zone.size(), zone.find_first_not_of("0123456789", 1)));
    zone = trim(zone);
    if (zone.ends_with("UTC") || zone.ends_with("GMT")) zone = trim(zone.substr(0, zone.size() - 3));
    const Result<Time> time = parse_time(fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}{}",
                                                     parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday,
                                                     parts.tm_hour, parts.tm_min, parts.tm_sec, zone));
    if (time) return *time;
  }
  return std::nullopt;
}

}  // namespace

Result<Credentials> read_credentials(const Fields& fields) {
  const auto id = field(fields, "AccessKeyId");
  const auto secret = field(fields, "SecretAccessKey");
  if (!id || !secret) return fail("the answer has no {}", id ? "SecretAccessKey" : "AccessKeyId");
  Credentials credentials{*id, *secret,
                          field(fields, "SessionToken").value_or(field(fields, "Token").value_or(""))};
  if (const auto expiration = field(fields, "Expiration")) {
    credentials.expires = parse_expiry(*expiration);
    if (!credentials.expires) return fail("the expiry is not a time such as 2027-01-01T11:30:00Z");
  }
  return credentials;
}

Result<std::string> read_token(const Settings& settings, std::string_view path) {
  return std::string(
      trim(BERTH_TRY(os::read_file(os::expand_home(path, settings.environment), kLargestReply))));
}

Result<Credentials> run_credential_program(std::vector<std::string> argv) {
  // Long enough for someone to find their phone.
  constexpr std::chrono::minutes kTimeout{5};
  const os::Command command{.argv = std::move(argv), .timeout = kTimeout, .interactive = true};
  const os::Exit exit = BERTH_TRY(os::run(command));
  // Its arguments and its stdout may hold secrets.
  if (!exit.succeeded())
    return fail("{} {}{}", quote(command.argv[0]), exit.describe(), last_words(exit.err));
  const Fields fields = BERTH_TRY(json_fields(exit.out));
  if (field(fields, "Version") != "1") return fail("the answer must have \"Version\": 1");
  return read_credentials(fields);
}

Result<std::optional<std::string>> container_url(const Settings& settings) {
  static constexpr std::array<std::string_view, 3> kAgents{"169.254.170.2", "169.254.170.23", "fd00:ec2::23"};
  if (const auto path = settings.variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI")) {
    if (!path->starts_with('/')) return fail("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI must begin with /");
    return std::optional(fmt::format("http://{}{}", kAgents[0], *path));
  }
  auto text = settings.variable("AWS_CONTAINER_CREDENTIALS_FULL_URI");
  if (!text) return std::nullopt;
  const auto url = http::parse_url(*text);
  if (!url) return fail("AWS_CONTAINER_CREDENTIALS_FULL_URI is not usable: {}", url.error().message);
  if (url->scheme != "https" && !http::is_loopback(url->host) &&
      std::ranges::count(kAgents, url->host) == 0) {
    return fail(
        "AWS_CONTAINER_CREDENTIALS_FULL_URI must use https, or name this machine or the ECS or EKS agent");
  }
  return text;
}

Result<Credentials> fetch_from_container(const Settings& settings, const std::string& url) {
  constexpr int kAttempts = 3;
  http::Request request{.url = url, .timeout = std::chrono::seconds(2)};
  if (const auto file = settings.variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE")) {
    request.headers.push_back({"Authorization", BERTH_TRY(read_token(settings, *file))});
  } else if (const auto token = settings.variable("AWS_CONTAINER_AUTHORIZATION_TOKEN")) {
    request.headers.push_back({"Authorization", *token});
  }
  return read_credentials(BERTH_TRY(json_fields(BERTH_TRY(fetch(settings, std::move(request), kAttempts)))));
}

Result<std::string> metadata_url(const Settings& settings) {
  if (to_lower(settings.variable("AWS_EC2_METADATA_DISABLED").value_or("")) == "true") {
    return fail("AWS_EC2_METADATA_DISABLED is set");
  }
  if (const auto url = settings.get("AWS_EC2_METADATA_SERVICE_ENDPOINT", "ec2_metadata_service_endpoint")) {
    return check_endpoint(*url);
  }
  const auto mode =
      settings.get("AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE", "ec2_metadata_service_endpoint_mode");
  return to_lower(mode.value_or("")) == "ipv6" ? "http://[fd00:ec2::254]" : "http://169.254.169.254";
}

Result<Credentials> fetch_from_metadata(const Settings& settings) {
  const std::string base = BERTH_TRY(metadata_url(settings));
  const std::chrono::seconds timeout(
      BERTH_TRY(small_number(settings, "AWS_METADATA_SERVICE_TIMEOUT", "metadata_service_timeout")));
  const auto attempts =
      BERTH_TRY(small_number(settings, "AWS_METADATA_SERVICE_NUM_ATTEMPTS", "metadata_service_num_attempts"));

  http::Request request{.method = "PUT",
                        .url = base + "/latest/api/token",
                        .headers = {{"X-aws-ec2-metadata-token-ttl-seconds", "300"}},
                        .timeout = timeout};
  const std::string token = BERTH_TRY(fetch(settings, request, attempts));
  request.method = "GET";
  request.url = base + "/latest/meta-data/iam/security-credentials/";
  request.headers = {{"X-aws-ec2-metadata-token", std::string(trim(token))}};
  const auto roles = fetch(settings, request, attempts);
  if (!roles) return fail("found no instance role: {}", roles.error().message);
  request.url += trim(split(*roles, '\n').front());
  return read_credentials(BERTH_TRY(json_fields(BERTH_TRY(fetch(settings, request, attempts)))));
}

}  // namespace berth::aws
