#pragma once

// The checks of an ID token (OpenID Connect Core, 3.1.3.7). Each error completes "the token ...".

#include <string>
#include <string_view>

#include "base/core/result.h"
#include "base/core/time.h"
#include "base/json/json.h"

namespace berth::oidc {

// The token's claims, if a public key of the set (a JWKS document) has signed it.
Result<json::Value> signed_claims(std::string_view token, json::View key_set);

struct Expected {
  std::string issuer;
  std::string client_id;
  std::string nonce;  // empty where the flow has none
  Time now{};
};

// For a token that the provider has only just issued.
Result<> check_claims(json::View claims, const Expected& expected);

}  // namespace berth::oidc
