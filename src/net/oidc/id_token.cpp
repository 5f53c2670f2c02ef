#include "net/oidc/id_token.h"

#include <algorithm>
#include <array>
#include <vector>

#include "base/core/text.h"
#include "base/crypto/crypto.h"
#include "net/oidc/signature.h"

namespace berth::oidc {
namespace {

// With HS256 and its like, whoever has the public key could sign.
constexpr std::array kAsymmetric{"RS256", "RS384", "RS512", "PS256", "PS384",
                                 "PS512", "ES256", "ES384", "ES512"};
constexpr Duration kLeeway = kMinute;

// A refresh and the device flow have no nonce, so age is all that tells a replayed token there.
constexpr Duration kOldest = 5 * kMinute;

Result<json::Value> read_part(std::string_view part) {
  Result<json::Value> value = json::parse(crypto::base64_decode(part, crypto::Base64::kUrl).value_or(""));
  if (!value || !value->is_object()) return fail("is not a signed JWT");
  return value;
}

bool may_have_signed(json::View key, json::View header) {
  const std::string algorithm = header["alg"].text();
  return key["kty"].text() == (algorithm.starts_with("ES") ? "EC" : "RSA") &&
         (key["use"].is_null() || key["use"].text() == "sig") &&
         (key["alg"].is_null() || key["alg"].text() == algorithm) &&
         (header["kid"].is_null() || key["kid"].text() == header["kid"].text());
}

Result<> check_audience(json::View claims, const std::string& client_id) {
  const json::Array& several = claims["aud"].items();
  const bool named = claims["aud"].text() == client_id ||
                     std::ranges::any_of(several, [&](json::View one) { return one.text() == client_id; });
  const bool has_party = !claims["azp"].is_null() || several.size() > 1;
  if (named && (!has_party || claims["azp"].text() == client_id)) return {};
  return fail("is for another audience than {}", quote(client_id));
}

Result<> check_times(json::View claims, Time now) {
  if (!claims["exp"].value().is_number() || !claims["iat"].value().is_number())
    return fail("lacks its time of issue or of expiry");
  const auto seconds = [](Time time) { return static_cast<double>(time.time_since_epoch().count()); };
  if (claims["exp"].real() <= seconds(now - kLeeway)) return fail("has expired");
  if (std::max(claims["nbf"].real(), claims["iat"].real()) > seconds(now + kLeeway))
    return fail("is not valid yet by this server's clock");
  if (claims["iat"].real() < seconds(now - kOldest))
    return fail("was issued over {} ago by this server's clock", format_duration(kOldest));
  return {};
}

}  // namespace

Result<json::Value> signed_claims(std::string_view token, json::View key_set) {
  const std::vector<std::string_view> parts = split(token, '.');
  if (parts.size() != 3) return fail("is not a signed JWT");
  const json::Value document = BERTH_TRY(read_part(parts[0]));
  const json::View header(document);
  if (std::ranges::count(kAsymmetric, header["alg"].text()) == 0)
    return fail("has the algorithm {}, and not an RSA or ECDSA signature", quote(header["alg"].text()));
  if (!header["crit"].is_null()) return fail("needs extensions that Berth does not know");
  const std::string signature = crypto::base64_decode(parts[2], crypto::Base64::kUrl).value_or("");
  const auto signed_it = [&](json::View key) {
    return may_have_signed(key, header) &&
           has_signed(key, header["alg"].text(), token.substr(0, token.rfind('.')), signature);
  };
  if (std::ranges::none_of(key_set["keys"].items(), signed_it))
    return fail("is not signed by any of the provider's keys");
  return read_part(parts[1]);
}

Result<> check_claims(json::View claims, const Expected& expected) {
  if (claims["iss"].text() != expected.issuer)
    return fail("is from another issuer, {}", quote(claims["iss"].text()));
  BERTH_TRY(check_audience(claims, expected.client_id));
  BERTH_TRY(check_times(claims, expected.now));
  if (!expected.nonce.empty() && claims["nonce"].text() != expected.nonce)
    return fail("has the nonce of another sign-in");
  if (claims["sub"].text().empty()) return fail("names no subject");
  return {};
}

}  // namespace berth::oidc
