#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

// Keys, digests and sealed values are raw bytes held in strings. Every function is thread-safe.
namespace berth::crypto {

inline constexpr std::size_t kDigestBytes = 32;
inline constexpr std::size_t kKeyBytes = 32;

std::string sha256(std::string_view data);
std::string hmac_sha256(std::string_view key, std::string_view data);

// The time taken reveals the lengths, and nothing about the contents.
bool constant_time_equal(std::string_view a, std::string_view b);

// Fit for keys.
std::string random_bytes(std::size_t count);

enum class Base64 {
  kStandard,  // + and /, padded with =
  kUrl,       // - and _, unpadded
};

std::string base64_encode(std::string_view bytes, Base64 alphabet = Base64::kStandard);

// Padding is optional. Spaces, foreign characters and stray trailing bits are refused.
std::optional<std::string> base64_decode(std::string_view text, Base64 alphabet = Base64::kStandard);

// AES-256-GCM under a key of kKeyBytes: a random 12-byte nonce, the ciphertext, a 16-byte tag. `context`
// is authenticated but not stored: pass the id of the row, so that sealed values cannot be swapped.
std::string seal(std::string_view key, std::string_view plaintext, std::string_view context = {});

// Nothing if the key or the context differs, or a byte was changed.
std::optional<std::string> open(std::string_view key, std::string_view sealed, std::string_view context = {});

}  // namespace berth::crypto
