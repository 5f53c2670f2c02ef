#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "buyer/journal.h"

namespace berth::buyer {

// Why an instance is not in a reservation that has room for it.
enum class Mismatch : std::uint8_t { preference, tenancy, platform, zone, type };
std::string_view to_string(Mismatch mismatch);

// Instances that are paid for on demand, while as many slots are paid for too.
struct Miss {
  std::vector<Mismatch> causes;
  std::vector<std::string> instance_ids;
  std::string fix;
};

struct Waste {
  Reservation reservation;
  Usability usability;
  std::vector<Miss> misses;
  std::optional<Money> slot_daily;  // nothing if the price is unknown

  int missed() const;
  int surplus() const { return reservation.available - missed(); }
  int needed() const { return reservation.total - surplus(); }
};

// Explains the idle slots of one region's reservations. An instance accounts for one slot at most, in the
// reservation that it comes nearest to matching.
void explain_idleness(std::vector<Waste>& wastes, const std::vector<client::Instance>& instances);

// The active reservations that the account owns or pays for, full ones too, the most wasteful first. Says in
// `notes` which prices could not be read.
Outcome<client::Survey<Waste>> find_waste(const Market& market, const Viewpoint& viewpoint,
                                          const std::vector<std::string>& regions,
                                          std::vector<std::string>& notes);

struct ShrinkPolicy {
  Duration window = kDay;
  int headroom = 0;

  // Sightings further apart than this do not show that a slot stayed idle. Their times are whole seconds,
  // so this is rounded up.
  Duration longest_gap() const { return (window + Duration(3)) / 4; }
};

struct Shrink {
  int to = 0;           // the total, if nothing can go; 0 cancels
  Duration watched{};   // without a gap, up to the window
  bool is_due = false;  // whether the slots have been surplus for the whole window
  std::string reason;   // why surplus slots are to stay
};

// `sightings` are newest first, and include the present.
Shrink propose_shrink(const Waste& waste, const std::vector<Sighting>& sightings, const Claims& claims,
                      const ShrinkPolicy& policy);

// Fails, with nothing changed, if the reservation has been resized, has gained instances or may no longer
// be changed, since `waste`.
Outcome<> apply_shrink(const Market& market, const Waste& waste, int to);

}  // namespace berth::buyer
