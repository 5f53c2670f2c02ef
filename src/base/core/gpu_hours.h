#pragma once

#include <cstdint>
#include <string>

namespace berth {

// To the millionth.
double in_hours(std::int64_t seconds);

// For people, to the hundredth: "1 GPU-hour", "12.5 GPU-hours".
std::string describe_gpu_hours(std::int64_t gpu_seconds);

}  // namespace berth
