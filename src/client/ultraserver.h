#pragma once

#include <string>
#include <string_view>

#include "base/core/time.h"
#include "berth/usability.h"

// An UltraServer is a rack of instances joined by one accelerator interconnect. AWS sells it whole, by a
// search of its own, and nothing in a type's description says so: only its name does.
namespace berth::client {

bool is_ultraserver_type(std::string_view instance_type);

// Why Berth finds no offering of such a type, and what to do.
std::string ultraserver_advice(std::string_view instance_type);

// How long before a block's end its instances are terminated.
Duration drain_of(bool is_ultraserver, const Viewpoint& viewpoint);

}  // namespace berth::client
