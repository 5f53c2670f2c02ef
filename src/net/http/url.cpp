#include "net/http/url.h"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <algorithm>
#include <limits>

#include "base/core/text.h"
#include "net/http/message.h"

namespace berth::http {
namespace {

constexpr auto kNone = std::string_view::npos;

bool is_unreserved(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '-' || c == '.' ||
         c == '_' || c == '~';
}

int hex_value(char digit) {
  if (digit >= '0' && digit <= '9') return digit - '0';
  if (digit >= 'a' && digit <= 'f') return digit - 'a' + 10;
  if (digit >= 'A' && digit <= 'F') return digit - 'A' + 10;
  return -1;
}

std::optional<std::string> decode(std::string_view text, char plus) {
  std::string decoded;
  decoded.reserve(text.size());
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      decoded += text[i] == '+' ? plus : text[i];
      continue;
    }
    if (text.size() - i < 3) return std::nullopt;
    const int high = hex_value(text[++i]);
    const int low = hex_value(text[++i]);
    if (high < 0 || low < 0) return std::nullopt;
    decoded += static_cast<char>((high * 16) + low);
  }
  return decoded;
}

std::uint16_t default_port(std::string_view scheme) {
  if (scheme.starts_with("smtp")) return scheme == "smtps" ? 465 : 25;
  return scheme == "https" ? 443 : 80;
}

std::optional<in6_addr> parse_ipv6(std::string_view text) {
  in6_addr address{};
  if (::inet_pton(AF_INET6, std::string(text).c_str(), &address) != 1) return std::nullopt;
  return address;
}

Result<> read_authority(std::string_view authority, Url& url) {
  if (authority.find('@') != kNone) return fail("the URL must not hold a user name or password");
  const auto colon = authority.ends_with(']') ? kNone : authority.rfind(':');
  std::string_view host = authority.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
    if (!parse_ipv6(host)) return fail("the URL's host is not an IPv6 address");
  } else if (host.empty() || !std::ranges::all_of(host, is_unreserved)) {
    return fail("the URL's host is missing or is not a host name");
  }
  url.host = to_lower(host);
  const auto port = colon == kNone ? default_port(url.scheme) : parse_integer(authority.substr(colon + 1));
  if (!port || *port < 1 || *port > std::numeric_limits<std::uint16_t>::max()) {
    return fail("the URL's port must be a number from 1 to 65535");
  }
  url.port = static_cast<std::uint16_t>(*port);
  return {};
}

}  // namespace

std::string Url::authority() const {
  const std::string name = host.find(':') == kNone ? host : "[" + host + "]";
  return port == default_port(scheme) ? name : fmt::format("{}:{}", name, port);
}

std::string Url::origin() const {
  return scheme + "://" + authority();
}

std::string Url::target() const {
  return query.empty() ? path : path + "?" + query;
}

Result<Url> parse_url(std::string_view text, std::string_view protocol) {
  if (std::ranges::any_of(text, [](unsigned char c) { return c <= ' ' || c >= 0x7F; })) {
    return fail("the URL has a space, control character or non-ASCII letter, which must be percent-encoded");
  }
  Url url;
  const auto separator = text.find("://");
  url.scheme = to_lower(text.substr(0, separator));
  if (separator == kNone || (url.scheme != protocol && url.scheme != fmt::format("{}s", protocol))) {
    return fail("the URL must begin with {0}:// or {0}s://", protocol);
  }
  text = text.substr(0, text.find('#')).substr(separator + 3);
  if (const auto mark = text.find('?'); mark != kNone) {
    url.query = text.substr(mark + 1);
    text = text.substr(0, mark);
  }
  const auto slash = text.find('/');
  url.path = slash == kNone ? "/" : text.substr(slash);
  BERTH_TRY(read_authority(text.substr(0, slash), url));
  return url;
}

bool is_loopback(std::string_view host) {
  constexpr unsigned kLoopbackNetwork = 127;
  if (equal_ignoring_case(host, "localhost")) return true;
  if (host.find('\0') != kNone) return false;
  if (const auto v6 = parse_ipv6(host)) {
    return IN6_IS_ADDR_LOOPBACK(&*v6) || (IN6_IS_ADDR_V4MAPPED(&*v6) && v6->s6_addr[12] == kLoopbackNetwork);
  }
  in_addr v4{};
  return ::inet_pton(AF_INET, std::string(host).c_str(), &v4) == 1 &&
         ntohl(v4.s_addr) >> 24U == kLoopbackNetwork;
}

std::string percent_encode(std::string_view text) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  std::string encoded;
  encoded.reserve(text.size());
  for (const char letter : text) {
    const auto byte = static_cast<unsigned char>(letter);
    if (is_unreserved(letter)) {
      encoded += letter;
    } else {
      encoded += {'%', kDigits[byte >> 4U], kDigits[byte & 0xFU]};
    }
  }
  return encoded;
}

std::optional<std::string> percent_decode(std::string_view text) {
  return decode(text, '+');
}

std::string encode_form(const Form& form) {
  std::string text;
  for (const auto& [name, value] : form) {
    if (!text.empty()) text += '&';
    text.append(percent_encode(name)).append("=").append(percent_encode(value));
  }
  return text;
}

std::optional<Form> decode_form(std::string_view text) {
  Form form;
  for (const std::string_view pair : split(text, '&')) {
    if (pair.empty()) continue;
    const auto equals = pair.find('=');
    auto name = decode(pair.substr(0, equals), ' ');
    auto value = decode(equals == kNone ? "" : pair.substr(equals + 1), ' ');
    if (!name || !value) return std::nullopt;
    form.emplace_back(std::move(*name), std::move(*value));
  }
  return form;
}

}  // namespace berth::http
