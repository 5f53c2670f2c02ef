#pragma once

#include <functional>
#include <string>
#include <vector>

#include "client/block_scan.h"
#include "providers/provider.h"

// Says how far a search for blocks has got, and how much of the calendar its answer covers.
namespace berth::cli {

// For SearchEffort. A terminal gets one line that changes; a log gets one every few seconds, or none if the
// search is quick.
std::function<void(const client::Coverage&)> progress_teller();

// Whether blocks start on any hour, so that a table of them all would repeat itself. Never on AWS.
bool sells_hours(const client::Client& client);

bool is_complete(const std::vector<client::Coverage>& coverage);

// The dates that were covered, a line for each type and region. Empty if all were.
std::string coverage_details(const std::vector<client::Coverage>& coverage);

// One sentence. Empty if no search was made.
std::string coverage_summary(const std::vector<client::Coverage>& coverage,
                             const providers::Capabilities& capabilities);

}  // namespace berth::cli
