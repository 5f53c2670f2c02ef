#include "net/oidc/signature.h"

#include <openssl/bn.h>
#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/param_build.h>
#include <openssl/rsa.h>
#include <algorithm>
#include <array>
#include <memory>
#include <string>

#include "base/crypto/crypto.h"

namespace berth::oidc {
namespace {

template <typename Object>
using Owned = std::unique_ptr<Object, void (*)(Object*)>;

constexpr int kFewestRsaBits = 2048;

struct Curve {
  std::string_view algorithm;
  const char* name;
  std::size_t number_bytes;
};
constexpr std::array<Curve, 3> kCurves{
    {{"ES256", "P-256", 32}, {"ES384", "P-384", 48}, {"ES512", "P-521", 66}}};

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

std::string decoded(json::View field) {
  return crypto::base64_decode(field.text(), crypto::Base64::kUrl).value_or("");
}

Owned<BIGNUM> number_from(std::string_view bytes) {
  return {BN_bin2bn(bytes_of(bytes), static_cast<int>(bytes.size()), nullptr), BN_free};
}

// Null if the fields make no key, as when a point is not on its curve.
Owned<EVP_PKEY> key_from(const char* type, OSSL_PARAM_BLD* builder) {
  const Owned<OSSL_PARAM> fields(OSSL_PARAM_BLD_to_param(builder), OSSL_PARAM_free);
  const Owned<EVP_PKEY_CTX> context(EVP_PKEY_CTX_new_from_name(nullptr, type, nullptr), EVP_PKEY_CTX_free);
  EVP_PKEY* key = nullptr;
  if (fields && context && EVP_PKEY_fromdata_init(context.get()) == 1)
    EVP_PKEY_fromdata(context.get(), &key, EVP_PKEY_PUBLIC_KEY, fields.get());
  return {key, EVP_PKEY_free};
}

bool verifies(EVP_PKEY* key, std::string_view algorithm, std::string_view message,
              std::string_view signature) {
  const std::string digest = "SHA" + std::string(algorithm.substr(2));
  const Owned<EVP_MD_CTX> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  EVP_PKEY_CTX* scheme = nullptr;
  if (key == nullptr || !context ||
      EVP_DigestVerifyInit_ex(context.get(), &scheme, digest.c_str(), nullptr, nullptr, key, nullptr) != 1) {
    return false;
  }
  if (algorithm.starts_with("PS") &&
      (EVP_PKEY_CTX_set_rsa_padding(scheme, RSA_PKCS1_PSS_PADDING) != 1 ||
       EVP_PKEY_CTX_set_rsa_pss_saltlen(scheme, RSA_PSS_SALTLEN_DIGEST) != 1)) {
    return false;
  }
  return EVP_DigestVerify(context.get(), bytes_of(signature), signature.size(), bytes_of(message),
                          message.size()) == 1;
}

bool rsa_has_signed(json::View key, std::string_view algorithm, std::string_view message,
                    std::string_view signature) {
  const Owned<BIGNUM> modulus = number_from(decoded(key["n"]));
  const Owned<BIGNUM> exponent = number_from(decoded(key["e"]));
  const Owned<OSSL_PARAM_BLD> fields(OSSL_PARAM_BLD_new(), OSSL_PARAM_BLD_free);
  return modulus && exponent && fields && BN_num_bits(modulus.get()) >= kFewestRsaBits &&
         OSSL_PARAM_BLD_push_BN(fields.get(), OSSL_PKEY_PARAM_RSA_N, modulus.get()) == 1 &&
         OSSL_PARAM_BLD_push_BN(fields.get(), OSSL_PKEY_PARAM_RSA_E, exponent.get()) == 1 &&
         verifies(key_from("RSA", fields.get()).get(), algorithm, message, signature);
}

// A token has ECDSA's two numbers side by side, and OpenSSL wants them in DER.
std::string der_from(std::string_view signature) {
  const Owned<ECDSA_SIG> pair(ECDSA_SIG_new(), ECDSA_SIG_free);
  const std::size_t half = signature.size() / 2;
  if (!pair || ECDSA_SIG_set0(pair.get(), number_from(signature.substr(0, half)).release(),
                              number_from(signature.substr(half)).release()) != 1) {
    return "";
  }
  std::string der(static_cast<std::size_t>(std::max(i2d_ECDSA_SIG(pair.get(), nullptr), 0)), '\0');
  auto* end = reinterpret_cast<unsigned char*>(der.data());
  i2d_ECDSA_SIG(pair.get(), &end);
  return der;
}

bool ecdsa_has_signed(json::View key, const Curve& curve, std::string_view message,
                      std::string_view signature) {
  if (key["crv"].text() != curve.name || signature.size() != 2 * curve.number_bytes) return false;
  std::string point(1, POINT_CONVERSION_UNCOMPRESSED);
  for (const char* axis : {"x", "y"}) {
    const std::string number = decoded(key[axis]);
    if (number.size() > curve.number_bytes) return false;
    // Some providers drop a coordinate's leading zeros.
    point.append(curve.number_bytes - number.size(), '\0').append(number);
  }
  const Owned<OSSL_PARAM_BLD> fields(OSSL_PARAM_BLD_new(), OSSL_PARAM_BLD_free);
  return fields &&
         OSSL_PARAM_BLD_push_utf8_string(fields.get(), OSSL_PKEY_PARAM_GROUP_NAME, curve.name, 0) == 1 &&
         OSSL_PARAM_BLD_push_octet_string(fields.get(), OSSL_PKEY_PARAM_PUB_KEY, point.data(),
                                          point.size()) == 1 &&
         verifies(key_from("EC", fields.get()).get(), curve.algorithm, message, der_from(signature));
}

}  // namespace

bool has_signed(json::View key, std::string_view algorithm, std::string_view message,
                std::string_view signature) {
  const auto* const curve = std::ranges::find(kCurves, algorithm, &Curve::algorithm);
  const bool signed_it = curve == kCurves.end() ? rsa_has_signed(key, algorithm, message, signature)
                                                : ecdsa_has_signed(key, *curve, message, signature);
  // What a failure leaves in the thread's queue would be taken for an error of its next TLS call.
  ERR_clear_error();
  return signed_it;
}

}  // namespace berth::oidc
