#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace berth {

// use1-az2 for us-east-1b. A zone that is not its region's name and a letter is its own id.
std::string zone_id(std::string_view region, std::string_view zone);

// The longest of `regions` that the zone's name starts with: us-west-2 for us-west-2-lax-1a. Empty if none.
std::string region_of_zone(std::string_view zone, const std::vector<std::string>& regions);

// Whether it is one of AWS's Local or Wavelength Zones, such as us-west-2-lax-1a. A Berth server has
// none, whatever its zones are called.
bool is_local_zone(std::string_view zone, const std::string& region);

}  // namespace berth
