#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "buyer/account.h"

namespace berth::buyer {

// So many instances, together in one zone, for so long.
struct Need {
  std::vector<std::string> instance_types;  // any one of them will do
  int count = 1;
  int days = 1;
  std::string platform = kLinux;
  std::vector<std::string> regions;  // empty for all
  std::optional<Time> start_by;
  std::optional<Money> max_cost;
  bool soonest = false;  // rank by finish, not by cost
  bool allow_split = false;
  bool allow_local_zones = false;

  Duration length() const { return days * kDay; }
  bool may_start(Time start) const { return !start_by || start <= *start_by; }
};

// One reservation to use or make, or one block to buy or extend.
struct PlanStep {
  enum class Action : std::uint8_t { use, reserve, buy, extend };

  Action action = Action::use;
  std::string instance_type;
  std::string region;
  std::string zone;
  int count = 0;
  Span span;
  std::optional<Money> cost;   // nothing if it is unknown
  std::string reservation_id;  // to use or extend; for the others, once they are bought
  std::string offering_id;
  int search_hours = 0;         // the length to ask for, to be offered this again
  bool awaits_payment = false;  // a block to use whose own payment has not settled
  int spare = 0;                // the slots of the reservation that are still free for other orders
  std::string shared_by;        // the owner of a reservation to use, if that is another account

  // For judging a plan. The journal does not keep them.
  bool in_block = false;
  std::vector<Caveat> caveats;  // of an offering
};

// One way to meet a need.
struct Plan {
  enum class Strategy : std::uint8_t {
    owned,
    extension,
    block,
    reservation,
    smaller_blocks,
    consecutive_blocks
  };

  Strategy strategy = Strategy::owned;
  std::vector<PlanStep> steps;  // never empty; all of one type, in one zone
  Span span;
  Duration lost{};                       // to EC2 terminating a block's instances before its end
  std::vector<std::string> other_zones;  // where a reservation may be tried in turn
  std::vector<std::string> risks;
  std::string obstacle;  // why it will not be bought; empty if it can be
  bool starts_now = false;

  std::optional<Money> cost() const;
  int purchases() const;
  bool is_borrowed() const;
  Duration usable() const { return span.length() - lost; }
};

// The names that are printed, and that the journal stores.
std::span<const std::string> json_names(PlanStep::Action action);

std::string_view to_string(PlanStep::Action action);
std::string_view to_string(Plan::Strategy strategy);

// The step that pays for an offering. Its cost is unknown unless the fee is in dollars.
PlanStep step_for(PlanStep::Action action, const client::BlockOffering& offering, int search_hours);

// Makes each caveat of the plan's offerings a risk, if the need allows it, or else an obstacle.
void weigh_caveats(Plan& plan, const Need& need);

// Says how to lift the obstacle of a Local Zone.
inline constexpr const char* kLocalZoneAdvice = " (--allow-local-zones accepts it)";

// Best first: those with no obstacle, then by cost and finish, then the fewest purchases, the account's own
// and the type named first.
void rank(std::vector<Plan>& plans, const Need& need);

}  // namespace berth::buyer
