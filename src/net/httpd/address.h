#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/core/result.h"

namespace berth::httpd {

struct ListenAddress {
  std::string host = "127.0.0.1";  // An IPv6 address has no brackets.
  std::uint16_t port = 0;          // 0 picks a free one.

  // Whether only this machine can connect. Resolves nothing.
  bool is_loopback() const;

  // "127.0.0.1:8773", "[::1]:8773"
  std::string text() const;
};

// Reads HOST:PORT, [IPV6]:PORT, or :PORT for every IPv4 interface.
Result<ListenAddress> parse_listen_address(std::string_view text);

}  // namespace berth::httpd
