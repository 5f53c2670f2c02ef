#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/core/fleet.h"
#include "fleet/import/findings.h"

namespace berth::fleet {

// What one GPU costs for an hour.
struct GpuPrices {
  Money usual{2'000'000};
  std::map<std::string, Money> by_model;  // by some of its words, as name_accelerator() spells them
};

// Each is USD, or MODEL=USD. A later one replaces an earlier.
Result<GpuPrices> parse_gpu_prices(const std::vector<std::string>& texts);

// Prices every type. A model takes the price that names the most of its words.
void set_prices(Fleet& fleet, const GpuPrices& prices, Findings& findings);

}  // namespace berth::fleet
