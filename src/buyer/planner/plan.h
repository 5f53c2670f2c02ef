#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "buyer/planner/need.h"

namespace berth::buyer {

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
  int gpus_each = 0;            // 0 if the type has none, or an older Berth made the step
  bool in_racks = false;        // its type and count are those of UltraServers, each a reservation of its own
  std::vector<std::string> sibling_ids;  // of the racks that were bought with the first

  // For judging a plan. The journal does not keep them.
  bool in_block = false;
  std::vector<Caveat> caveats;  // of an offering

  std::int64_t gpu_seconds() const { return std::int64_t{gpus_each} * count * span.length().count(); }
  std::vector<std::string> reservation_ids() const;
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
  std::optional<Money> price_per_gpu_hour() const;
  int instances() const;  // that the work has at one time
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

// Which of the need's dates, zones and highest price a step breaks. Empty if it keeps them all.
std::string limit_broken_by(const PlanStep& step, const Need& need);

// Says how to lift the obstacle of a Local Zone.
inline constexpr const char* kLocalZoneAdvice = " (--allow-local-zones accepts it)";

// Best first: those with no obstacle, then as the need prefers, then the fewest purchases, the account's own
// and the type named first.
void rank(std::vector<Plan>& plans, const Need& need);

}  // namespace berth::buyer
