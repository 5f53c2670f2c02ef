#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/core/time.h"
#include "berth/records.h"
#include "berth/usability.h"

// An UltraServer is a rack of instances joined by one accelerator interconnect. AWS sells it whole, by a
// search of its own, and delivers each rack as one reservation of its instances. Berth treats its type as one
// more type, whose unit is the rack. No call of EC2's describes these types.
namespace berth::client {

struct UltraServer {
  std::string_view type;    // "u-p6e-gb200x72"
  std::string_view member;  // the type of its instances
  int instances = 0;
  int accelerators = 0;  // in all
  std::string_view manufacturer;
  std::string_view model;

  // Of the whole rack. It gives the accelerators and how it is sold, and nothing else.
  Hardware hardware() const;
};

std::span<const UltraServer> known_ultraservers();

// Null for a type that is not among them.
const UltraServer* find_ultraserver(std::string_view type);

// As one rack, if `type` is an UltraServer's and this is for one of them. Otherwise unchanged. A rack is
// available only while all of it is.
Reservation counted_as(std::string_view type, Reservation reservation);
BlockOffering counted_as(std::string_view type, BlockOffering extension);

// These two go by the name alone, so they know types that are newer than the list.
bool names_ultraserver(std::string_view type);
bool is_ultraserver_type(std::string_view type);  // a rack's, or that of the instances in one

// What to ask for in place of a type or an accelerator that is sold only in racks. Empty for any other.
std::string ultraserver_advice(std::string_view type);

// How long before a block's end its instances are terminated.
Duration drain_of(bool is_ultraserver, const Viewpoint& viewpoint);

}  // namespace berth::client
