#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/core/result.h"

namespace berth::http {

struct Url {
  std::string scheme;  // In lower case.
  std::string host;    // Lower case; an IPv6 address has no brackets.
  std::uint16_t port = 0;
  std::string path;   // As written, and at least "/".
  std::string query;  // As written, without the "?".

  // The value of a Host header: "example.com", "[::1]:8773". The scheme's own port is left out.
  std::string authority() const;
  // "https://example.com:8443"
  std::string origin() const;
  // "/path?query"
  std::string target() const;
};

// Reads an absolute http or https URL, dropping any fragment. Refuses spaces, control characters and
// user:password@. URLs can be secrets, so the error does not repeat the text.
// With the protocol "smtp", it reads smtp and smtps instead.
Result<Url> parse_url(std::string_view text, std::string_view protocol = "http");

// Whether a host name or IP address (without brackets) can only mean this machine: localhost,
// 127.0.0.0/8 or ::1. Resolves nothing.
bool is_loopback(std::string_view host);

// Escapes all but letters, digits and -._~ as %XX.
std::string percent_encode(std::string_view text);

// Nothing if a % lacks its two hexadecimal digits. A + stays a +.
std::optional<std::string> percent_decode(std::string_view text);

// Names and values of a query string or form body, in order.
using Form = std::vector<std::pair<std::string, std::string>>;

std::string encode_form(const Form& form);

// Reads + as a space, and a name without = as having an empty value. Nothing if an escape is broken.
std::optional<Form> decode_form(std::string_view text);

}  // namespace berth::http
