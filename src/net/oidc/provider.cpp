#include "net/oidc/provider.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "base/core/text.h"
#include "base/crypto/crypto.h"
#include "base/os/clock.h"
#include "net/oidc/id_token.h"

namespace berth::oidc {
namespace {

using enum Failure::Kind;

constexpr Duration kPatience{10};
constexpr std::size_t kLargestReply = std::size_t{1} << 20;
constexpr Duration kCacheLife = 15 * kMinute;
constexpr Duration kBetweenKeyFetches{10};

tl::unexpected<Failure> no_answer(std::string_view why) {
  return tl::unexpected(
      Failure{unanswered, fmt::format("The identity provider could not be asked: {}.", why)});
}

tl::unexpected<Failure> distrust(std::string_view what, std::string_view why) {
  return tl::unexpected(
      Failure{untrusted, fmt::format("The identity provider's {} was refused: it {}.", what, why)});
}

// Only an error about the grant itself says anything of the person. invalid_client, say, does not.
tl::unexpected<Failure> oauth_error(const std::string& code, const std::string& description) {
  if (code == "authorization_pending") return tl::unexpected(Failure{pending});
  if (code == "slow_down") return tl::unexpected(Failure{slow_down});
  const std::string said = quote(code) + (description.empty() ? "" : ", " + quote(description));
  if (code != "invalid_grant" && code != "access_denied" && code != "expired_token")
    return no_answer("it answered " + said);
  return tl::unexpected(Failure{denied, fmt::format("The identity provider refused: {}.", said)});
}

std::string url_safe(std::string_view bytes) {
  return crypto::base64_encode(bytes, crypto::Base64::kUrl);
}

http::Form asking_for(const Registration& client, const Challenge& challenge) {
  return {{"client_id", client.client_id},
          {"scope", join(client.scopes, " ")},
          {"code_challenge", url_safe(crypto::sha256(challenge.verifier))},
          {"code_challenge_method", "S256"}};
}

bool is_on_loopback(std::string_view url) {
  const Result<http::Url> parsed = http::parse_url(url);
  return parsed && http::is_loopback(parsed->host);
}

bool takes_basic_authentication(json::View metadata) {
  const json::Array& methods = metadata["token_endpoint_auth_methods_supported"].items();
  return methods.empty() || std::ranges::count(methods, json::Value("client_secret_basic")) > 0;
}

}  // namespace

bool is_confidential(std::string_view url) {
  const Result<http::Url> parsed = http::parse_url(url);
  return parsed && (parsed->scheme == "https" || http::is_loopback(parsed->host));
}

Challenge Challenge::make() {
  const auto random = [] { return url_safe(crypto::random_bytes(32)); };
  return {random(), random(), random()};
}

Provider::Provider(Registration registration, std::stop_token stop)
    : registration_(std::move(registration)), stop_(std::move(stop)) {}

Asked<json::Value> Provider::ask(http::Request request) const {
  request.timeout = kPatience;
  request.max_response_bytes = kLargestReply;
  request.headers.push_back({"Accept", "application/json"});
  const http::ClientOptions options{.ca_pem = registration_.ca_pem,
                                    .use_proxy = !is_on_loopback(request.url)};
  const http::Completion reply = http::send(std::move(request), options, stop_);
  if (!reply) return no_answer(reply.error().message);
  json::Value document = json::parse(reply->body).value_or(json::Value());
  const json::View body(document);
  if (reply->status < 500 && !body["error"].text().empty())
    return oauth_error(body["error"].text(), body["error_description"].text());
  if (!reply->ok()) return no_answer(fmt::format("it answered with the HTTP status {}", reply->status));
  if (!document.is_object()) return no_answer("its answer is not a JSON object");
  return document;
}

Asked<json::Value> Provider::get(Cached& cache, const std::string& url) {
  const Instant now = std::chrono::steady_clock::now();
  if (const std::scoped_lock lock(mutex_); now < cache.stale_at) return cache.document;
  Asked<json::Value> document = ask({.url = url});
  if (!document) return tl::unexpected(Failure{unanswered, document.error().message});
  const std::scoped_lock lock(mutex_);
  cache = {*document, now + kCacheLife};
  return document;
}

Asked<json::Value> Provider::discover() {
  std::string base = registration_.issuer;
  if (base.ends_with('/')) base.pop_back();
  json::Value metadata = BERTH_TRY(get(metadata_, base + "/.well-known/openid-configuration"));
  const std::string issuer = json::View(metadata)["issuer"].text();
  if (issuer == registration_.issuer) return metadata;
  return distrust("description",
                  fmt::format("gives the issuer as {}, which must match exactly", quote(issuer)));
}

Asked<std::string> Provider::endpoint(std::string_view name) {
  const json::Value metadata = BERTH_TRY(discover());
  std::string url = json::View(metadata)[name].text();
  if (url.empty()) return no_answer(fmt::format("it offers no {}", name));
  // A provider elsewhere must not send this server to its own machine's ports.
  if (!is_confidential(url) || (is_on_loopback(url) && !is_on_loopback(registration_.issuer)))
    return distrust(name, "is not an https URL on the network");
  return url;
}

Asked<json::Value> Provider::post(std::string_view endpoint_name, http::Form form) {
  http::Request request{.method = "POST",
                        .url = BERTH_TRY(endpoint(endpoint_name)),
                        .headers = {{"Content-Type", "application/x-www-form-urlencoded"}}};
  const json::Value metadata = BERTH_TRY(discover());
  const std::string& secret = registration_.client_secret;
  if (!secret.empty() && takes_basic_authentication(metadata)) {
    const std::string pair =
        http::percent_encode(registration_.client_id) + ":" + http::percent_encode(secret);
    request.headers.push_back({"Authorization", "Basic " + crypto::base64_encode(pair)});
  } else if (!secret.empty()) {
    form.emplace_back("client_secret", secret);
  }
  request.body = http::encode_form(form);
  return ask(std::move(request));
}

Asked<Tokens> Provider::grant(http::Form form) {
  form.emplace_back("client_id", registration_.client_id);
  const json::Value document = BERTH_TRY(post("token_endpoint", std::move(form)));
  const json::View reply(document);
  return Tokens{reply["id_token"].text(), reply["access_token"].text(), reply["refresh_token"].text()};
}

Asked<> Provider::check() {
  BERTH_TRY(endpoint("token_endpoint"));
  const json::Value keys = BERTH_TRY(get(keys_, BERTH_TRY(endpoint("jwks_uri"))));
  if (json::View(keys)["keys"].items().empty()) return no_answer("it publishes no keys");
  return {};
}

Asked<std::string> Provider::authorization_url(const Challenge& challenge, const std::string& redirect_uri,
                                               bool ask_consent) {
  const std::string url = BERTH_TRY(endpoint("authorization_endpoint"));
  http::Form query = asking_for(registration_, challenge);
  query.insert(query.end(), {{"response_type", "code"},
                             {"redirect_uri", redirect_uri},
                             {"state", challenge.state},
                             {"nonce", challenge.nonce}});
  if (ask_consent) query.emplace_back("prompt", "consent");
  return url + (url.find('?') == std::string::npos ? "?" : "&") + http::encode_form(query);
}

Asked<Tokens> Provider::redeem(std::string_view response, const Challenge& challenge,
                               const std::string& redirect_uri) {
  const http::Form form = http::decode_form(response).value_or(http::Form());
  std::map<std::string, std::string> given(form.begin(), form.end());
  if (!crypto::constant_time_equal(given["state"], challenge.state))
    return distrust("answer",
                    "belongs to a sign-in that this browser did not begin, or has since begun again");
  if (given.contains("iss") && given["iss"] != registration_.issuer)
    return distrust("answer", "is from another issuer");
  if (given.contains("error")) {
    const std::string said = oauth_error(given["error"], given["error_description"]).value().message;
    return tl::unexpected(Failure{denied, said});
  }
  return grant({{"grant_type", "authorization_code"},
                {"code", given["code"]},
                {"redirect_uri", redirect_uri},
                {"code_verifier", challenge.verifier}});
}

// RFC 8628 has no PKCE, but a provider that demands it of a client may demand it here, and others ignore it.
Asked<DeviceGrant> Provider::authorize_device(const Challenge& challenge) {
  const json::Value document =
      BERTH_TRY(post("device_authorization_endpoint", asking_for(registration_, challenge)));
  const json::View reply(document);
  const json::View complete = reply["verification_uri_complete"];
  const Duration interval(reply["interval"].is_null() ? 5 : reply["interval"].integer());
  DeviceGrant device{.device_code = reply["device_code"].text(),
                     .user_code = reply["user_code"].text(),
                     .url = (complete.is_null() ? reply["verification_uri"] : complete).text(),
                     .interval = std::clamp(interval, kSecond, kMinute),
                     .life = std::clamp(Duration(reply["expires_in"].integer()), kMinute, kHour)};
  if (device.device_code.empty() || device.user_code.empty() || !is_confidential(device.url))
    return distrust("answer", "lacks a device code, a user code or an https URL");
  return device;
}

Asked<Tokens> Provider::poll_device(const std::string& device_code, const Challenge& challenge) {
  return grant({{"grant_type", "urn:ietf:params:oauth:grant-type:device_code"},
                {"device_code", device_code},
                {"code_verifier", challenge.verifier}});
}

Asked<Tokens> Provider::refresh(const std::string& refresh_token) {
  return grant({{"grant_type", "refresh_token"}, {"refresh_token", refresh_token}});
}

bool Provider::forget_keys() {
  const std::scoped_lock lock(mutex_);
  const Instant now = std::chrono::steady_clock::now();
  if (now < may_forget_keys_at_) return false;
  may_forget_keys_at_ = now + kBetweenKeyFetches;
  keys_.stale_at = now;
  return true;
}

Asked<json::Value> Provider::verify(const std::string& token, const std::string& nonce) {
  const std::string keys_url = BERTH_TRY(endpoint("jwks_uri"));
  Result<json::Value> claims = signed_claims(token, BERTH_TRY(get(keys_, keys_url)));
  // The provider may have changed its keys.
  if (!claims && forget_keys()) claims = signed_claims(token, BERTH_TRY(get(keys_, keys_url)));
  if (!claims) return distrust("token", claims.error().message);
  const Result<> valid =
      check_claims(*claims, {registration_.issuer, registration_.client_id, nonce, os::wall_time()});
  if (!valid) return distrust("token", valid.error().message);
  return *std::move(claims);
}

Asked<json::Value> Provider::claims(const Tokens& tokens, const std::string& nonce,
                                    const std::vector<std::string>& wanted) {
  json::Value known = tokens.id.empty() ? json::Object() : BERTH_TRY(verify(tokens.id, nonce));
  json::Object& all = known.get_object();
  const json::Value metadata = BERTH_TRY(discover());
  const bool suffices =
      std::ranges::all_of(wanted, [&](const std::string& name) { return all.contains(name); }) ||
      json::View(metadata)["userinfo_endpoint"].is_null();
  if (!tokens.id.empty() && suffices) return known;

  const Asked<json::Value> more = ask({.url = BERTH_TRY(endpoint("userinfo_endpoint")),
                                       .headers = {{"Authorization", "Bearer " + tokens.access}}});
  if (!more) return tl::unexpected(Failure{unanswered, more.error().message});
  if (!tokens.id.empty() && json::View(*more)["sub"].text() != json::View(known)["sub"].text())
    return distrust("UserInfo", "is about someone else");
  // The token's claims stand, but an address and the word that it is verified must come from one source.
  if (more->get_object().contains("email")) {
    all.erase("email");
    all.erase("email_verified");
  }
  for (const auto& claim : more->get_object()) all.emplace(claim.key(), claim.value());
  return known;
}

}  // namespace berth::oidc
