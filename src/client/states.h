#pragma once

#include <cstdint>
#include <string_view>

#include "berth/usability.h"

// Records keep a state as EC2 spells it. Only these functions, and phase_of(), read that spelling.
namespace berth::client {

// Of a reservation or a block. Go by its Phase unless two states of one phase must be told apart.
enum class ReservationState : std::uint8_t {
  pending,    // accepted, and about to be active
  assessing,  // future-dated, and not yet approved
  delayed,
  payment_pending,
  scheduled,
  active,
  expired,
  cancelling,  // holds nothing, but bills until its commitment ends
  cancelled,
  failed,
  payment_failed,
  unsupported,  // future-dated, and turned down
  unknown,
};
ReservationState state_of(std::string_view state);
std::string_view to_string(ReservationState state);

bool is_running(const Instance& instance);

// Of a block's extension. A status that is not known counts as pending.
enum class Payment : std::uint8_t { pending, succeeded, failed };
Payment payment_of(const BlockExtension& extension);

}  // namespace berth::client
