#pragma once

#include <optional>
#include <string>

#include "base/json/tree.h"
#include "berth/finder.h"

// The library's records as commands print them. Names and order are truffle's; ours come last.
namespace berth::cli {

Json reservation_json(const client::Reservation& reservation);
Json reservation_json(const client::Reservation& reservation, const client::Usability& usability);
Json owned_block_json(const client::Reservation& block, const client::Usability& usability);
Json offering_json(const client::BlockOffering& offering);
Json instance_json(const client::Instance& instance);
Json type_json(const client::TypeInRegion& type, double on_demand_price = 0);

// Adds `caveats`, their kinds, and `remarks`, the same in words, unless there are none.
json::Object with_caveats(json::Object record, const std::vector<client::Caveat>& caveats);
Json with_caveats(Json record, const std::vector<client::Caveat>& caveats);

// Whether a record has that kind among its `caveats`.
bool has_caveat(const Json& record, client::Caveat::Kind kind);

// "8 x H100", "1/8 of L4", or nothing.
std::string describe_accelerators(const client::Hardware& hardware);

}  // namespace berth::cli
