#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "berth/client.h"

namespace berth::client {

using HardwareByType = std::map<std::string, Hardware, std::less<>>;

// Asks for a hundred types at a time, several calls at once. Types that the region lacks are left out.
Outcome<HardwareByType> describe_types(const Region& region, const std::vector<std::string>& names);

// Whether one of AWS's types has an accelerator, if we know without asking. A family that AWS has added
// since is unknown.
std::optional<bool> known_to_be_accelerated(std::string_view instance_type);

// "p5", of p5.48xlarge.
std::string family_of(std::string_view instance_type);

}  // namespace berth::client
