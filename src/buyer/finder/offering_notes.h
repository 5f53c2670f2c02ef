#pragma once

#include "berth/records.h"

// EC2 cannot describe an offering by its id. So searches note what they showed, in offerings.json, and
// `berth buy` takes the fee and region from there. Another search brings back whatever is lost.
namespace berth::buyer {

// berth under XDG_CACHE_HOME. Empty if there is no home, and then nothing is remembered.
std::string cache_folder();

void remember_offerings(const std::string& folder, const std::vector<client::BlockOffering>& offerings);
std::optional<client::BlockOffering> recall_offering(const std::string& folder, const std::string& id);

}  // namespace berth::buyer
