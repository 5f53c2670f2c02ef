#include "buyer/planner/planner.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <set>

#include "base/core/text.h"
#include "buyer/planner/strategies.h"

namespace berth::buyer {
namespace {

// The most instances that the account has in blocks at one moment of `span`.
int peak_in_blocks(const Account& account, const std::vector<Reservation>& owned, Span span) {
  std::map<Time, int> changes;
  for (const Reservation& r : owned) {
    if (client::is_over(client::phase_of(r.state)) || !r.is_block || !r.start || !r.end ||
        r.owner_id != account.id)
      continue;
    if (!span.overlaps({*r.start, *r.end})) continue;
    changes[std::max(*r.start, span.start)] += r.size;
    changes[*r.end] -= r.size;
  }
  int peak = 0;
  for (int held = 0; const auto& [time, change] : changes) peak = std::max(peak, held += change);
  return peak;
}

// A block's fee covers the hardware alone, and AWS's offerings do not say what a paid system adds.
bool bills_system_on_top(const Account& account, const Need& need, const Plan& plan) {
  return account.capabilities().bills_extras && need.platform != kLinux &&
         std::ranges::any_of(plan.steps, &PlanStep::in_block);
}

std::string budget_obstacle(const Account& account, const Need& need, const Plan& plan) {
  if (!need.max_cost) return "";
  const std::optional<Money> cost = plan.cost();
  if (!cost) return "its price is unknown, so it cannot be held to --max-cost";
  if (*cost > *need.max_cost) return "costs more than --max-cost";
  if (*cost == *need.max_cost && bills_system_on_top(account, need, plan))
    return "leaves nothing of --max-cost for the operating system";
  const Money if_late = cost->scaled(account.capabilities().late_end.count(), need.length().count());
  if (plan.strategy == Plan::Strategy::reservation && *cost + if_late > *need.max_cost) {
    return "AWS may end it an hour late, which would cost more than --max-cost";
  }
  return "";
}

// The server would refuse the purchase that passes it, but by then a plan of several would be half bought.
std::string allowance_obstacle(const providers::Allowance& left, const Plan& plan, int gpus_each) {
  double gpu_hours = 0;
  MoneySum cost;
  for (const PlanStep& step : plan.steps) {
    const Span part = step.span.intersect(left.period);
    if (step.action == PlanStep::Action::use || part.empty()) continue;
    gpu_hours += static_cast<double>(part.length().count() * step.count * gpus_each) / kHour.count();
    cost += step.cost.value_or(Money{}).scaled(part.length().count(), step.span.length().count());
  }
  if (left.gpu_hours && gpu_hours > std::max(0.0, *left.gpu_hours))
    return fmt::format("needs {:.0f} GPU-hours, and {:.0f} are left of {}", gpu_hours,
                       std::max(0.0, *left.gpu_hours), left.name);
  if (left.money && cost > std::max(MoneySum(), *left.money))
    return "costs more than is left of " + left.name;
  return "";
}

Failure not_sold(const Need& need) {
  std::string text = fmt::format("{} is not sold in {}", join(need.instance_types, " or "),
                                 need.regions.empty() ? "any region" : join(need.regions, " or "));
  for (const std::string& type : need.instance_types) {
    if (client::is_ultraserver_type(type)) text += ". " + client::ultraserver_advice(type);
  }
  return {Failure::Kind::refused, "", text};
}

class Planner {
 public:
  Planner(const Account& account, const Need& need, const client::Survey<Reservation>& owned,
          const Claims& claims, Viewpoint viewpoint)
      : account_(account), need_(need), owned_(owned), claims_(claims), viewpoint_(std::move(viewpoint)) {}

  Outcome<Plans> run() {
    read_prices();
    std::vector<std::string> regions;
    for (const client::RegionStatus& status : owned_.regions) regions.push_back(status.region);
    plans_.regions = BERTH_TRY(account_.provider->for_each_region(
        regions, [this](const RegionRef& region) { return plan_in(region); }));
    if (!sold_ && std::ranges::none_of(plans_.regions, &client::RegionStatus::is_gap)) return not_sold(need_);
    add_obstacles();
    weigh_allowances();
    explain_what_is_never_sold();
    rank(plans_.ranked, need_);
    return std::move(plans_);
  }

 private:
  void read_prices() {
    if (need_.platform != kLinux) return;
    for (const std::string& type : need_.instance_types) {
      const auto prices = account_.provider->prices(type);
      if (!prices)
        return plans_.notes.push_back("on-demand prices could not be read: " + prices.error().message);
      for (const auto& [region, hourly] : *prices) prices_[{type, region}] = hourly;
    }
  }

  // One kind of plan failing does not stop the others. The region is then marked with the first failure
  // that may hide a plan, if there is one.
  Outcome<> plan_in(const RegionRef& region) {
    const auto status = std::ranges::find(owned_.regions, region.name, &client::RegionStatus::region);
    if (status->failure) return *status->failure;
    Outcome<> outcome;
    const auto note = [&](Outcome<> next) {
      const bool has_gap = !outcome && outcome.error().kind != Failure::Kind::unsupported;
      if (!next && !has_gap) outcome = std::move(next);
    };
    std::vector<Plan> found;
    for (const std::string& type : need_.instance_types) {
      const auto hardware = account_.provider->hardware(region, type);
      if (!hardware) note(hardware.error());
      if (!hardware || !*hardware) continue;
      sold_ = true;
      const PlanContext context = BERTH_TRY(context_for(region, **hardware));
      add_owned(context, found);
      note(add_reservations(context, found));
      note(add_extensions(context, found));
      note(add_blocks(context, found));
      const std::scoped_lock lock(mutex_);
      gpus_[type] = (*hardware)->accelerators ? (*hardware)->accelerators->count : 0;
      never_sold_[type].insert(why_never_sold(context));
    }
    const std::scoped_lock lock(mutex_);
    plans_.ranked.insert(plans_.ranked.end(), found.begin(), found.end());
    return outcome;
  }

  Outcome<PlanContext> context_for(const RegionRef& region, const client::Hardware& hardware) const {
    PlanContext context{account_, need_, region, hardware, viewpoint_, {}, claims_, std::nullopt, {}};
    for (const Reservation& r : owned_.items) {
      if (r.region == region.name && r.instance_type == hardware.instance_type &&
          r.platform == need_.platform && r.tenancy != "dedicated") {
        context.owned.push_back(r);
        if (!r.is_block && r.owner_id == viewpoint_.account_id) continue;
        if (const auto terms = BERTH_TRY(account_.provider->sold_terms(r.id))) context.sold[r.id] = *terms;
      }
    }
    const auto price = prices_.find({hardware.instance_type, region.name});
    if (price != prices_.end()) context.hourly = price->second;
    return context;
  }

  void add_obstacles() {
    const Outcome<std::optional<int>> limit = account_.provider->block_limit();
    if (!limit) plans_.notes.push_back("the limit on blocks could not be read: " + limit.error().message);
    for (Plan& plan : plans_.ranked) {
      if (plan.obstacle.empty() && plan.steps.front().action == PlanStep::Action::buy && limit && *limit) {
        const providers::Quota quota{**limit, peak_in_blocks(account_, owned_.items, plan.span), 1,
                                     "block instances"};
        plan.obstacle = quota.shortfall(need_.count).value_or("");
      }
      if (plan.obstacle.empty()) plan.obstacle = budget_obstacle(account_, need_, plan);
      if (bills_system_on_top(account_, need_, plan))
        plan.risks.push_back(providers::system_charge(need_.platform));
    }
  }

  void weigh_allowances() {
    if (plans_.ranked.empty()) return;
    const Time last =
        std::ranges::max(plans_.ranked, {}, [](const Plan& it) { return it.span.end; }).span.end;
    const auto allowances = account_.provider->allowances(last);
    if (!allowances)
      return plans_.notes.push_back("budgets could not be read: " + allowances.error().message);
    for (Plan& plan : plans_.ranked) {
      for (const providers::Allowance& left : *allowances) {
        if (plan.obstacle.empty())
          plan.obstacle = allowance_obstacle(left, plan, gpus_[plan.steps.front().instance_type]);
      }
    }
  }

  void explain_what_is_never_sold() {
    std::vector<std::string> reasons;
    for (const auto& [type, by_region] : never_sold_) {
      if (!by_region.contains("")) reasons.push_back(*by_region.begin());
    }
    plans_.notes.insert(plans_.notes.end(), reasons.begin(), reasons.end());
    // A provider that refuses the search has answered too.
    const bool all_answered = std::ranges::none_of(plans_.regions, [](const client::RegionStatus& status) {
      return status.is_gap() && status.failure->kind != Failure::Kind::refused;
    });
    if (all_answered && plans_.ranked.empty() && reasons.size() == never_sold_.size())
      plans_.dead_end = join(reasons, "; ");
  }

  const Account& account_;
  const Need& need_;
  const client::Survey<Reservation>& owned_;
  const Claims& claims_;
  const Viewpoint viewpoint_;
  std::map<std::pair<std::string, std::string>, Money> prices_;  // by type and region
  std::atomic<bool> sold_ = false;
  std::mutex mutex_;
  std::map<std::string, std::set<std::string>> never_sold_;  // by type, each region's why_never_sold()
  std::map<std::string, int> gpus_;                          // by type
  Plans plans_;
};

}  // namespace

Result<> check_sold(const Account& account, const Need& need) {
  std::atomic<bool> sold = false;
  const auto regions =
      account.provider->for_each_region(need.regions, [&](const RegionRef& region) -> Outcome<> {
        for (const std::string& type : need.instance_types) {
          if (!sold && BERTH_TRY(account.provider->hardware(region, type))) sold = true;
        }
        return {};
      });
  if (sold || !regions || std::ranges::any_of(*regions, &client::RegionStatus::is_gap)) return {};
  return fail("{}", not_sold(need).message);
}

Outcome<Plans> make_plans(const Account& account, const Need& need, const client::Survey<Reservation>& owned,
                          const Claims& claims) {
  return Planner(account, need, owned, claims, BERTH_TRY(account.provider->viewpoint())).run();
}

}  // namespace berth::buyer
