#pragma once

#include <string>
#include <string_view>

namespace berth {

// use1-az2 for us-east-1b. A zone that is not its region's name and a letter is its own id.
std::string zone_id(std::string_view region, std::string_view zone);

}  // namespace berth
