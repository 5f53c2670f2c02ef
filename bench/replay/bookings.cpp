#include "bookings.h"

#include "base/core/invariant.h"

namespace berth::replay {

Fleet fleet_of(const std::vector<int>& island_sizes) {
  Fleet fleet{.instance_types = {{kType, *find_builtin_instance_type(kType)}},
              .prices = {{kType, {50'000'000}}}};
  for (const int size : island_sizes) {
    Island island{fmt::format("i{}", fleet.islands.size()), "us-east-1", "us-east-1a", kType};
    for (int node = 0; node < size; ++node) island.nodes.push_back(fmt::format("{}-{}", island.name, node));
    fleet.islands.push_back(std::move(island));
  }
  fleet.policy.account_block_limit = 1'000'000;
  return fleet;
}

Fleet hourly_fleet_of(const std::vector<int>& island_sizes) {
  Fleet fleet = fleet_of(island_sizes);
  for (Island& island : fleet.islands) island.sizes = {1, 2, 3, 4, 5, 6, 7};
  add_sizes(fleet);
  fleet.policy.block_step = kHour;
  fleet.policy.booking_horizon = 64 * kDay;
  fleet.policy.max_block_size = ledger::kMaxInstanceCount;
  return fleet;
}

Time start_of_hour(int hour) {
  return Shop::start_of(7) + 30 * kMinute + hour * kHour;
}

std::string type_for(int gpus) {
  return gpus < kNodeGpus ? size_name(kType, gpus) : kType;
}

int count_for(int gpus) {
  return (gpus + kNodeGpus - 1) / kNodeGpus;
}

Shop::Shop(const std::vector<int>& island_sizes) : Shop(fleet_of(island_sizes)) {}

Shop::Shop(Fleet fleet) : ledger(std::move(fleet), {.now = start_of(0) - kHour}) {
  caller.account = ledger.execute(ledger::CreateAccount{"customer"}).value();
}

Time Shop::start_of(int day) {
  static const Time first = parse_time("2027-01-04T11:30:00Z").value();
  return first + day * kDay;
}

ledger::BlockSearch Shop::search_for(const Wish& wish) const {
  return {caller,
          kType,
          "",
          wish.nodes,
          wish.days * kDay,
          start_of(wish.first_day),
          start_of(wish.first_day + wish.days)};
}

bool Shop::book(const Wish& wish) {
  const auto offerings = ledger::find_block_offerings(ledger.state(), search_for(wish)).value();
  if (offerings.empty()) return false;
  invariant(ledger.execute(ledger::PurchaseBlock{caller, offerings.front()}).has_value(),
            "a purchase disagreed with its search");
  ledger.take_changes();
  return true;
}

}  // namespace berth::replay
