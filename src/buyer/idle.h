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
  std::vector<Miss> misses;
  std::optional<Money> slot_daily;  // nothing if the price is unknown

  int missed() const;
  int surplus() const { return reservation.available - missed(); }
  int needed() const { return reservation.total - surplus(); }
};

// Explains the idle slots of one region's reservations. An instance accounts for one slot at most, in the
// reservation that it comes nearest to matching.
std::vector<Waste> explain_idleness(const std::vector<Reservation>& reservations,
                                    const std::vector<client::Instance>& instances);

// The account's active reservations, full ones too, the most wasteful first. Says in `notes` which prices
// could not be read.
Outcome<client::Survey<Waste>> find_waste(const Market& market, const std::vector<std::string>& regions,
                                          std::vector<std::string>& notes);

struct ShrinkPolicy {
  Duration window = kDay;
  int headroom = 0;

  // Sightings further apart than this do not show that a slot stayed idle.
  Duration longest_gap() const { return window / 4; }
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

// Fails, with nothing changed, if the reservation has been resized or has gained instances since `waste`.
Outcome<> apply_shrink(const Market& market, const Waste& waste, int to);

}  // namespace berth::buyer
