#pragma once

#include <optional>
#include <string>

#include "berth/finder.h"
#include "json/json.h"

// The library's records as commands print them. Names and order are truffle's; ours come last.
namespace berth::cli {

Json reservation_json(const client::Reservation& reservation);
Json owned_block_json(const client::Reservation& block);
Json offering_json(const client::BlockOffering& offering);
Json instance_json(const client::Instance& instance);
Json type_json(const client::TypeInRegion& type, double on_demand_price = 0);

// "8 x H100", "1/8 of L4", or nothing.
std::string describe_accelerators(const client::Hardware& hardware);

}  // namespace berth::cli
