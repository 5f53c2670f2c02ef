#include "ledger/model/records.h"

#include <algorithm>

namespace berth::ledger {
namespace {

template <typename Item>
int sum(const std::vector<Item>& items, int Item::* field) {
  int total = 0;
  for (const Item& item : items) total += item.*field;
  return total;
}

}  // namespace

int Reservation::used() const {
  return pods.used + sum(shares, &Share::used);
}
int Reservation::short_by() const {
  return pods.short_by + sum(shares, &Share::short_by);
}
int Reservation::at_risk() const {
  return pods.at_risk + sum(shares, &Share::at_risk);
}
int Reservation::associated() const {
  return sum(associations, &Association::count);
}
int Reservation::owed_to_clusters() const {
  return associated() - sum(associations, &Association::delivered);
}

int Reservation::available() const {
  if (state != ReservationState::active || lapsed()) return 0;
  return std::max(0, count - used() - short_by() - owed_to_clusters());
}

}  // namespace berth::ledger
