#pragma once

// Each prints rows of a Markdown table.

#include <string>
#include <vector>

#include "base/core/result.h"

namespace berth::replay {

struct Seeds {
  int first = 0;
  int count = 0;
};

void sell_random_mix(Seeds seeds, int requests);
Result<> sell_jobs(Seeds seeds, const std::string& trace_file);
Result<> pack_pods(Seeds seeds, const std::string& fleet_file, const std::string& pod_file);
void time_bookings();
Result<> sell_slices(Seeds seeds, const std::string& trace_file);
void time_slices();
Result<> win_back_idle_hours(Seeds seeds, bool takes_spot, const std::vector<std::string>& trace_files);

}  // namespace berth::replay
