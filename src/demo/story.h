#pragma once

#include <string_view>

#include "demo/cast.h"

namespace berth::demo {

// Acts out the sample through the server's API, as its people would, and moves the sandbox's clock from the
// opening to the present. The cast starts with the operator, and gains everyone else.
Result<> play_story(Cast& cast, Time today);

// The two parts of "TEAM/USER".
std::string team_of(std::string_view who);
std::string user_of(std::string_view who);

}  // namespace berth::demo
