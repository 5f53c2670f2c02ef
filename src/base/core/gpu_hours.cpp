#include "base/core/gpu_hours.h"

#include <fmt/format.h>
#include <cmath>

namespace berth {

double in_hours(std::int64_t seconds) {
  return std::round(static_cast<double>(seconds) / 3600 * 1e6) / 1e6;
}

std::string describe_gpu_hours(std::int64_t gpu_seconds) {
  const double hours = std::round(in_hours(gpu_seconds) * 100) / 100;
  return fmt::format("{} GPU-hour{}", hours, hours == 1 ? "" : "s");
}

}  // namespace berth
