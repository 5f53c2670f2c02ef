#include "ledger/queries.h"

#include "base/core/invariant.h"
#include "base/core/text.h"
#include "ledger/billing/pricing.h"
#include "ledger/engine/checks.h"
#include "ledger/placement/holding.h"
#include "ledger/products/block/block_clock.h"

namespace berth::ledger {

TimeZone zone_of(const Policy& policy) {
  const Result<TimeZone> zone = TimeZone::named(policy.time_zone);
  invariant(zone.has_value(), "the fleet's time zone is in this machine's database");
  return *zone;
}

DayAvailability availability(const State& state, const AccountId& account, const Pool& pool, Time start) {
  const Span day{start, BlockClock(state).end_of_day(start)};
  const int per_node = pool.whole != nullptr ? pool.whole->gpus() / pool.gpus() : 1;
  DayAvailability entry{day};
  for (const IslandState* island : pool.islands) {
    entry.sellable += island->sellable() * per_node;
    entry.unsold += room_on(state, pool, *island, day);
  }
  entry.largest_block = room_in(state, pool, Form::blocks, day);
  entry.largest_block = std::min(entry.largest_block, state.policy().max_block_size);
  entry.block_rate = block_rate(state, account, pool, day);
  return entry;
}

std::optional<int> quota_limit(const State& state, const Account& account, Quota quota) {
  if (const auto own = account.quotas.find(quota); own != account.quotas.end()) return own->second;
  if (quota == Quota::block_instances) return state.policy().account_block_limit;
  return std::nullopt;
}

Decision<const Reservation*> visible_reservation(const State& state, const Caller& caller,
                                                 const ReservationId& id) {
  const auto* found = state.find<Reservation>(id);
  if (found != nullptr && reaches(caller, found->region) &&
      (found->account == caller.account || found->shared_with().contains(caller.account))) {
    return found;
  }
  return refuse(Code::reservation_not_found, "The reservation {} does not exist.", quote(id));
}

Decision<const Instance*> own_instance(const State& state, const Caller& caller, const InstanceId& id) {
  const auto* found = state.find<Instance>(id);
  if (found != nullptr && found->role() == Role::machine && found->account == caller.account &&
      reaches(caller, found->region)) {
    return found;
  }
  return refuse(Code::instance_not_found, "The instance ID {} does not exist.", quote(id));
}

std::string arn_of(const Reservation& reservation) {
  if (!reservation.known_to_ec2()) return reservation.id;
  return fmt::format("arn:aws:ec2:{}:{}:capacity-reservation/{}", reservation.region, reservation.account,
                     reservation.id);
}

std::string arn_of(const Instance& instance) {
  return fmt::format("arn:aws:ec2:{}:{}:instance/{}", instance.region, instance.account, instance.id);
}

}  // namespace berth::ledger
