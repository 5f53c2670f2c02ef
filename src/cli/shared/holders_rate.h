#pragma once

#include <optional>
#include <string>

#include "base/core/money.h"
#include "buyer/shell/workplace.h"

namespace berth::cli {

// What the holder of a booking charges this account for a machine that starts in it now, which is said on
// stderr if it is above 0. Nothing unless the account is a guest there, on a server whose holders set rates.
std::optional<Money> note_holders_rate(const buyer::Belongings& held, const std::string& booking_id);

}  // namespace berth::cli
