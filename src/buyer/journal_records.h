#pragma once

#include <string>
#include <string_view>

#include "buyer/journal.h"

// The JSON in the journal's rows, which is a released format. Whatever is missing or malformed is an error: a
// misread order could buy again.
namespace berth::buyer {

// The oldest format of journal that can hold the order.
int format_for(const Order& order);

std::string encode(const Order& order);
Result<Order> decode_order(std::string_view text);

std::string encode(const TargetRecord& record);
Result<TargetRecord> decode_target(std::string_view text);

}  // namespace berth::buyer
