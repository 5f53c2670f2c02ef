#pragma once

#include <optional>
#include <string>
#include <vector>

#include "berth/records.h"

// EC2 cannot describe an offering by its id. So searches note what they showed, in berth/offerings.json
// under XDG_CACHE_HOME, and `berth buy` takes the fee and region from there. Losing the file loses nothing
// that another search would not bring back.
namespace berth::cli {

void remember_offerings(const std::vector<client::BlockOffering>& offerings);
std::optional<client::BlockOffering> recall_offering(const std::string& id);

}  // namespace berth::cli
