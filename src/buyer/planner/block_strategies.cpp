#include <algorithm>

#include "base/core/text.h"
#include "buyer/finder/blocks.h"
#include "buyer/planner/strategies.h"

// Plans made of new blocks. AWS's searches are scarce, so single blocks have the first call on them.
namespace berth::buyer {
namespace {

using client::BlockGoal;
using client::BlockOffering;
using Steps = std::vector<PlanStep>;

constexpr int kMostPieces = 4;
constexpr int kSpareSearchesOfASplit = 2;

// One block of `count` instances for at least `days`, that starts within `starts` or at its end.
struct Piece {
  const PlanContext& context;
  int count = 0;
  int days = 0;
  Span starts;

  // Nothing if no such block is ever sold.
  std::optional<int> hours() const {
    const bool is_too_large = count > context.capabilities().largest_block.value_or(count);
    if (is_too_large || !context.may_be_sold_as("capacity-block")) return std::nullopt;
    return client::block_hours_for(days * 24);
  }

  bool fits(const BlockOffering& offering) const {
    return offering.count == count && offering.end - offering.start >= days * kDay &&
           context.need.may_be_in(offering.zone);
  }

  PlanStep step(const BlockOffering& offering) const {
    return step_for(PlanStep::Action::buy, offering, *hours());
  }

  Plan plan(const BlockOffering& offering) const {
    Plan whole{.strategy = Plan::Strategy::block,
               .steps = {step(offering)},
               .span = {offering.start, offering.end},
               .lost = context.drain()};
    weigh_caveats(whole, context.need);
    return whole;
  }

  bool can_be_bought(const BlockOffering& offering) const {
    if (!fits(offering)) return false;
    const Plan whole = plan(offering);
    return whole.cost() && whole.obstacle.empty() && context.block_limit_obstacle(whole).empty();
  }

  client::BlockWanted wanted() const {
    const Need& need = context.need;
    const int gpus = context.gpus_each() * count;
    client::BlockWanted result{.search = {context.hardware.instance_type, count, *hours(), {}, need.end_by},
                               .accepts = [*this](const BlockOffering& it) { return can_be_bought(it); },
                               .highest_fee = highest_cost(need.max_price, gpus * (*hours() * kHour).count()),
                               .units = need.by_price ? std::max(1, gpus) : 1,
                               .by_rate = need.by_price || need.max_price};
    if (starts.start > context.now()) result.search.earliest_start = starts.start;
    if (starts.end < kForever) result.last_start = starts.end;
    if (need.max_cost)
      result.highest_fee = std::min(*need.max_cost, result.highest_fee.value_or(*need.max_cost));
    return result;
  }
};

Span allowed_starts(const Need& need) {
  return {need.start_after.value_or(Time()), need.last_start()};
}

BlockGoal goal_of(const Need& need) {
  return need.soonest ? BlockGoal::soonest : BlockGoal::cheapest;
}

// Notes how a search ended, and says whether its dates are worth reporting.
bool note_ending(RegionPlans& region, const PlanContext& context, const client::BlockWanted& wanted,
                 const std::optional<Failure>& failure) {
  if (!failure) return true;
  if (failure->kind == Failure::Kind::unsupported) return false;
  // An operator refuses sizes and lengths that it never sells; AWS, dates beyond the account's horizon.
  if (failure->kind == Failure::Kind::refused && context.capabilities().operator_sets_catalog) return false;
  if (wanted.search.earliest_start && client::objects_to_dates(*failure)) {
    region.notes.push_back(
        "the search for blocks was refused, as it is for dates that are not on sale yet: " +
        failure->message);
    return false;
  }
  region.note(*failure);
  return true;
}

bool is_of_blocks(const Plan& plan, const PlanContext& context) {
  const PlanStep& first = plan.steps.front();
  return first.action == PlanStep::Action::buy && first.instance_type == context.hardware.instance_type;
}

// Plans of several blocks of one type.
class SplitFinder {
 public:
  SplitFinder(RegionPlans& region, const PlanContext& context, client::SearchEffort effort, bool last_resort)
      : region_(region),
        context_(context),
        need_(context.need),
        effort_(std::move(effort)),
        last_resort_(last_resort) {
    if (!last_resort) effort_.may_wait = nullptr;
    // The spare ones must stretch to every way of splitting, unless only smaller blocks can hold the need.
    if (!effort_.may_wait && need_.count <= context.capabilities().largest_block.value_or(need_.count))
      effort_.most_searches = kSpareSearchesOfASplit;
  }

  void add_plans() {
    region_.note(find_smaller());
    // Once there is a plan, a riskier one is not worth waiting for.
    if (has_plan([&](const Plan& plan) { return !need_.max_cost || plan.cost() <= need_.max_cost; })) {
      effort_.may_wait = nullptr;
      last_resort_ = false;
    }
    find_consecutive();
  }

 private:
  Steps search(int count, int days, Span starts, BlockGoal goal) const {
    const Piece piece{context_, count, days, starts};
    if (!piece.hours() || (region_.failure && region_.failure->kind != Failure::Kind::unsupported)) return {};
    client::BlockWanted wanted = piece.wanted();
    if (!effort_.may_wait || !effort_.may_wait()) wanted.search.priority = client::SearchPriority::if_spare;
    const client::BlockFindings found =
        scan_region(context_.provider(), context_.region, {wanted}, goal, effort_, context_.now()).front();
    if (note_ending(region_, context_, wanted, found.failure) && last_resort_)
      region_.coverage.push_back(found.coverage);
    Steps steps;
    for (const BlockOffering& offering : found.offerings) {
      if (piece.fits(offering)) steps.push_back(piece.step(offering));
    }
    return steps;
  }

  void add(Plan plan) {
    weigh_caveats(plan, need_);
    region_.plans.push_back(std::move(plan));
  }

  bool has_plan(const std::function<bool(const Plan&)>& is_meant = [](const Plan&) { return true; }) const {
    return std::ranges::any_of(region_.plans, [&](const Plan& plan) {
      return is_of_blocks(plan, context_) && plan.obstacle.empty() && is_meant(plan);
    });
  }

  // Several purchases are worth their risks only if they are cheaper or sooner than each plan so far.
  bool is_beaten(const Plan& plan) const {
    return has_plan([&](const Plan& other) {
      return other.cost() && other.cost() <= plan.cost() && other.span.start <= plan.span.start;
    });
  }

  Outcome<> find_smaller() {
    const int fewest = std::max(2, (need_.count + client::kLargestBlock - 1) / client::kLargestBlock);
    for (int pieces = fewest; pieces <= std::min(kMostPieces, need_.count); pieces *= 2) {
      const bool had_plans = has_plan();
      BERTH_TRY(find_side_by_side(pieces));
      if (had_plans || has_plan()) break;
    }
    return {};
  }

  Outcome<> find_side_by_side(int pieces) {
    const int size = need_.count / pieces;
    const int larger_pieces = need_.count % pieces;
    // Blocks of two sizes must meet on one day, so the best day for either is not enough.
    const BlockGoal goal = larger_pieces > 0 ? BlockGoal::cheapest_of_each_day : goal_of(need_);
    const Steps larger =
        larger_pieces > 0 ? search(size + 1, need_.days, allowed_starts(need_), goal) : Steps();
    if (larger_pieces > 0 && larger.empty()) return {};
    const Steps smaller = search(size, need_.days, allowed_starts(need_), goal);
    for (const PlanStep& block : smaller) {
      const auto beside = std::ranges::find_if(larger, [&](const PlanStep& other) {
        return other.zone == block.zone && other.span == block.span;
      });
      if (larger_pieces > 0 && beside == larger.end()) continue;
      Plan plan{.strategy = Plan::Strategy::smaller_blocks,
                .span = block.span,
                .lost = context_.drain(),
                .risks = {"separate blocks may not share a fabric"}};
      for (int i = 0; i < pieces; ++i) plan.steps.push_back(i < larger_pieces ? *beside : block);
      if (is_beaten(plan)) continue;
      const auto fees = BERTH_TRY(
          context_.provider().split_fees(block.instance_type, block.zone, need_.count, pieces, block.span));
      if (fees) {
        if (std::ssize(*fees) != pieces) continue;
        for (int i = 0; i < pieces; ++i) plan.steps[i].cost = (*fees)[i];
        if (is_beaten(plan)) continue;
        plan.risks.emplace_back("a later block may be gone, or dearer, once the first is paid for");
      } else {
        plan.risks.push_back(
            fmt::format("only one block of {} is known to be free: the rest may be gone, or "
                        "dearer, once it is paid for",
                        plan.steps.front().count));
      }
      add(std::move(plan));
    }
    return {};
  }

  void find_consecutive() {
    const std::optional<int> first_hours = client::block_hours_for((need_.days + 1) / 2 * 24);
    if (!first_hours || *first_hours / 24 >= need_.days) return;
    const int first_days = *first_hours / 24;
    const Steps firsts =
        search(need_.count, first_days, allowed_starts(need_), BlockGoal::cheapest_of_each_day);
    if (firsts.empty()) return;
    const auto [earliest, latest] =
        std::ranges::minmax(firsts, {}, [](const PlanStep& s) { return s.span.end; });
    const Steps seconds = search(need_.count, need_.days - first_days, {earliest.span.end, latest.span.end},
                                 BlockGoal::cheapest_of_each_day);
    for (const PlanStep& first : firsts) {
      for (const PlanStep& second : seconds) {
        if (second.zone != first.zone || second.span.start != first.span.end) continue;
        Plan plan{.strategy = Plan::Strategy::consecutive_blocks,
                  .steps = {first, second},
                  .span = {first.span.start, second.span.end},
                  .lost = 2 * context_.drain(),
                  .risks = {"instances are terminated between the blocks, so the work must checkpoint",
                            "the second block may be gone, or dearer, once the first is paid for"}};
        if (!is_beaten(plan)) add(std::move(plan));
      }
    }
  }

  RegionPlans& region_;
  const PlanContext& context_;
  const Need& need_;
  client::SearchEffort effort_;
  bool last_resort_;
};

// Says whether there may be such a quota.
bool weigh_gpu_quota(const PlanContext& context, Plan& plan) {
  const auto quota = context.provider().gpu_quota(context.hardware, plan.span);
  if (!quota) plan.risks.push_back("the quota could not be checked: " + quota.error().message);
  if (quota && *quota && plan.obstacle.empty())
    plan.obstacle = (*quota)->shortfall(context.need.count).value_or("");
  return !quota || *quota;
}

}  // namespace

std::string why_never_sold(const PlanContext& context) {
  const std::string& type = context.hardware.instance_type;
  if (context.capabilities().operator_sets_catalog) return "";
  if (std::string advice = client::ultraserver_advice(type); !advice.empty()) return advice;
  if (context.may_be_sold_as("on-demand")) return "";
  if (!context.may_be_sold_as("capacity-block"))
    return fmt::format("AWS sells {} neither on demand nor in blocks", type);
  const bool too_large = context.need.count > client::kLargestBlock;
  const bool too_long = !client::block_hours_for(context.need.days * 24);
  const bool can_split =
      !(too_large && too_long) && context.need.count <= kMostPieces * client::kLargestBlock;
  if ((!too_large && !too_long) || (can_split && context.need.allow_split)) return "";
  return fmt::format("AWS sells {} only in blocks, of at most {} instances and {} days{}", type,
                     client::kLargestBlock, client::kLongestBlockDays,
                     can_split ? " (--allow-split buys several)" : "");
}

void add_whole_blocks(RegionPlans& region, const client::SearchEffort& effort) {
  std::vector<Piece> pieces;
  std::vector<client::BlockWanted> wanted;
  for (const PlanContext& context : region.types) {
    const Piece piece{context, context.need.count, context.need.days, allowed_starts(context.need)};
    if (!piece.hours()) continue;
    pieces.push_back(piece);
    wanted.push_back(piece.wanted());
  }
  const PlanContext& any = region.types.front();
  const std::vector<client::BlockFindings> findings =
      scan_region(any.provider(), any.region, wanted, goal_of(any.need), effort, any.now());
  for (std::size_t i = 0; i < pieces.size(); ++i) {
    if (note_ending(region, any, wanted[i], findings[i].failure))
      region.coverage.push_back(findings[i].coverage);
    for (const BlockOffering& offering : findings[i].offerings) {
      if (pieces[i].fits(offering)) region.plans.push_back(pieces[i].plan(offering));
    }
  }
}

void add_split_blocks(RegionPlans& region, const client::SearchEffort& effort, bool last_resort) {
  for (const PlanContext& context : region.types)
    SplitFinder(region, context, effort, last_resort).add_plans();
}

void weigh_block_quotas(RegionPlans& region) {
  for (const PlanContext& context : region.types) {
    std::optional<std::string> risk;
    bool may_have_quota = true;
    for (Plan& plan : region.plans) {
      if (!is_of_blocks(plan, context)) continue;
      if (!risk) risk = context.provider().block_quota_risk(context.region, context.hardware.instance_type);
      if (!risk->empty()) plan.risks.push_back(*risk);
      may_have_quota = may_have_quota && weigh_gpu_quota(context, plan);
    }
  }
}

}  // namespace berth::buyer
