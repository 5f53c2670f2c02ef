#pragma once

#include "base/core/money.h"
#include "berth/records.h"

namespace berth::buyer {

// The fee in a block's berth:cost tag, which a person may have copied from an invoice: 130206.72 or
// $130,206.72.
Result<Money> fee_in_tag(const client::Reservation& block);

}  // namespace berth::buyer
