#pragma once

#include <initializer_list>
#include <string>

#include "base/json/json.h"
#include "berth/finder.h"

// The library's records as commands print them. Names and order are truffle's; ours come last.
namespace berth::cli {

// The fields that are not null, in order.
json::Object fields_of(
    std::initializer_list<std::pair<boost::json::string_view, boost::json::value_ref>> fields);

// Null in place of false, zero or nothing.
template <typename T>
json::Value unless_empty(const T& value) {
  return value == T() ? json::Value() : json::Value(value);
}

// Empty for none.
std::string time_text(std::optional<client::Time> time);

// With its usability, the free slots are those that would take an instance now.
json::Object reservation_json(const client::Reservation& reservation,
                              const client::Usability* usability = nullptr);
json::Object owned_block_json(const client::Reservation& block, const client::Usability& usability);
json::Object offering_json(const client::BlockOffering& offering);
json::Object instance_json(const client::Instance& instance);
json::Object type_json(const client::TypeInRegion& type, double on_demand_price = 0);

// Adds `caveats`, their kinds, and `remarks`, the same in words, unless there are none.
json::Object with_caveats(json::Object record, const std::vector<client::Caveat>& caveats);

// "$960.00", "free", or in another currency "960.00 EUR".
std::string describe_fee(const client::BlockOffering& offering);

// "8 x H100", "1/8 of L4", or nothing.
std::string describe_accelerators(const client::Hardware& hardware);

}  // namespace berth::cli
