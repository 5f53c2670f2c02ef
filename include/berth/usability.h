#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "berth/records.h"

// What a reservation or an offering is good for. EC2 lists borrowed, reclaimable and future capacity just
// like the account's own, so ask here before you count on it or give it up. These functions use no network.
namespace berth::client {

// Who is looking, when, and at which seller. Client::viewpoint() gives it.
struct Viewpoint {
  std::string account_id;  // if it is empty, nothing is known to be another's
  Time now{};              // by the seller's clock
  bool on_berth = false;
  std::optional<std::chrono::seconds> terminate_before;  // a block's end, where that is not AWS's rule
};

enum class Phase : std::uint8_t {
  requested,  // not promised: pending, assessing or delayed
  unpaid,     // a block whose payment has yet to settle
  scheduled,  // promised from its start
  active,
  closing,  // a block that EC2 still calls active, whose instances are being terminated
  ended,    // expired, cancelled or cancelling
  failed,   // never delivered
  unknown,  // a state that AWS does not describe, or that is newer than this library
};

// Going by the state alone, so never `closing`.
Phase phase_of(std::string_view state);

// Whether it has yet to start, and whether it will never take an instance again. `unknown` is neither.
bool is_coming(Phase phase);
bool is_over(Phase phase);

// One way in which capacity is not plain: the account's own to use and release, for Linux on shared
// hardware, in one of the region's ordinary zones.
struct Caveat {
  enum class Kind : std::uint8_t {
    shared,            // another account owns it
    billed_elsewhere,  // another account pays for its idle slots
    interruptible,
    lent,  // some of its slots went to an interruptible reservation
    fleet,
    local_zone,  // or a Wavelength Zone
    outpost,
    placement_group,
    dedicated,
    platform,
    ultraserver,
    unlaunchable,
    closing,
    committed,
    changing,
    unrecognised,  // it has a state or another value whose meaning is not known
  };

  Kind kind = Kind::unrecognised;
  std::string text;  // follows the id in a sentence: "belongs to account 444455556666, which can withdraw it"
};

// "shared", "local-zone", ...
std::string_view to_string(Caveat::Kind kind);

struct Usability {
  Phase phase = Phase::unknown;
  std::vector<Caveat> caveats;
  int free = 0;                      // slots that would take an instance now
  int committed = 0;                 // it cannot shrink below this now
  bool is_paid_for = false;          // whether an instance in it adds nothing to this account's bill for it
  std::string market_type;           // what a launch into it must ask for; empty for none
  std::optional<Time> terminate_at;  // when a block's instances are terminated, and launches end

  // Each is worded like Caveat::text, and is empty if nothing is in the way.
  std::string launch_obstacle;    // why it takes no instance now, however many slots are idle
  std::string planning_obstacle;  // why work must not be planned on it, now or from its start
  std::string change_obstacle;    // why it must not be resized or released unattended

  bool has(Caveat::Kind kind) const;
};

// `allow_local_zones` lets work be planned on capacity there.
Usability usability_of(const Reservation& reservation, const Viewpoint& viewpoint,
                       bool allow_local_zones = false);

// Empty for a plain offering.
std::vector<Caveat> caveats_of(const BlockOffering& offering);

}  // namespace berth::client
