#include "store/codec.h"

#include <array>

namespace berth::store::detail {
namespace {

using Checksum = std::array<char, 4>;

// FNV-1a, which any one changed byte is sure to alter.
Checksum checksum_of(std::string_view bytes) {
  std::uint32_t hash = 2166136261U;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 16777619U;
  return {static_cast<char>(hash), static_cast<char>(hash >> 8), static_cast<char>(hash >> 16),
          static_cast<char>(hash >> 24)};
}

}  // namespace

void Encoder::put_number(std::int64_t number) {
  std::uint64_t zigzag = static_cast<std::uint64_t>(number) << 1 ^ static_cast<std::uint64_t>(number >> 63);
  for (; zigzag >= 0x80; zigzag >>= 7) bytes_ += static_cast<char>(zigzag | 0x80);
  bytes_ += static_cast<char>(zigzag);
}

std::string Encoder::finish() && {
  const Checksum checksum = checksum_of(bytes_);
  bytes_.append(checksum.data(), checksum.size());
  return std::move(bytes_);
}

Decoder::Decoder(std::string_view row) : rest_(row.substr(0, row.size() - sizeof(Checksum))) {
  const Checksum checksum = checksum_of(rest_);
  if (row.substr(rest_.size()) != std::string_view(checksum.data(), checksum.size())) give_up();
}

std::int64_t Decoder::number() {
  std::uint64_t zigzag = 0;
  for (int shift = 0; shift < 64 && !rest_.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(rest_.front());
    rest_.remove_prefix(1);
    zigzag |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return static_cast<std::int64_t>(zigzag >> 1 ^ (0 - (zigzag & 1)));
  }
  give_up();
  return 0;
}

std::size_t Decoder::count() {
  const auto claimed = static_cast<std::size_t>(number());
  if (claimed <= rest_.size()) return claimed;
  give_up();
  return 0;
}

std::string_view Decoder::text() {
  const std::size_t size = count();
  const std::string_view bytes = rest_.substr(0, size);
  rest_.remove_prefix(size);
  return bytes;
}

void Decoder::give_up() {
  sound_ = false;
  rest_ = {};
}

}  // namespace berth::store::detail
