#include "base/crypto/crypto.h"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <array>
#include <climits>
#include <cstdint>
#include <initializer_list>
#include <memory>

#include "base/core/invariant.h"

namespace berth::crypto {
namespace {

constexpr std::size_t kBlockBytes = 64;
constexpr std::size_t kNonceBytes = 12;
constexpr std::size_t kTagBytes = 16;

using Cipher = std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)>;

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

unsigned char* writable_bytes_of(std::string& text) {
  return reinterpret_cast<unsigned char*>(text.data());
}

int length_of(std::string_view text) {
  invariant(text.size() <= INT_MAX, "libcrypto takes at most 2 GiB at once");
  return static_cast<int>(text.size());
}

// OpenSSL 3 looks an algorithm up on every one-shot call, which costs more than hashing a request.
std::string digest(std::initializer_list<std::string_view> parts) {
  static const EVP_MD* const kSha256 = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  bool ok = context && EVP_DigestInit_ex(context.get(), kSha256, nullptr) == 1;
  for (const auto part : parts) ok = ok && EVP_DigestUpdate(context.get(), part.data(), part.size()) == 1;
  std::string result(kDigestBytes, '\0');
  invariant(ok && EVP_DigestFinal_ex(context.get(), writable_bytes_of(result), nullptr) == 1,
            "libcrypto computes SHA-256");
  return result;
}

// One of HMAC's two rounds. The key is no longer than a block.
std::string keyed_digest(std::string_view key, char pad, std::string_view data) {
  std::array<char, kBlockBytes> block{};
  key.copy(block.data(), block.size());
  for (char& byte : block) byte = static_cast<char>(byte ^ pad);
  return digest({{block.data(), block.size()}, data});
}

std::string_view digits_of(Base64 alphabet) {
  return alphabet == Base64::kUrl ? "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
                                  : "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
}

Cipher start_cipher(std::string_view key, std::string_view nonce, std::string_view context, bool encrypt) {
  invariant(key.size() == kKeyBytes, "an AES-256 key has 32 bytes");
  static const EVP_CIPHER* const kAes = EVP_CIPHER_fetch(nullptr, "AES-256-GCM", nullptr);
  Cipher cipher(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free);
  int written = 0;
  invariant(cipher &&
                EVP_CipherInit_ex(cipher.get(), kAes, nullptr, bytes_of(key), bytes_of(nonce),
                                  encrypt ? 1 : 0) == 1 &&
                (context.empty() || EVP_CipherUpdate(cipher.get(), nullptr, &written, bytes_of(context),
                                                     length_of(context)) == 1),
            "libcrypto starts AES-256-GCM");
  return cipher;
}

// Nothing if the tag does not match.
std::optional<std::string> run_cipher(const Cipher& cipher, std::string_view input) {
  std::string output(input.size(), '\0');
  unsigned char* const out = writable_bytes_of(output);
  int written = 0;
  if (!input.empty() &&
      EVP_CipherUpdate(cipher.get(), out, &written, bytes_of(input), length_of(input)) != 1) {
    return std::nullopt;
  }
  if (EVP_CipherFinal_ex(cipher.get(), out + written, &written) != 1) return std::nullopt;
  return output;
}

}  // namespace

std::string sha256(std::string_view data) {
  return digest({data});
}

// RFC 2104.
std::string hmac_sha256(std::string_view key, std::string_view data) {
  if (key.size() > kBlockBytes) return hmac_sha256(sha256(key), data);
  return keyed_digest(key, 0x5C, keyed_digest(key, 0x36, data));
}

bool constant_time_equal(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

std::string random_bytes(std::size_t count) {
  std::string bytes(count, '\0');
  invariant(RAND_bytes(writable_bytes_of(bytes), length_of(bytes)) == 1, "the system gives random bytes");
  return bytes;
}

std::string base64_encode(std::string_view bytes, Base64 alphabet) {
  const std::string_view digits = digits_of(alphabet);
  std::string text;
  text.reserve((bytes.size() + 2) / 3 * 4);
  std::uint32_t bits = 0;
  unsigned held = 0;
  for (const char byte : bytes) {
    bits = bits << 8U | static_cast<unsigned char>(byte);
    for (held += 8; held >= 6; held -= 6) text += digits[bits >> (held - 6) & 0x3FU];
  }
  if (held > 0) text += digits[bits << (6 - held) & 0x3FU];
  if (alphabet == Base64::kStandard) text.resize((text.size() + 3) / 4 * 4, '=');
  return text;
}

std::optional<std::string> base64_decode(std::string_view text, Base64 alphabet) {
  if (text.size() % 4 == 0 && text.ends_with('=')) text.remove_suffix(text.ends_with("==") ? 2 : 1);
  const std::string_view digits = digits_of(alphabet);
  std::string bytes;
  std::uint32_t bits = 0;
  unsigned held = 0;
  for (const char digit : text) {
    const std::size_t value = digits.find(digit);
    if (value == std::string_view::npos) return std::nullopt;
    bits = bits << 6U | static_cast<std::uint32_t>(value);
    held += 6;
    if (held >= 8) {
      held -= 8;
      bytes += static_cast<char>(bits >> held);
      bits &= (1U << held) - 1;
    }
  }
  if (held == 6 || bits != 0) return std::nullopt;
  return bytes;
}

std::string seal(std::string_view key, std::string_view plaintext, std::string_view context) {
  const std::string nonce = random_bytes(kNonceBytes);
  const Cipher cipher = start_cipher(key, nonce, context, true);
  const auto ciphertext = run_cipher(cipher, plaintext);
  std::string tag(kTagBytes, '\0');
  if (!ciphertext || EVP_CIPHER_CTX_ctrl(cipher.get(), EVP_CTRL_GCM_GET_TAG, kTagBytes, tag.data()) != 1) {
    broken_invariant("libcrypto encrypts");
  }
  return nonce + *ciphertext + tag;
}

std::optional<std::string> open(std::string_view key, std::string_view sealed, std::string_view context) {
  if (sealed.size() < kNonceBytes + kTagBytes) return std::nullopt;
  const Cipher cipher = start_cipher(key, sealed.substr(0, kNonceBytes), context, false);
  std::string tag(sealed.substr(sealed.size() - kTagBytes));
  if (EVP_CIPHER_CTX_ctrl(cipher.get(), EVP_CTRL_GCM_SET_TAG, kTagBytes, tag.data()) != 1)
    return std::nullopt;
  return run_cipher(cipher, sealed.substr(kNonceBytes, sealed.size() - kNonceBytes - kTagBytes));
}

}  // namespace berth::crypto
