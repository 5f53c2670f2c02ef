#include "net/httpd/address.h"

#include <limits>

#include "base/core/text.h"
#include "net/http/url.h"

namespace berth::httpd {

bool ListenAddress::is_loopback() const {
  return http::is_loopback(host);
}

std::string ListenAddress::text() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

Result<ListenAddress> parse_listen_address(std::string_view text) {
  const auto colon = text.rfind(':');
  const std::string_view host = colon == 0 ? "0.0.0.0" : text.substr(0, colon);
  const auto url = http::parse_url(fmt::format("http://{}:1", host));
  if (colon == std::string_view::npos || !url || host.find_first_of("/?#") != std::string_view::npos) {
    return fail("{} is not an address to listen on: write HOST:PORT, as in 127.0.0.1:8773 or [::1]:8773",
                quote(text));
  }
  const auto port = parse_integer(text.substr(colon + 1));
  if (!port || *port < 0 || *port > std::numeric_limits<std::uint16_t>::max()) {
    return fail("the port in {} must be a number from 0 to 65535", quote(text));
  }
  return ListenAddress{url->host, static_cast<std::uint16_t>(*port)};
}

}  // namespace berth::httpd
