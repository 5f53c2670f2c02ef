#include "ledger/billing/lots.h"

#include <algorithm>

#include "base/core/invariant.h"
#include "ledger/billing/billing.h"

namespace berth::ledger {
namespace {

int first_with_room(const std::vector<Lot>& lots) {
  const auto found = std::ranges::find_if(lots, [](const Lot& lot) { return lot.used < lot.count; });
  invariant(found != lots.end(), "a reservation's prices cover all its slots");
  return static_cast<int>(found - lots.begin());
}

// Whatever no longer fits its lot moves to one that has room. Gives the lots, with what each then holds.
template <typename Member>
std::vector<Lot> refill(Transaction& tx, std::vector<Lot> lots, const BySerial<Member>& members) {
  for (Lot& lot : lots) lot.used = 0;
  std::vector<const Member*> moving;
  for (const auto& [serial, member] : members) {
    if (member->lot < std::ssize(lots) && lots[member->lot].used < lots[member->lot].count) {
      ++lots[member->lot].used;
    } else {
      moving.push_back(member);
    }
  }
  for (const Member* member : moving) {
    const int index = first_with_room(lots);
    ++lots[index].used;
    tx.edit(*member, [&](Member& draft) {
      draft.lot = index;
      draft.rate = lots[index].rate;
    });
  }
  return lots;
}

}  // namespace

std::vector<Lot> lots_of(const Reservation& reservation) {
  const bool pods = reservation.form() == Form::pods;
  std::vector<Lot> lots{{reservation.count, pods ? 0 : reservation.used(), reservation.rate,
                         pods ? reservation.pods().idle_rate : reservation.rate}};
  for (const Lot& lot : reservation.hourly().added) {
    lots.front().count -= lot.count;
    lots.front().used -= lot.used;
    lots.push_back(lot);
  }
  return lots;
}

void add_lot(Reservation& draft, const Lot& lot) {
  const Lot last = lots_of(draft).back();
  draft.count += lot.count;
  if (last.rate != lot.rate || last.idle_rate != lot.idle_rate) {
    draft.edit_hourly().added.push_back(lot);
  } else if (!draft.hourly().added.empty()) {
    draft.edit_hourly().added.back().count += lot.count;
  }
}

void take_from_lot(Reservation& draft, Instance& instance) {
  const std::vector<Lot> lots = lots_of(draft);
  instance.lot = first_with_room(lots);
  instance.rate = draft.prepaid() ? Money{} : lots[instance.lot].rate;
  if (instance.lot > 0) ++draft.edit_hourly().added[instance.lot - 1].used;
}

void return_to_lot(Reservation& draft, const Instance& instance) {
  if (instance.lot > 0) --draft.edit_hourly().added.at(instance.lot - 1).used;
}

void drop_from_lots(Transaction& tx, const Reservation& reservation, int count) {
  if (reservation.hourly().added.empty()) return;
  tx.edit(reservation, [&](Reservation& edited) {
    std::vector<Lot>& added = edited.edit_hourly().added;
    for (; !added.empty() && added.back().count <= count; added.pop_back()) count -= added.back().count;
    if (!added.empty()) added.back().count -= count;
  });
  if (reservation.form() == Form::pods) {
    refill(tx, lots_of(reservation), tx.state().slots_of(reservation.id));
    return;
  }
  const std::vector<Lot> lots = refill(tx, lots_of(reservation), tx.state().instances_in(reservation.id));
  tx.edit(reservation,
          [&](Reservation& edited) { edited.edit_hourly().added.assign(lots.begin() + 1, lots.end()); });
}

}  // namespace berth::ledger
