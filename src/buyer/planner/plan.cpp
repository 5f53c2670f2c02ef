#include "buyer/planner/plan.h"

#include <algorithm>
#include <array>
#include <limits>
#include <tuple>

namespace berth::buyer {

std::vector<std::string> PlanStep::reservation_ids() const {
  std::vector<std::string> ids = sibling_ids;
  if (!reservation_id.empty()) ids.insert(ids.begin(), reservation_id);
  return ids;
}

std::optional<Money> Plan::cost() const {
  Money total;
  for (const PlanStep& step : steps) {
    if (!step.cost) return std::nullopt;
    total += *step.cost;
  }
  return total;
}

std::optional<Money> Plan::price_per_gpu_hour() const {
  std::int64_t gpu_seconds = 0;
  for (const PlanStep& step : steps) gpu_seconds += step.gpu_seconds();
  const std::optional<Money> total = cost();
  return total ? per_gpu_hour(*total, gpu_seconds) : std::nullopt;
}

int Plan::instances() const {
  if (strategy == Strategy::extension || strategy == Strategy::consecutive_blocks) return steps.front().count;
  int count = 0;
  for (const PlanStep& step : steps) count += step.count;
  return count;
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
      .in_racks = !offering.ultraserver_type.empty() && offering.instance_type == offering.ultraserver_type,
      .in_block = true,
      .caveats = client::caveats_of(offering)};
}

void weigh_caveats(Plan& plan, const Need& need) {
  for (const PlanStep& step : plan.steps) {
    for (const Caveat& caveat : step.caveats) {
      if (caveat.kind == Caveat::Kind::ultraserver && step.in_racks) continue;  // as was asked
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

std::string limit_broken_by(const PlanStep& step, const Need& need) {
  if (!need.may_be_in(step.zone)) return "is outside --zones";
  if (step.span.start < need.start_after) return "starts before --start-after";
  if (!need.may_end(step.span.end)) return "ends after --end-by";
  if (!need.max_price) return "";
  if (!step.cost || step.gpus_each == 0)
    return "its price per GPU-hour is unknown, so it cannot be held to --max-price-per-gpu-hour";
  return step.cost > highest_cost(need.max_price, step.gpu_seconds())
             ? "costs more than --max-price-per-gpu-hour"
             : "";
}

void rank(std::vector<Plan>& plans, const Need& need) {
  const auto key = [&](const Plan& plan) {
    const PlanStep& first = plan.steps.front();
    constexpr Money kUnknown{std::numeric_limits<std::int64_t>::max()};
    const std::int64_t cost = plan.cost().value_or(kUnknown).micros;
    const std::int64_t price = need.by_price ? plan.price_per_gpu_hour().value_or(kUnknown).micros : 0;
    // The work is done its own length after the start, however long the block goes on.
    const std::int64_t start = plan.span.start.time_since_epoch().count();
    const auto type =
        std::ranges::find(need.instance_types, first.instance_type) - need.instance_types.begin();
    return std::tuple(!plan.obstacle.empty(), price, need.soonest ? start : cost, need.soonest ? cost : start,
                      plan.purchases(), plan.is_borrowed(), type, plan.strategy, std::string_view(first.zone),
                      std::string_view(first.instance_type));
  };
  std::ranges::stable_sort(plans, {}, key);
}

}  // namespace berth::buyer
