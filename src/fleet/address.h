#pragma once

#include <string_view>

#include "base/core/result.h"

// Where a node is reached. Addresses go to ssh's command line and configuration, so nothing else passes for
// one.
namespace berth::fleet {

bool is_ipv4(std::string_view address);
bool is_ipv6(std::string_view address);

// An IP address or a host's name, with no user or port.
Result<> check_address(std::string_view address);

}  // namespace berth::fleet
