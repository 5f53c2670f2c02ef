#include <algorithm>
#include <set>

#include "buyer/ways.h"
#include "core/text.h"

// Plans that start from what the account has, and capacity reservations, which may top that up.
namespace berth::buyer {
namespace {

constexpr int kExtensionsTried = 2;

int idle_slots(const Reservation& reservation) {
  if (reservation.state == "active") return reservation.available;
  return reservation.state == "scheduled" || reservation.state == "payment-pending" ? reservation.size : 0;
}

Span time_left(const Ground& ground, const Reservation& reservation) {
  return {std::max(ground.now, reservation.start.value_or(ground.now)), reservation.end.value_or(kForever)};
}

int unclaimed_slots(const Ground& ground, const Reservation& reservation, Span span) {
  return ground.claims.unclaimed(reservation, idle_slots(reservation), span);
}

Step use(const Ground& ground, const Reservation& reservation, int count, Span span) {
  return {.action = Step::Action::use,
          .instance_type = reservation.instance_type,
          .region = reservation.region,
          .zone = reservation.zone,
          .count = count,
          .span = span,
          .cost = Money(),
          .reservation_id = reservation.id,
          .awaits_payment = reservation.state == "payment-pending",
          .spare = std::max(0, unclaimed_slots(ground, reservation, span) - count)};
}

int instances_in(const Plan& plan) {
  int count = 0;
  for (const Step& step : plan.steps) count += step.count;
  return count;
}

// As much of the need as a zone's idle slots meet from `start`, the largest reservations first.
Plan gather_idle(const Ground& ground, const std::string& zone, Time start, bool even_if_held) {
  std::vector<Reservation> owned = ground.owned;
  std::ranges::stable_sort(owned, std::greater(), idle_slots);
  Plan plan{.way = Plan::Way::owned, .span = {start, start + ground.need.length()}};
  for (const Reservation& reservation : owned) {
    const Span left = time_left(ground, reservation);
    const int unclaimed = unclaimed_slots(ground, reservation, plan.span);
    const int count =
        std::min(even_if_held ? idle_slots(reservation) : unclaimed, ground.need.count - instances_in(plan));
    if (reservation.zone != zone || count == 0 || left.intersect(plan.span) != plan.span) continue;
    if (count > unclaimed)
      plan.obstacle = fmt::format("{} is held for {}", reservation.id, ground.claims.holder(reservation));
    if (reservation.is_block)
      plan.lost = std::max(plan.lost, plan.span.end - (left.end - drain_of(ground.hardware.instance_type)));
    if (reservation.state == "payment-pending") plan.risks.push_back(reservation.id + " is not yet paid for");
    plan.steps.push_back(use(ground, reservation, count, plan.span));
  }
  if (!plan.steps.empty()) plan.risks.emplace_back("others in the account may take the idle slots first");
  if (plan.steps.size() > 1) plan.risks.emplace_back("separate reservations may not share a fabric");
  return plan;
}

// A block with room can be used at once and needs only the rest added. A busy one is added to in full.
Outcome<> add_extension(const Ground& ground, const Reservation& block, std::vector<Plan>& plans) {
  const Span left = time_left(ground, block);
  const bool has_room = unclaimed_slots(ground, block, left) >= ground.need.count;
  const Time start = has_room ? left.start : left.end;
  const Duration missing = start + ground.need.length() - left.end;
  const auto hours =
      client::block_hours_for(static_cast<int>(std::chrono::ceil<std::chrono::hours>(missing).count()));
  if (missing <= Duration(0) || !hours || !ground.need.may_start(start)) return {};

  const auto offerings = ground.region.extension_offerings(block.id, *hours);
  if (!offerings && offerings.error().kind == Failure::Kind::refused) return {};  // too early, or too late
  for (const client::BlockOffering& offering : BERTH_TRY(offerings)) {
    // If it starts elsewhere, the block's end was read before somebody extended it.
    if (offering.start != left.end || offering.end < start + ground.need.length()) continue;
    Plan plan{.way = Plan::Way::extension,
              .span = {start, offering.end},
              .lost = drain_of(ground.hardware.instance_type)};
    if (has_room) plan.steps.push_back(use(ground, block, ground.need.count, left));
    Step& step = plan.steps.emplace_back(step_for(Step::Action::extend, offering, *hours));
    step.reservation_id = block.id;
    if (!has_room) plan.risks.push_back(fmt::format("starts only when the work in {} is done", block.id));
    if (block.size > ground.need.count) {
      plan.risks.push_back(fmt::format("pays for all {} instances of the block", block.size));
    }
    plans.push_back(std::move(plan));
  }
  return {};
}

void add_reserve_step(const Ground& ground, const std::string& zone,
                      const Outcome<std::optional<Quota>>& quota, Plan& plan) {
  const int count = ground.need.count - instances_in(plan);
  plan.way = Plan::Way::reservation;
  if (plan.steps.size() == 1) plan.risks.emplace_back("separate reservations may not share a fabric");
  plan.risks.emplace_back("whether any is free shows only on trying");
  plan.steps.push_back({.action = Step::Action::reserve,
                        .instance_type = ground.hardware.instance_type,
                        .region = ground.region.name(),
                        .zone = zone,
                        .count = count,
                        .span = plan.span});
  if (ground.hourly)
    plan.steps.back().cost = ground.hourly->scaled(std::int64_t{count} * ground.need.days * 24, 1);
  if (!quota) plan.risks.push_back("the quota could not be checked: " + quota.error().message);
  if (quota && *quota) plan.obstacle = (*quota)->shortfall(count).value_or("");
  if (count > kLargestReservation) plan.obstacle = "one reservation holds at most 1000 instances";
}

}  // namespace

void add_owned(const Ground& ground, std::vector<Plan>& plans) {
  std::map<std::string, std::set<Time>> starts_by_zone;
  for (const Reservation& reservation : ground.owned) {
    const Time start = time_left(ground, reservation).start;
    if (ground.need.may_start(start)) starts_by_zone[reservation.zone].insert(start);
  }
  const auto add_earliest = [&](const std::string& zone, bool even_if_held) {
    for (const Time start : starts_by_zone.at(zone)) {
      Plan plan = gather_idle(ground, zone, start, even_if_held);
      if (instances_in(plan) < ground.need.count) continue;
      plans.push_back(std::move(plan));
      return true;
    }
    return false;
  };
  for (const auto& [zone, starts] : starts_by_zone) {
    if (!add_earliest(zone, false)) add_earliest(zone, true);
  }
}

Outcome<> add_extensions(const Ground& ground, std::vector<Plan>& plans) {
  std::vector<Reservation> blocks = ground.owned;
  std::erase_if(blocks, [&](const Reservation& r) {
    return !r.is_block || !r.end || r.owner_id != ground.market.account_id || r.size < ground.need.count ||
           (r.state != "active" && r.state != "scheduled") || ground.claims.is_being_extended(r);
  });
  std::ranges::sort(blocks, {}, [](const Reservation& r) { return std::pair(r.size, *r.end); });
  if (std::ssize(blocks) > kExtensionsTried) blocks.resize(kExtensionsTried);
  for (const Reservation& block : blocks) BERTH_TRY(add_extension(ground, block, plans));
  return {};
}

Outcome<> add_reservations(const Ground& ground, std::vector<Plan>& plans) {
  if (!ground.need.may_start(ground.now)) return {};
  if (!ground.market.on_berth && std::ranges::count(ground.hardware.usage_classes, "on-demand") == 0)
    return {};
  const Outcome<std::optional<Quota>> quota = ground.market.quota(ground.region, ground.hardware);

  std::optional<Plan> from_nothing;
  for (const std::string& zone :
       BERTH_TRY(ground.market.zones(ground.region, ground.hardware.instance_type))) {
    Plan plan = gather_idle(ground, zone, ground.now, false);
    if (instances_in(plan) == ground.need.count) continue;
    add_reserve_step(ground, zone, quota, plan);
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
