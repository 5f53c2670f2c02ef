#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "buyer/market.h"

namespace berth::buyer {

inline constexpr std::string_view kExportForms =
    "launch-template|terraform|kubernetes|karpenter|eksctl|parallelcluster";

// Configuration, in one of kExportForms, whose instances land in the reservation: it names the id, the type,
// the zone and, for a block, the market. What only the user knows is left as a word in capitals.
Result<std::string> export_reservation(std::string_view form, const Reservation& reservation,
                                       const std::optional<client::Accelerators>& accelerators,
                                       bool on_berth);

}  // namespace berth::buyer
