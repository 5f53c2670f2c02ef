#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "base/core/text.h"
#include "buyer/planner/strategies.h"

// Plans that start from what the account has, and capacity reservations, which may top that up.
namespace berth::buyer {
namespace {

constexpr int kExtensionsTried = 2;

// Which slots a plan may draw on. Each takes in those before it.
enum class Reach : std::uint8_t {
  paid_for,
  billed,     // using them adds their on-demand price, or a holder's rate, to the account's bill
  ruled_out,  // only to show why they will not do
};

// Those of AWS, and of the account's own capacity reservations, are not asked for.
const providers::SoldTerms& terms_of(const PlanContext& context, const Reservation& reservation) {
  static const providers::SoldTerms kNone;
  const auto found = context.sold.find(reservation.id);
  return found != context.sold.end() ? found->second : kNone;
}

int idle_slots(const PlanContext& context, const Reservation& reservation) {
  const Usability usability = context.usability(reservation);
  const bool is_promised = usability.phase == Phase::scheduled || usability.phase == Phase::unpaid;
  const int idle = is_promised ? reservation.size : usability.free;
  return std::min(idle, terms_of(context, reservation).guest_room.value_or(idle));
}

// As far as the need may use it.
Span time_left(const PlanContext& context, const Reservation& reservation) {
  return {std::max(
              {context.now(), reservation.start.value_or(Time()), context.need.start_after.value_or(Time())}),
          reservation.end.value_or(kForever)};
}

int unclaimed_slots(const PlanContext& context, const Reservation& reservation, Span span) {
  return context.claims.unclaimed(reservation, idle_slots(context, reservation), span);
}

std::optional<Money> cost_at(const PlanContext& context, std::optional<Money> hourly, int count) {
  if (!hourly) return std::nullopt;
  return hourly->scaled(std::int64_t{count} * context.need.days * 24, 1);
}

std::optional<Money> cost_of_using(const PlanContext& context, const Reservation& reservation, int count) {
  const Usability usability = context.usability(reservation);
  const Money to_holder = terms_of(context, reservation).guest_rate;
  if (usability.is_paid_for) return cost_at(context, to_holder, count);
  if (const auto terms = context.sold.find(reservation.id); terms != context.sold.end())
    return cost_at(context, terms->second.highest_rate + to_holder, count);
  const bool has_regions_price =
      !usability.has(Caveat::Kind::local_zone) && !usability.has(Caveat::Kind::outpost);
  return has_regions_price ? cost_at(context, context.hourly, count) : std::nullopt;
}

PlanStep use(const PlanContext& context, const Reservation& reservation, int count, Span span) {
  const Usability usability = context.usability(reservation);
  return {.action = PlanStep::Action::use,
          .instance_type = reservation.instance_type,
          .region = reservation.region,
          .zone = reservation.zone,
          .count = count,
          .span = span,
          .cost = cost_of_using(context, reservation, count),
          .reservation_id = reservation.id,
          .awaits_payment = usability.phase == Phase::unpaid,
          .spare = std::max(0, unclaimed_slots(context, reservation, span) - count),
          .shared_by = usability.has(Caveat::Kind::shared) ? reservation.owner_id : "",
          .in_block = reservation.is_block};
}

// What a plan takes on with a reservation.
void add_remarks(const Reservation& reservation, const Usability& usability, Plan& plan) {
  const auto about = [&](std::string_view text) { return fmt::format("{} {}", reservation.id, text); };
  for (const Caveat& caveat : usability.caveats) {
    if (caveat.text == usability.planning_obstacle) {
      plan.obstacle = about(caveat.text) + (caveat.kind == Caveat::Kind::local_zone ? kLocalZoneAdvice : "");
    } else if (caveat.kind != Caveat::Kind::platform && caveat.kind != Caveat::Kind::committed) {
      plan.risks.push_back(about(caveat.text));
    }
  }
  if (!usability.is_paid_for) plan.risks.push_back(about("bills this account on demand for what runs in it"));
  if (usability.phase == Phase::unpaid) plan.risks.push_back(about("is not yet paid for"));
  if (usability.phase == Phase::scheduled && usability.has(Caveat::Kind::committed))
    plan.risks.push_back(about("is future-dated, and AWS may deliver it late"));
}

// A zone's reservations within reach: the plainest first, and then the largest.
std::vector<const Reservation*> candidates_in(const PlanContext& context, const std::string& zone,
                                              Reach reach) {
  std::multimap<std::tuple<Reach, bool, int>, const Reservation*> ranked;
  for (const Reservation& reservation : context.owned) {
    if (reservation.zone != zone) continue;
    const Usability usability = context.usability(reservation);
    const bool is_free = usability.is_paid_for && terms_of(context, reservation).guest_rate == Money();
    Reach needed = is_free ? Reach::paid_for : Reach::billed;
    if (!usability.planning_obstacle.empty()) needed = Reach::ruled_out;
    if (needed > reach) continue;
    ranked.emplace(std::tuple(needed, usability.has(Caveat::Kind::shared), -idle_slots(context, reservation)),
                   &reservation);
  }
  std::vector<const Reservation*> candidates;
  for (const auto& [rank, reservation] : ranked) candidates.push_back(reservation);
  return candidates;
}

// As much of the need as a zone's idle slots meet from `start`.
Plan gather_idle(const PlanContext& context, const std::string& zone, Time start, Reach reach) {
  Plan plan{.strategy = Plan::Strategy::owned,
            .span = {start, start + context.need.length()},
            .starts_now = start == context.now()};
  for (const Reservation* candidate : candidates_in(context, zone, reach)) {
    const Reservation& reservation = *candidate;
    const int unclaimed = unclaimed_slots(context, reservation, plan.span);
    const int count = std::min(reach == Reach::ruled_out ? idle_slots(context, reservation) : unclaimed,
                               context.need.count - plan.instances());
    if (count == 0 || time_left(context, reservation).intersect(plan.span) != plan.span) continue;
    if (count > unclaimed)
      plan.obstacle = fmt::format("{} is held for {}", reservation.id, context.claims.holder(reservation));
    const Usability usability = context.usability(reservation);
    if (usability.terminate_at) plan.lost = std::max(plan.lost, plan.span.end - *usability.terminate_at);
    add_remarks(reservation, usability, plan);
    if (terms_of(context, reservation).guest_rate > Money())
      plan.risks.push_back(reservation.id +
                           " is sublet, at a rate that its holder can change for later launches");
    plan.steps.push_back(use(context, reservation, count, plan.span));
  }
  if (!plan.steps.empty()) plan.risks.emplace_back("others in the account may take the idle slots first");
  if (plan.steps.size() > 1) plan.risks.emplace_back("separate reservations may not share a fabric");
  return plan;
}

// A block with room can be used at once and needs only the rest added. A busy one is added to in full.
Outcome<> add_extension(const PlanContext& context, const Reservation& block, std::vector<Plan>& plans) {
  const Span left = time_left(context, block);
  const bool has_room = !left.empty() && unclaimed_slots(context, block, left) >= context.need.count;
  const Time start = has_room ? left.start : left.end;
  const Duration missing = start + context.need.length() - left.end;
  const auto hours =
      client::block_hours_for(static_cast<int>(std::chrono::ceil<std::chrono::hours>(missing).count()));
  if (missing <= Duration(0) || !hours || !context.need.may_start(start)) return {};

  const auto offerings = context.provider().extension_offerings(context.region, block.id, *hours,
                                                                client::SearchPriority::ordinary);
  if (!offerings && offerings.error().kind == Failure::Kind::refused) return {};  // too early, or too late
  for (const client::BlockOffering& offering : BERTH_TRY(offerings)) {
    // If it starts elsewhere, the block's end was read before somebody extended it.
    if (offering.start != left.end || offering.end < start + context.need.length()) continue;
    if (!context.need.may_end(offering.end)) continue;
    Plan plan{.strategy = Plan::Strategy::extension,
              .span = {start, offering.end},
              .lost = context.drain(),
              .starts_now = start == context.now()};
    if (has_room) plan.steps.push_back(use(context, block, context.need.count, left));
    PlanStep& step = plan.steps.emplace_back(
        step_for(PlanStep::Action::extend, client::counted_as(block.instance_type, offering), *hours));
    step.reservation_id = block.id;
    if (!has_room) plan.risks.push_back(fmt::format("starts only when the work in {} is done", block.id));
    if (block.size > context.need.count) {
      plan.risks.push_back(fmt::format("pays for all {} instances of the block", block.size));
    }
    weigh_caveats(plan, context.need);
    plans.push_back(std::move(plan));
  }
  return {};
}

void add_reserve_step(const PlanContext& context, const std::string& zone,
                      const Outcome<std::optional<providers::Quota>>& quota, Plan& plan) {
  const int count = context.need.count - plan.instances();
  plan.strategy = Plan::Strategy::reservation;
  if (plan.steps.size() == 1) plan.risks.emplace_back("separate reservations may not share a fabric");
  plan.risks.emplace_back("whether any is free shows only on trying");
  plan.steps.push_back({.action = PlanStep::Action::reserve,
                        .instance_type = context.hardware.instance_type,
                        .region = context.region.name,
                        .zone = zone,
                        .count = count,
                        .span = plan.span,
                        .cost = cost_at(context, context.hourly, count)});
  if (!quota) plan.risks.push_back("the quota could not be checked: " + quota.error().message);
  if (quota && *quota) plan.obstacle = (*quota)->shortfall(count).value_or("");
  if (count > client::kLargestReservation)
    plan.obstacle = fmt::format("one reservation holds at most {} instances", client::kLargestReservation);
}

}  // namespace

void add_owned(const PlanContext& context, std::vector<Plan>& plans) {
  std::map<std::string, std::set<Time>> starts_by_zone;
  for (const Reservation& reservation : context.owned) {
    const Time start = time_left(context, reservation).start;
    if (context.need.may_start(start)) starts_by_zone[reservation.zone].insert(start);
  }
  const auto earliest = [&](const std::string& zone, Reach reach) -> std::optional<Plan> {
    for (const Time start : starts_by_zone.at(zone)) {
      Plan plan = gather_idle(context, zone, start, reach);
      if (plan.instances() == context.need.count) return plan;
    }
    return std::nullopt;
  };
  for (const auto& [zone, starts] : starts_by_zone) {
    const std::optional<Plan> paid_for = earliest(zone, Reach::paid_for);
    std::optional<Plan> other = earliest(zone, Reach::billed);
    if (!other) other = earliest(zone, Reach::ruled_out);
    if (paid_for) plans.push_back(*paid_for);
    if (other && (!paid_for || other->span.start < paid_for->span.start)) plans.push_back(*other);
  }
}

Outcome<> add_extensions(const PlanContext& context, std::vector<Plan>& plans) {
  std::vector<Reservation> blocks = context.owned;
  std::erase_if(blocks, [&](const Reservation& r) {
    const Usability usability = context.usability(r);
    return !r.is_block || !r.end || r.size < context.need.count || usability.has(Caveat::Kind::shared) ||
           !usability.planning_obstacle.empty() || usability.phase == Phase::unpaid ||
           context.claims.is_being_extended(r);
  });
  std::ranges::sort(blocks, {}, [](const Reservation& r) { return std::pair(r.size, *r.end); });
  if (std::ssize(blocks) > kExtensionsTried) blocks.resize(kExtensionsTried);
  for (const Reservation& block : blocks) BERTH_TRY(add_extension(context, block, plans));
  return {};
}

Outcome<> add_reservations(const PlanContext& context, std::vector<Plan>& plans) {
  if (!context.need.may_start(context.now()) || !context.may_be_sold_as("on-demand")) return {};
  const auto quota = context.provider().quota(context.region, context.hardware,
                                              {context.now(), context.now() + context.need.length()});

  std::optional<Plan> from_nothing;
  for (const std::string& zone :
       BERTH_TRY(context.provider().zones(context.region, context.hardware.instance_type))) {
    if (!context.need.may_be_in(zone)) continue;
    Plan plan = gather_idle(context, zone, context.now(), Reach::paid_for);
    if (plan.instances() == context.need.count) continue;
    add_reserve_step(context, zone, quota, plan);
    if (plan.steps.size() > 1) {
      plans.push_back(std::move(plan));
    } else if (from_nothing) {
      from_nothing->other_zones.push_back(zone);
    } else {
      from_nothing = std::move(plan);
    }
  }
  if (from_nothing) plans.push_back(*std::move(from_nothing));
  return {};
}

}  // namespace berth::buyer
