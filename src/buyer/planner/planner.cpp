#include "buyer/planner/planner.h"

#include <algorithm>
#include <iterator>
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
std::string allowance_obstacle(const providers::Allowance& left, const Plan& plan) {
  double gpu_hours = 0;
  MoneySum cost;
  for (const PlanStep& step : plan.steps) {
    const Span part = step.span.intersect(left.period);
    if (step.action == PlanStep::Action::use || part.empty()) continue;
    gpu_hours += static_cast<double>(part.length().count() * step.count * step.gpus_each) / kHour.count();
    cost += step.cost.value_or(Money{}).scaled(part.length().count(), step.span.length().count());
  }
  if (left.gpu_hours && gpu_hours > std::max(0.0, *left.gpu_hours))
    return fmt::format("needs {:.0f} GPU-hours, and {:.0f} are left of {}", gpu_hours,
                       std::max(0.0, *left.gpu_hours), left.name);
  if (left.money && cost > std::max(MoneySum(), *left.money))
    return "costs more than is left of " + left.name;
  return "";
}

// The stages of planning. Each asks all regions at once, and the next depends on what they all found.
class Planner {
 public:
  Planner(const Account& account, const Need& need, const client::Survey<Reservation>& owned,
          const Claims& claims, Viewpoint viewpoint)
      : account_(account), need_(need), owned_(owned), claims_(claims), viewpoint_(std::move(viewpoint)) {
    for (const client::RegionStatus& status : owned_.regions) {
      if (may_have_zones(status.region)) regions_[status.region].failure = status.failure;
    }
  }

  Outcome<Plans> run(client::SearchEffort effort) {
    read_block_limit();
    BERTH_TRY(find_types());
    read_prices();
    BERTH_TRY(in_each_region([](RegionPlans& region) {
      for (const PlanContext& context : region.types) {
        add_owned(context, region.plans);
        region.note(add_reservations(context, region.plans));
        region.note(add_extensions(context, region.plans));
      }
    }));
    if (has_plan(
            [&](const Plan& plan) { return plan.cost() == Money() && (!need_.soonest || plan.starts_now); }))
      effort.may_wait = nullptr;
    if (need_.thorough) effort.may_wait = [] { return true; };
    BERTH_TRY(in_each_region([&](RegionPlans& region) { add_whole_blocks(region, effort); }));
    const bool has_block = has_plan([](const Plan& plan) { return plan.strategy == Plan::Strategy::block; });
    BERTH_TRY(in_each_region([&](RegionPlans& region) {
      if (need_.allow_split) add_split_blocks(region, effort, !has_block);
      weigh_block_quotas(region);
    }));
    gather();
    weigh_allowances();
    explain_what_is_never_sold();
    explain_late_start();
    rank(plans_.ranked, need_);
    return std::move(plans_);
  }

 private:
  // AWS names a zone after its region.
  bool may_have_zones(const std::string& region) const {
    return need_.zones.empty() || account_.capabilities().operator_sets_catalog ||
           std::ranges::any_of(need_.zones,
                               [&](const std::string& zone) { return zone.starts_with(region); });
  }

  void read_block_limit() {
    const Outcome<std::optional<int>> limit = account_.provider->block_limit();
    if (limit) block_limit_ = *limit;
    if (!limit) plans_.notes.push_back("the limit on blocks could not be read: " + limit.error().message);
  }

  Outcome<> find_types() {
    std::vector<std::string> answering;
    for (const auto& [name, region] : regions_) {
      if (!region.failure) answering.push_back(name);
    }
    if (answering.empty()) return {};
    // What is not sold in the others may be in a region that could not be asked.
    const bool has_gap = std::ranges::any_of(statuses(), &client::RegionStatus::is_gap);
    Outcome<SoldShapes> sold = find_shapes(
        *account_.provider, has_gap || !need_.zones.empty() ? answering : need_.regions, need_.wanted());
    if (!sold && has_gap && sold.error().kind == Failure::Kind::refused) return {};
    if (!sold) return sold.error();
    if (!sold->not_sold.empty() && !has_gap) plans_.notes.push_back(sold->not_sold);
    plans_.other_sizes = sold->other_sizes;
    for (const client::RegionStatus& status : sold->regions) {
      RegionPlans& region = regions_.at(status.region);
      if (status.failure) region.note(*status.failure);
      if (!region.failure) region.note(add_contexts(status.region, sold->by_region[status.region], region));
    }
    return {};
  }

  Outcome<> add_contexts(const RegionRef& region, const std::vector<Shape>& shapes,
                         RegionPlans& found) const {
    for (const Shape& shape : shapes) {
      PlanContext context{account_, need_, region, shape.hardware, viewpoint_, {}, claims_};
      context.need.count = shape.count;
      context.block_limit_obstacle = [this](const Plan& plan) { return block_limit_obstacle(plan); };
      for (const Reservation& listed : owned_.items) {
        const Reservation r = client::counted_as(shape.hardware.instance_type, listed);
        if (r.region != region.name || r.instance_type != shape.hardware.instance_type ||
            r.platform != need_.platform || r.tenancy == "dedicated" || !need_.may_be_in(r.zone))
          continue;
        context.owned.push_back(r);
        if (!r.is_block && r.owner_id == viewpoint_.account_id) continue;
        if (const auto terms = BERTH_TRY(account_.provider->sold_terms(r.id))) context.sold[r.id] = *terms;
      }
      found.types.push_back(std::move(context));
    }
    return {};
  }

  void read_prices() {
    if (need_.platform != kLinux) return;
    std::map<std::string, std::map<std::string, Money>> prices;  // by type and region
    for (auto& [name, region] : regions_) {
      for (PlanContext& context : region.types) {
        const auto [of_type, is_new] = prices.try_emplace(context.hardware.instance_type);
        if (is_new && !has_price_failure_) read_prices_of(of_type->first, of_type->second);
        if (of_type->second.contains(name)) context.hourly = of_type->second.at(name);
      }
    }
  }

  void read_prices_of(const std::string& type, std::map<std::string, Money>& by_region) {
    const auto prices = account_.provider->prices(type);
    has_price_failure_ = !prices;
    if (prices) by_region = *prices;
    if (!prices) plans_.notes.push_back("on-demand prices could not be read: " + prices.error().message);
  }

  // In those that sell any of the types, each with a new deadline.
  Outcome<> in_each_region(const std::function<void(RegionPlans&)>& stage) {
    std::vector<std::string> selling;
    for (const auto& [name, region] : regions_) {
      if (!region.types.empty() && !is_silent(region)) selling.push_back(name);
    }
    if (selling.empty()) return {};
    BERTH_TRY(account_.provider->for_each_region(selling, [&](const RegionRef& region) {
      RegionPlans& found = regions_.at(region.name);
      for (PlanContext& context : found.types) context.region = region;
      stage(found);
      return Outcome<>();
    }));
    return {};
  }

  // One deadline that passes is enough to wait for.
  static bool is_silent(const RegionPlans& region) {
    return region.failure && region.failure->kind == Failure::Kind::timed_out && region.plans.empty();
  }

  std::string block_limit_obstacle(const Plan& plan) const {
    if (!block_limit_ || plan.steps.front().action != PlanStep::Action::buy) return "";
    const PlanStep& first = plan.steps.front();
    const client::UltraServer* rack =
        first.in_racks ? client::find_ultraserver(first.instance_type) : nullptr;
    const providers::Quota quota{*block_limit_, peak_in_blocks(account_, owned_.items, plan.span),
                                 rack == nullptr ? 1 : rack->instances, "block instances"};
    return quota.shortfall(plan.instances()).value_or("");
  }

  Plan weighed(const RegionPlans& region, Plan plan) const {
    for (const PlanContext& context : region.types) {
      for (PlanStep& step : plan.steps) {
        if (step.instance_type == context.hardware.instance_type) step.gpus_each = context.gpus_each();
      }
    }
    if (plan.obstacle.empty()) plan.obstacle = block_limit_obstacle(plan);
    if (plan.obstacle.empty()) plan.obstacle = budget_obstacle(account_, need_, plan);
    for (const PlanStep& step : plan.steps) {
      if (plan.obstacle.empty()) plan.obstacle = limit_broken_by(step, need_);
    }
    if (bills_system_on_top(account_, need_, plan))
      plan.risks.push_back(providers::system_charge(need_.platform));
    return plan;
  }

  bool has_plan(const std::function<bool(const Plan&)>& is_meant) const {
    return std::ranges::any_of(regions_, [&](const auto& region) {
      return std::ranges::any_of(region.second.plans, [&](const Plan& plan) {
        return is_meant(plan) && weighed(region.second, plan).obstacle.empty();
      });
    });
  }

  std::vector<client::RegionStatus> statuses() const {
    std::vector<client::RegionStatus> all;
    for (const client::RegionStatus& status : owned_.regions) {
      if (regions_.contains(status.region))
        all.push_back({status.region, regions_.at(status.region).failure});
    }
    return all;
  }

  void gather() {
    plans_.regions = statuses();
    for (const auto& [name, region] : regions_) {
      for (const Plan& plan : region.plans) plans_.ranked.push_back(weighed(region, plan));
      std::ranges::copy(region.coverage, std::back_inserter(plans_.coverage));
      for (const std::string& note : region.notes) {
        if (std::ranges::count(plans_.notes, note) == 0) plans_.notes.push_back(note);
      }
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
        if (plan.obstacle.empty()) plan.obstacle = allowance_obstacle(left, plan);
      }
    }
  }

  // For a type that is sold only on demand, having no plan would otherwise read as sold out.
  void explain_late_start() {
    if (need_.start_after <= viewpoint_.now || has_plan([](const Plan&) { return true; })) return;
    for (const auto& [name, region] : regions_) {
      for (const PlanContext& context : region.types) {
        if (!context.may_be_sold_as("on-demand")) continue;
        return plans_.notes.push_back(
            "a capacity reservation starts at once, so it is weighed only from --start-after on; "
            "`berth reserve --start` asks for a later one");
      }
    }
  }

  void explain_what_is_never_sold() {
    std::map<std::string, std::set<std::string>> never_sold;  // by type, each region's reason
    for (const auto& [name, region] : regions_) {
      for (const PlanContext& context : region.types)
        never_sold[context.hardware.instance_type].insert(why_never_sold(context));
    }
    std::vector<std::string> reasons;
    for (const auto& [type, by_region] : never_sold) {
      if (!by_region.contains("")) reasons.push_back(*by_region.begin());
    }
    plans_.notes.insert(plans_.notes.end(), reasons.begin(), reasons.end());
    // A provider that refuses the search has answered too.
    const bool all_answered = std::ranges::none_of(plans_.regions, [](const client::RegionStatus& status) {
      return status.is_gap() && status.failure->kind != Failure::Kind::refused;
    });
    if (all_answered && plans_.ranked.empty() && reasons.size() == never_sold.size())
      plans_.dead_end = join(reasons, "; ");
  }

  const Account& account_;
  const Need& need_;
  const client::Survey<Reservation>& owned_;
  const Claims& claims_;
  const Viewpoint viewpoint_;
  std::map<std::string, RegionPlans> regions_;  // each is touched by one thread at a time
  std::optional<int> block_limit_;
  bool has_price_failure_ = false;
  Plans plans_;
};

}  // namespace

Result<> check_sold(const Account& account, const Need& need) {
  const Outcome<SoldShapes> sold = find_shapes(*account.provider, need.regions, need.wanted());
  if (sold || sold.error().kind != Failure::Kind::refused) return {};
  return fail("{}", sold.error().message);
}

Outcome<Plans> make_plans(const Account& account, const Need& need, const client::Survey<Reservation>& owned,
                          const Claims& claims, client::SearchEffort effort) {
  return Planner(account, need, owned, claims, BERTH_TRY(account.provider->viewpoint()))
      .run(std::move(effort));
}

}  // namespace berth::buyer
