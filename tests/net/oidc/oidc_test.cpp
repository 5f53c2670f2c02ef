// Whole flows are tested against a real provider, in tests/interop/test_sso.py.

#include <gtest/gtest.h>

#include "base/crypto/crypto.h"
#include "base/os/file.h"
#include "net/oidc/id_token.h"
#include "net/oidc/provider.h"

namespace berth::oidc {
namespace {

TEST(Oidc, SecretsGoOnlyByHttpsOrToThisMachine) {
  for (const char* url : {"https://login.example.edu/realms/x", "http://127.0.0.1:9", "http://[::1]/"})
    EXPECT_TRUE(is_confidential(url)) << url;
  for (const char* url : {"http://login.example.edu", "http://127.0.0.1.example.edu",
                          "http://127.0.0.1@example.edu", "javascript:alert(1)", "login.example.edu", ""}) {
    EXPECT_FALSE(is_confidential(url)) << url;
  }
}

TEST(Oidc, BrokenTokensAndKeysAreRefused) {
  const json::Value keys =
      json::parse(R"({"keys": [7, {}, {"kty": "RSA"}, {"kty": "RSA", "n": "AQAB", "e": "AQAB"},
      {"kty": "EC", "crv": "P-256", "x": "AA", "y": "AA"}, {"kty": "oct", "k": "AQAB"}]})")
          .value();
  for (const char* header : {R"({"alg": "RS256"})", R"({"alg": "PS256"})", R"({"alg": "ES256"})",
                             R"({"alg": 1})", R"({"alg": "RS256", "crit": ["b64"]})", "[]", ""}) {
    for (const char* rest : {"", ".", "..", ".e30.", ".e30.AAAA", ".e30.!", ".a.b.c.d"}) {
      EXPECT_FALSE(signed_claims(crypto::base64_encode(header, crypto::Base64::kUrl) + rest, keys))
          << header << rest;
    }
  }
}

bool is_accepted(std::string_view token, json::View key) {
  return signed_claims(token, json::Value(json::Object{{"keys", json::Array{key.value()}}})).has_value();
}

TEST(Oidc, EveryAlgorithmAcceptsItsOwnKeysSignatureAndNothingElse) {
  const json::Value file = json::parse(os::read_file("tests/net/oidc/tokens.json", 65536).value()).value();
  const json::Array& good = json::View(file)["good"].items();
  ASSERT_EQ(good.size(), 9U);
  for (const json::View one : good) {
    const std::string token = one["token"].text();
    for (const json::View other : good)
      EXPECT_EQ(is_accepted(token, other["key"]), other["key"].value() == one["key"].value()) << token;
    for (std::size_t at = 0; at < token.size(); at += 5) {
      std::string changed = token;
      changed[at] = changed[at] == 'A' ? 'B' : 'A';
      EXPECT_FALSE(is_accepted(changed, one["key"])) << changed;
      EXPECT_FALSE(is_accepted(token.substr(0, at), one["key"])) << changed;
    }
  }
  const json::Array& weak = json::View(file)["weak"].items();
  ASSERT_EQ(weak.size(), 2U);
  for (const json::View one : weak) EXPECT_FALSE(is_accepted(one["token"].text(), one["key"]));
}

TEST(Oidc, EveryClaimIsNeeded) {
  const json::Object whole{{"iss", "https://login.example.edu"},
                           {"aud", json::Array{"berth", "api"}},
                           {"azp", "berth"},
                           {"sub", "7"},
                           {"nonce", "n"},
                           {"iat", 1000},
                           {"exp", 1300.5}};
  const auto passes = [](const json::Value& claims, int now) {
    return check_claims(claims, {"https://login.example.edu", "berth", "n", Time(Duration(now))}).has_value();
  };
  EXPECT_TRUE(passes(whole, 1000));
  EXPECT_TRUE(passes(whole, 940));
  EXPECT_FALSE(passes(whole, 939));
  for (const auto& claim : whole) {
    json::Object lacking = whole;
    lacking.erase(claim.key());
    EXPECT_FALSE(passes(lacking, 1000)) << claim.key();
  }
}

}  // namespace
}  // namespace berth::oidc
