#include "fleet/address.h"

#include <arpa/inet.h>

#include "base/core/text.h"
#include "fleet/names.h"

namespace berth::fleet {
namespace {

bool is_of_family(int family, std::string_view address) {
  in6_addr bytes{};
  return address.find('\0') == std::string_view::npos &&
         ::inet_pton(family, std::string(address).c_str(), &bytes) == 1;
}

}  // namespace

bool is_ipv4(std::string_view address) {
  return is_of_family(AF_INET, address);
}

bool is_ipv6(std::string_view address) {
  return is_of_family(AF_INET6, address);
}

Result<> check_address(std::string_view address) {
  if (is_ipv4(address) || is_ipv6(address)) return {};
  // A resolver would take 10.0.1.010 for 10.0.1.8, and 10.1 for 10.0.0.1.
  if (!address.empty() && address.find_first_not_of("0123456789.") == std::string_view::npos) {
    return fail("{} is not an IP address; write four numbers up to 255, with no leading zeros",
                quote(address));
  }
  if (check_name(address, kLongestNodeName) && address.find("..") == std::string_view::npos) return {};
  return fail("{} is not an IP address or a host's name; give it with no user or port", quote(address));
}

}  // namespace berth::fleet
