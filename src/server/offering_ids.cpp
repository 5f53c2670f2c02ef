#include "server/offering_ids.h"

#include <cstdint>
#include <optional>

#include "base/core/text.h"
#include "base/crypto/crypto.h"

namespace berth::server {
namespace {

constexpr std::string_view kBlockPrefix = "cb-";
constexpr std::string_view kExtensionPrefix = "cbe-";
constexpr std::string_view kAlphabet = "0123456789abcdefghjkmnpqrstvwxyz";
constexpr std::size_t kMacBytes = 12;
constexpr std::size_t kLongestId = 1024;

std::string to_base32(std::string_view bytes) {
  std::string text;
  text.reserve(bytes.size() * 8 / 5 + 1);
  unsigned buffer = 0;
  int bits = 0;
  for (const char byte : bytes) {
    buffer = (buffer << 8) | static_cast<unsigned char>(byte);
    for (bits += 8; bits >= 5; bits -= 5) text += kAlphabet[(buffer >> (bits - 5)) & 31];
  }
  if (bits > 0) text += kAlphabet[(buffer << (5 - bits)) & 31];
  return text;
}

std::optional<std::string> from_base32(std::string_view text) {
  std::string bytes;
  unsigned buffer = 0;
  int bits = 0;
  for (const char letter : text) {
    const std::size_t digit = kAlphabet.find(letter);
    if (digit == std::string_view::npos) return std::nullopt;
    buffer = (buffer << 5) | static_cast<unsigned>(digit);
    bits += 5;
    if (bits >= 8) {
      bits -= 8;
      bytes += static_cast<char>(buffer >> bits);
    }
  }
  return bytes;
}

// Numbers take seven bits a byte, low bits first. A text is its length, then its bytes.
struct TermsWriter {
  std::string bytes;

  void number(std::int64_t value) {
    auto rest = static_cast<std::uint64_t>(value);
    for (; rest >= 0x80; rest >>= 7) bytes += static_cast<char>(rest | 0x80);
    bytes += static_cast<char>(rest);
  }
  void text(std::string_view value) {
    number(static_cast<std::int64_t>(value.size()));
    bytes += value;
  }
  void span(Span value) {
    number(value.start.time_since_epoch().count());
    number(value.length().count());
  }
};

// Reads only what the MAC has shown to come from a TermsWriter.
struct TermsReader {
  std::string_view rest;

  std::int64_t number() {
    std::uint64_t value = 0;
    for (int shift = 0; !rest.empty() && shift < 64; shift += 7) {
      const auto byte = static_cast<unsigned char>(rest.front());
      rest.remove_prefix(1);
      value |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) break;
    }
    return static_cast<std::int64_t>(value);
  }
  std::string text() {
    const auto length = static_cast<std::size_t>(number());
    std::string value(rest.substr(0, length));
    rest.remove_prefix(value.size());
    return value;
  }
  Span span() {
    const Time start{Duration{number()}};
    return {start, start + Duration{number()}};
  }
};

}  // namespace

std::string OfferingIds::encode(std::string_view account, const ledger::BlockOffering& offering) const {
  TermsWriter terms;
  terms.text(offering.zone);
  terms.text(offering.instance_type);
  terms.number(offering.count);
  terms.span(offering.span);
  terms.number(offering.fee.micros);
  terms.number(offering.ordinal);
  return seal(kBlockPrefix, account, terms.bytes);
}

std::string OfferingIds::encode(std::string_view account, const ledger::ExtensionOffering& offering) const {
  TermsWriter terms;
  terms.text(offering.reservation_id);
  terms.span(offering.span);
  terms.number(offering.fee.micros);
  return seal(kExtensionPrefix, account, terms.bytes);
}

aws::ApiResult<ledger::BlockOffering> OfferingIds::decode_block(std::string_view account,
                                                                std::string_view id) const {
  const std::string bytes = BERTH_TRY(open(kBlockPrefix, account, id));
  TermsReader terms{bytes};
  return ledger::BlockOffering{.zone = terms.text(),
                               .instance_type = terms.text(),
                               .count = static_cast<int>(terms.number()),
                               .span = terms.span(),
                               .fee = Money{terms.number()},
                               .ordinal = static_cast<int>(terms.number())};
}

aws::ApiResult<ledger::ExtensionOffering> OfferingIds::decode_extension(std::string_view account,
                                                                        std::string_view id) const {
  const std::string bytes = BERTH_TRY(open(kExtensionPrefix, account, id));
  TermsReader terms{bytes};
  return ledger::ExtensionOffering{
      .reservation_id = terms.text(), .span = terms.span(), .fee = Money{terms.number()}};
}

bool OfferingIds::is_of_extension(std::string_view id) {
  return id.starts_with(kExtensionPrefix);
}

// The MAC comes first, so that two ids differ where people look.
std::string OfferingIds::seal(std::string_view prefix, std::string_view account,
                              std::string_view terms) const {
  const std::string mac = crypto::hmac_sha256(mac_key_, fmt::format("{}{}/{}", prefix, account, terms));
  return std::string(prefix) + to_base32(mac.substr(0, kMacBytes).append(terms));
}

aws::ApiResult<std::string> OfferingIds::open(std::string_view prefix, std::string_view account,
                                              std::string_view id) const {
  const bool shaped = id.starts_with(prefix) && id.size() > prefix.size() && id.size() <= kLongestId;
  const auto bytes = shaped ? from_base32(id.substr(prefix.size())) : std::nullopt;
  if (!bytes) {
    return tl::unexpected(aws::ApiError{
        "InvalidCapacityBlockOfferingIdMalformed",
        fmt::format("The offering id {} is malformed. Give it as the search did: it begins with '{}'.",
                    quote(id), prefix)});
  }
  std::string terms = bytes->substr(std::min(kMacBytes, bytes->size()));
  if (!crypto::constant_time_equal(seal(prefix, account, terms), id)) {
    return tl::unexpected(aws::ApiError{
        "InvalidCapacityBlockOfferingIdNotFound",
        fmt::format("The offering {} does not exist. Only the account that found an offering can buy it.",
                    quote(id))});
  }
  return terms;
}

}  // namespace berth::server
