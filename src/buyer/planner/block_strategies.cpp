#include <algorithm>

#include "base/core/text.h"
#include "buyer/planner/strategies.h"

// Plans made of new blocks. AWS allows a region eight searches without waiting, so each is chosen: a few
// for one whole block, spread over the dates, and one or two for each way of splitting it.
namespace berth::buyer {
namespace {

using client::SearchPriority;
using Steps = std::vector<PlanStep>;

constexpr int kMostPieces = 4;

class BlockFinder {
 public:
  explicit BlockFinder(const PlanContext& context) : context_(context), need_(context.need) {}

  Outcome<> add_plans(std::vector<Plan>& plans) {
    Outcome<> outcome = find_whole();
    // Once there is a plan, a better one is not worth waiting for.
    const auto is_affordable = [&](const Plan& plan) {
      return plan.obstacle.empty() && (!need_.max_cost || plan.cost() <= need_.max_cost);
    };
    if (std::ranges::any_of(found_, is_affordable)) priority_ = SearchPriority::if_spare;
    if (outcome && need_.allow_split) outcome = find_smaller();
    if (outcome && need_.allow_split) outcome = find_consecutive();
    plans.insert(plans.end(), found_.begin(), found_.end());
    return outcome;
  }

 private:
  // Blocks of at least `days` that start within `starts`. Those found before a failure stay in `steps`.
  Outcome<> search(int count, int days, Span starts, int searches, Steps& steps) const {
    const std::optional<int> hours = client::block_hours_for(days * 24);
    if (!hours || count > context_.capabilities().largest_block.value_or(count)) return {};
    client::BlockQuery query{.regions = {context_.region.name},
                             .search = {.instance_type = context_.hardware.instance_type,
                                        .count = count,
                                        .hours = *hours,
                                        .priority = priority_},
                             .max_searches = searches};
    if (starts.start > context_.now()) query.search.earliest_start = starts.start;
    // EC2 bounds the end, not the start, and a block that starts today runs up to a day longer.
    if (starts.end < kForever) query.search.latest_end = starts.end + *hours * kHour + kDay;

    auto survey = BERTH_TRY(context_.provider().find_block_offerings(query));
    const auto refused = [&] {
      const auto& failure = survey.regions.front().failure;
      return failure && failure->kind == Failure::Kind::refused;
    };
    if (refused() && query.search.latest_end) {  // The account may not book that far ahead.
      query.search.latest_end.reset();
      survey = BERTH_TRY(context_.provider().find_block_offerings(query));
    }
    for (const client::BlockOffering& offering : survey.items) {
      if (offering.count == count && offering.end - offering.start >= days * kDay &&
          offering.start >= starts.start && offering.start <= starts.end) {
        steps.push_back(step_for(PlanStep::Action::buy, offering, *hours));
      }
    }
    const std::optional<Failure>& failure = survey.regions.front().failure;
    if (!failure || failure->kind == Failure::Kind::unsupported) return {};
    if (failure->kind == Failure::Kind::throttled && priority_ == SearchPriority::if_spare) return {};
    // An operator refuses sizes and lengths that it never sells; AWS, dates beyond the account's horizon.
    if (refused() && (context_.capabilities().operator_sets_catalog || query.search.earliest_start))
      return {};
    return *failure;
  }

  void add(Plan plan) {
    weigh_caveats(plan, need_);
    found_.push_back(std::move(plan));
  }

  bool has_plan() const {
    return std::ranges::any_of(found_, [](const Plan& plan) { return plan.obstacle.empty(); });
  }

  Span allowed_starts() const { return {Time(), need_.start_by.value_or(kForever)}; }

  Outcome<> find_whole() {
    const int searches =
        std::max(1, (need_.allow_split ? 4 : 6) / static_cast<int>(need_.instance_types.size()));
    Steps blocks;
    Outcome<> outcome = search(need_.count, need_.days, allowed_starts(), searches, blocks);
    for (const PlanStep& block : blocks) {
      add({.strategy = Plan::Strategy::block,
           .steps = {block},
           .span = block.span,
           .lost = context_.drain()});
    }
    return outcome;
  }

  // Several purchases are worth their risks only if they are cheaper or sooner than each plan so far.
  bool is_beaten(const Plan& plan) const {
    return std::ranges::any_of(found_, [&](const Plan& other) {
      return other.obstacle.empty() && other.cost() && other.cost() <= plan.cost() &&
             other.span.start <= plan.span.start;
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
    Steps larger;
    Steps smaller;
    if (larger_pieces > 0) BERTH_TRY(search(size + 1, need_.days, allowed_starts(), 1, larger));
    if (larger_pieces == 0 || !larger.empty())
      BERTH_TRY(search(size, need_.days, allowed_starts(), 1, smaller));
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

  Outcome<> find_consecutive() {
    const std::optional<int> first_hours = client::block_hours_for((need_.days + 1) / 2 * 24);
    if (!first_hours || *first_hours / 24 >= need_.days) return {};
    const int first_days = *first_hours / 24;
    Steps firsts;
    Steps seconds;
    BERTH_TRY(search(need_.count, first_days, allowed_starts(), 1, firsts));
    if (firsts.empty()) return {};
    const auto [earliest, latest] =
        std::ranges::minmax(firsts, {}, [](const PlanStep& s) { return s.span.end; });
    BERTH_TRY(search(need_.count, need_.days - first_days, {earliest.span.end, latest.span.end}, 1, seconds));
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
    return {};
  }

  const PlanContext& context_;
  const Need& need_;
  SearchPriority priority_ = SearchPriority::ordinary;
  std::vector<Plan> found_;
};

void weigh_gpu_quota(const PlanContext& context, Plan& plan) {
  const auto quota = context.provider().gpu_quota(context.hardware, plan.span);
  if (!quota) plan.risks.push_back("the quota could not be checked: " + quota.error().message);
  if (quota && *quota && plan.obstacle.empty())
    plan.obstacle = (*quota)->shortfall(context.need.count).value_or("");
}

}  // namespace

std::string why_never_sold(const PlanContext& context) {
  const std::string& type = context.hardware.instance_type;
  if (context.capabilities().operator_sets_catalog) return "";
  if (client::is_ultraserver_type(type)) return client::ultraserver_advice(type);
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

Outcome<> add_blocks(const PlanContext& context, std::vector<Plan>& plans) {
  if (!context.may_be_sold_as("capacity-block")) return {};
  std::vector<Plan> found;
  Outcome<> searched = BlockFinder(context).add_plans(found);
  if (found.empty()) return searched;
  const std::string risk =
      context.provider().block_quota_risk(context.region, context.hardware.instance_type);
  for (Plan& plan : found) {
    if (!risk.empty()) plan.risks.push_back(risk);
    weigh_gpu_quota(context, plan);
    plans.push_back(std::move(plan));
  }
  return searched;
}

}  // namespace berth::buyer
