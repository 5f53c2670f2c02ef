#include "net/aws/sigv4.h"

#include <algorithm>
#include <optional>
#include <unordered_map>

#include "base/core/text.h"
#include "base/crypto/crypto.h"
#include "net/http/url.h"

namespace berth::aws {
namespace {

constexpr std::string_view kAlgorithm = "AWS4-HMAC-SHA256";
constexpr std::size_t kDateLength = 8;
constexpr std::size_t kMaxSignedHeaders = 64;

// Dot segments and doubled slashes go, and what was already percent-encoded is encoded again.
std::string canonical_path(std::string_view path) {
  std::vector<std::string> segments;
  for (const std::string_view segment : split(path, '/')) {
    if (segment == "..") {
      if (!segments.empty()) segments.pop_back();
    } else if (!segment.empty() && segment != ".") {
      segments.push_back(http::percent_encode(segment));
    }
  }
  return "/" + join(segments, "/") + (!segments.empty() && path.ends_with('/') ? "/" : "");
}

// What botocore signs when it is given a whole URL, in which a colon, say, need not be encoded.
std::string query_as_sent(std::string_view query) {
  std::vector<std::string_view> pairs = split(query, '&');
  std::ranges::sort(pairs, {},
                    [](std::string_view pair) { return std::pair(pair.substr(0, pair.find('=')), pair); });
  return join({pairs.begin(), pairs.end()}, "&");
}

std::optional<std::string> canonical_query(std::string_view query) {
  auto form = http::decode_form(query);
  if (!form) return std::nullopt;
  // The order is that of the encoded text.
  for (auto& [name, value] : *form) {
    name = http::percent_encode(name);
    value = http::percent_encode(value);
  }
  std::ranges::sort(*form);
  std::string text;
  for (const auto& [name, value] : *form)
    text.append(text.empty() ? "" : "&").append(name).append("=").append(value);
  return text;
}

// Every value of the header, joined by commas, with runs of spaces as one.
void append_canonical_header(std::string& text, const http::Headers& headers, std::string_view name) {
  text.append(name).append(":");
  bool first = true;
  for (const auto& header : headers) {
    if (!http::equal_ignoring_case(header.name, name)) continue;
    if (!std::exchange(first, false)) text += ',';
    for (const char letter : trim(header.value)) {
      const bool space = letter == ' ' || letter == '\t';
      if (!space || text.back() != ' ') text += space ? ' ' : letter;
    }
  }
  text += '\n';
}

std::string scope_of(const Authorization& claim) {
  return fmt::format("{}/{}/{}/aws4_request", claim.timestamp.substr(0, kDateLength), claim.region,
                     claim.service);
}

// Deriving a key costs more than the rest of a verification, and a key lasts a day.
const std::string& signing_key(std::string_view secret, const std::string& scope) {
  constexpr std::size_t kMostKeys = 4096;
  thread_local std::unordered_map<std::string, std::string> keys;
  if (keys.size() >= kMostKeys) keys.clear();
  const auto [entry, is_new] = keys.try_emplace(std::string(scope).append("/").append(secret));
  if (is_new) {
    entry->second = "AWS4" + std::string(secret);
    for (const auto part : split(scope, '/')) entry->second = crypto::hmac_sha256(entry->second, part);
  }
  return entry->second;
}

std::string signature_of(const Authorization& claim, const RequestView& request, std::string_view query,
                         std::string_view secret) {
  std::string canonical = fmt::format("{}\n{}\n{}\n", request.method, canonical_path(request.path), query);
  for (const auto& name : claim.signed_headers) append_canonical_header(canonical, request.headers, name);
  canonical += fmt::format("\n{}\n{}", join(claim.signed_headers, ";"), to_hex(crypto::sha256(request.body)));

  const std::string scope = scope_of(claim);
  const std::string to_sign =
      fmt::format("{}\n{}\n{}\n{}", kAlgorithm, claim.timestamp, scope, to_hex(crypto::sha256(canonical)));
  return to_hex(crypto::hmac_sha256(signing_key(secret, scope), to_sign));
}

std::string format_timestamp(Time time) {
  std::string text = format_time(time);
  std::erase_if(text, [](char letter) { return letter == '-' || letter == ':'; });
  return text;
}

std::optional<Time> parse_timestamp(std::string_view text) {
  if (text.size() != std::string_view("20270101T113000Z").size() || text[kDateLength] != 'T' ||
      text.back() != 'Z') {
    return std::nullopt;
  }
  const auto time = parse_time(fmt::format("{}-{}-{}:{}:{}", text.substr(0, 4), text.substr(4, 2),
                                           text.substr(6, 5), text.substr(11, 2), text.substr(13)));
  return time ? std::optional(*time) : std::nullopt;
}

// The value of Name in "Name=value, Other=value".
std::string_view component(const std::vector<std::string_view>& components,
                           std::string_view name_and_equals) {
  for (const auto text : components) {
    if (trim(text).starts_with(name_and_equals)) return trim(text).substr(name_and_equals.size());
  }
  return {};
}

tl::unexpected<ApiError> incomplete(std::string message) {
  return tl::unexpected(ApiError{"IncompleteSignature", std::move(message)});
}

}  // namespace

Result<> sign(http::Request& request, const Credentials& credentials, std::string_view region,
              std::string_view service, Time now) {
  const http::Url url = BERTH_TRY(http::parse_url(request.url));
  Authorization claim{credentials.access_key_id, std::string(region), std::string(service),
                      format_timestamp(now)};

  auto& headers = request.headers;
  for (const std::string_view ours : {"Host", "X-Amz-Date", "X-Amz-Security-Token", "Authorization"}) {
    std::erase_if(headers,
                  [ours](const auto& header) { return http::equal_ignoring_case(header.name, ours); });
  }
  headers.push_back({"Host", url.authority()});
  headers.push_back({"X-Amz-Date", claim.timestamp});
  if (!credentials.session_token.empty())
    headers.push_back({"X-Amz-Security-Token", credentials.session_token});

  auto& names = claim.signed_headers;
  for (const auto& header : headers) names.push_back(to_lower(header.name));
  // Proxies change these.
  for (const std::string_view name : {"connection", "expect", "user-agent", "x-amzn-trace-id"})
    std::erase(names, name);
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());

  const auto query = canonical_query(url.query);
  if (!query) return fail("the URL's query has a % without two hexadecimal digits");
  const std::string signature =
      signature_of(claim, {request.method, url.path, url.query, headers, request.body}, *query,
                   credentials.secret_access_key);
  headers.push_back(
      {"Authorization", fmt::format("{} Credential={}/{}, SignedHeaders={}, Signature={}", kAlgorithm,
                                    claim.access_key_id, scope_of(claim), join(names, ";"), signature)});
  return {};
}

ApiResult<Authorization> parse_authorization(const http::Headers& headers) {
  const auto header = http::find_header(headers, "Authorization");
  if (!header) {
    return tl::unexpected(
        ApiError{"MissingAuthenticationToken",
                 "The request has no Authorization header. Sign it with AWS Signature Version 4.", 401});
  }
  if (header->substr(0, header->find(' ')) != kAlgorithm) {
    return incomplete(fmt::format("The Authorization header must begin with {}.", kAlgorithm));
  }
  const auto components = split(header->substr(kAlgorithm.size()), ',');
  const auto scope = split(component(components, "Credential="), '/');
  if (scope.size() != 5 || scope[4] != "aws4_request" ||
      std::ranges::any_of(scope, &std::string_view::empty)) {
    return incomplete("The Authorization header needs Credential=KEY/DATE/REGION/SERVICE/aws4_request.");
  }
  const std::string_view signature = component(components, "Signature=");
  if (signature.empty()) return incomplete("The Authorization header needs a Signature.");

  const auto names = split(component(components, "SignedHeaders="), ';');
  if (std::ranges::count(names, "host") == 0) return incomplete("SignedHeaders must include host.");
  // Without repeats, the canonical request can be no larger than the request.
  if (names.size() > kMaxSignedHeaders ||
      std::ranges::adjacent_find(names, std::ranges::greater_equal()) != names.end() ||
      std::ranges::any_of(names, [](auto name) { return to_lower(name) != name; })) {
    return incomplete(fmt::format("SignedHeaders must be at most {} different names, sorted, in lower case.",
                                  kMaxSignedHeaders));
  }

  const std::string_view timestamp = http::find_header(headers, "X-Amz-Date").value_or("");
  const auto signed_at = parse_timestamp(timestamp);
  if (!signed_at) return incomplete("The request needs an X-Amz-Date header such as 20270101T113000Z.");
  if (scope[1] != timestamp.substr(0, kDateLength)) {
    return incomplete("The date in the Authorization header's Credential differs from X-Amz-Date.");
  }
  return Authorization{std::string(scope[0]),
                       std::string(scope[2]),
                       std::string(scope[3]),
                       std::string(timestamp),
                       *signed_at,
                       {names.begin(), names.end()},
                       std::string(signature)};
}

ApiResult<> verify(const Authorization& authorization, const RequestView& request,
                   std::string_view secret_access_key, Time now) {
  // The signature comes first, so that only the key's owner can tell a real key from an unknown one.
  const auto is_signed = [&](std::string_view query) {
    return crypto::constant_time_equal(signature_of(authorization, request, query, secret_access_key),
                                       authorization.signature);
  };
  const auto query = canonical_query(request.query);
  if (!query || !(is_signed(*query) || is_signed(query_as_sent(request.query)))) {
    return tl::unexpected(auth_failure());
  }
  if (std::chrono::abs(now - authorization.signed_at) > kMaxClockSkew) {
    return tl::unexpected(ApiError{
        "RequestExpired",
        fmt::format(
            "The request was signed at {}, more than {} from the server's time, {}. Check your clock.",
            format_time(authorization.signed_at), format_duration(kMaxClockSkew), format_time(now))});
  }
  return {};
}

ApiError auth_failure() {
  return {"AuthFailure", "The access key is unknown or revoked, or the signature does not match its secret.",
          401};
}

}  // namespace berth::aws
