#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "buyer/finder/accounts.h"
#include "buyer/journal.h"

namespace berth::buyer {

// Why an instance is not in a reservation that has room for it. `account`: it is another account's, with
// which the reservation is not shared.
enum class Mismatch : std::uint8_t { account, preference, tenancy, platform, zone, type };
std::string_view to_string(Mismatch mismatch);

// Instances that are paid for on demand, while as many slots are paid for too.
struct Miss {
  std::vector<Mismatch> causes;
  std::vector<std::string> instance_ids;
  std::string fix;
  Origin origin;  // empty unless another account runs them
};

struct Waste {
  Reservation reservation;
  Usability usability;
  std::vector<Miss> misses;
  std::optional<Money> slot_daily;  // nothing if the price is unknown
  int idle_machines = 0;  // all that run in it, once they have been measured to do no work for long enough
  std::optional<Money> machines_daily;  // for all of those

  bool can_start_lending = false;  // these two are as in providers::SoldTerms
  bool can_give_back = false;

  Origin origin;
  std::optional<std::string> unasked_profile;  // one that did not answer, and might have needed the surplus

  // For the empty slots and the idle machines. Nothing if a price is unknown.
  std::optional<Money> daily() const;
  int missed() const;
  int surplus() const { return reservation.available - missed(); }
  int needed() const { return reservation.total - surplus(); }
};

struct ShrinkPolicy {
  static constexpr Duration kLongestWindow = 90 * kDay;

  Duration window = kDay;
  int headroom = 0;

  // Samples further apart than this do not show that a slot stayed idle. Their times are whole seconds,
  // so this is rounded up.
  Duration longest_gap() const { return (window + Duration(3)) / 4; }
};

struct Shrink {
  int to = 0;           // the total, if nothing can go; 0 cancels
  Duration watched{};   // without a gap, up to the window
  bool is_due = false;  // whether the slots have been surplus for the whole window
  std::string reason;   // why surplus slots are to stay
};

struct IdleFinding {
  Waste waste;
  Shrink shrink;
  bool applied = false;
  std::optional<providers::Activity> activity;

  bool can_shrink() const { return shrink.to < waste.reservation.total; }
};

struct MeasuredUse {
  providers::Activity activity;
  Origin origin;
};

struct IdleReport {
  std::vector<IdleFinding> findings;  // the most wasteful first
  std::vector<client::RegionStatus> regions;
  std::vector<std::string> notes;       // what could not be read
  std::vector<MeasuredUse> activities;  // of all that is measured, the least busy first
};

// Finds idle slots in the active reservations that the accounts own or pay for, and judges them by this
// sample of their use and those in the journal. A full one is found too, if its GPUs have been measured as
// idle for an hour, or it has been warned.
//
// Instances that one account runs on demand are misses of another's idle slots too, so nothing shrinks for a
// window in a region where one of them could not be asked.
Result<IdleReport> review_idle(const Accounts& accounts, Journal& journal,
                               const std::vector<std::string>& regions, const ShrinkPolicy& policy);

// Takes a look every `poll`, until no reservation that could shrink is waiting out its window. Gives up after
// a window and a half. Returns the last report.
Result<IdleReport> look_until_due(const ShrinkPolicy& policy, std::chrono::milliseconds poll,
                                  providers::Clock& clock, const std::function<Result<IdleReport>()>& look,
                                  const std::function<void()>& on_wait);

// Fails, with nothing changed, if the reservation has been resized, has gained instances or may no longer
// be changed, since `waste`.
Outcome<> apply_shrink(const Account& account, const Waste& waste, int to);

}  // namespace berth::buyer
