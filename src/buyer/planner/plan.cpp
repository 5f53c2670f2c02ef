#include "buyer/planner/plan.h"

#include <algorithm>
#include <array>
#include <limits>
#include <tuple>

namespace berth::buyer {

std::optional<Money> Plan::cost() const {
  Money total;
  for (const PlanStep& step : steps) {
    if (!step.cost) return std::nullopt;
    total += *step.cost;
  }
  return total;
}

int Plan::purchases() const {
  return static_cast<int>(std::ssize(steps) -
                          std::ranges::count(steps, PlanStep::Action::use, &PlanStep::action));
}

bool Plan::is_borrowed() const {
  return std::ranges::any_of(steps, [](const PlanStep& step) { return !step.shared_by.empty(); });
}

std::span<const std::string> json_names(PlanStep::Action /*action*/) {
  static const std::vector<std::string> names{"use", "reserve", "buy", "extend"};
  return names;
}

std::string_view to_string(PlanStep::Action action) {
  return json_names(action)[static_cast<std::size_t>(action)];
}

std::string_view to_string(Plan::Strategy strategy) {
  constexpr std::array kNames{"owned",       "extension",      "block",
                              "reservation", "smaller-blocks", "consecutive-blocks"};
  return kNames.at(static_cast<std::size_t>(strategy));
}

PlanStep step_for(PlanStep::Action action, const client::BlockOffering& offering, int search_hours) {
  return {
      .action = action,
      .instance_type = offering.instance_type,
      .region = offering.region,
      .zone = offering.zone,
      .count = offering.count,
      .span = {offering.start, offering.end},
      .cost = offering.currency == "USD" ? std::optional(Money{offering.upfront_fee_micros}) : std::nullopt,
      .offering_id = offering.id,
      .search_hours = search_hours,
      .in_block = true,
      .caveats = client::caveats_of(offering)};
}

void weigh_caveats(Plan& plan, const Need& need) {
  for (const PlanStep& step : plan.steps) {
    for (const Caveat& caveat : step.caveats) {
      const std::string text = "the offering " + caveat.text;
      if (caveat.kind != Caveat::Kind::local_zone) {
        plan.obstacle = text;
      } else if (need.allow_local_zones) {
        if (std::ranges::count(plan.risks, text) == 0) plan.risks.push_back(text);
      } else if (plan.obstacle.empty()) {
        plan.obstacle = text + kLocalZoneAdvice;
      }
    }
  }
}

void rank(std::vector<Plan>& plans, const Need& need) {
  const auto key = [&](const Plan& plan) {
    const PlanStep& first = plan.steps.front();
    const std::int64_t cost = plan.cost().value_or(Money{std::numeric_limits<std::int64_t>::max()}).micros;
    // The work is done its own length after the start, however long the block goes on.
    const std::int64_t start = plan.span.start.time_since_epoch().count();
    const auto type =
        std::ranges::find(need.instance_types, first.instance_type) - need.instance_types.begin();
    return std::tuple(!plan.obstacle.empty(), need.soonest ? start : cost, need.soonest ? cost : start,
                      plan.purchases(), plan.is_borrowed(), type, plan.strategy,
                      std::string_view(first.zone));
  };
  std::ranges::stable_sort(plans, {}, key);
}

}  // namespace berth::buyer
