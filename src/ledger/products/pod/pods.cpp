// Pod reservations.

#include "ledger/products/pod/pods.h"

#include <algorithm>
#include <tuple>

#include "base/core/text.h"
#include "ledger/billing/lots.h"
#include "ledger/billing/pricing.h"
#include "ledger/compute/hosts.h"
#include "ledger/compute/tenure.h"
#include "ledger/engine/checks.h"
#include "ledger/engine/lifecycle.h"
#include "ledger/products/pod/pod_slots.h"
#include "ledger/queries.h"

namespace berth::ledger {
namespace {

Decision<std::set<std::string>> granted_namespaces(const Cluster& cluster, const ReservePods& command) {
  std::set<std::string> granted;
  for (const auto& [name_space, account] : cluster.grants) {
    if (account == command.caller.account) granted.insert(name_space);
  }
  for (const std::string& name_space : command.namespaces) {
    if (granted.contains(name_space)) continue;
    return refuse(Code::unauthorized,
                  "The namespace {} of {} has not been granted to you. The operator can grant it.",
                  quote(name_space), cluster.id);
  }
  if (granted.empty()) {
    return refuse(Code::unauthorized,
                  "No namespace of {} has been granted to you. The operator can grant one.", cluster.id);
  }
  return command.namespaces.empty() ? granted : command.namespaces;
}

Decision<> place_all(Transaction& tx, const Reservation& reservation) {
  BERTH_TRY(check_quota(tx, reservation.account, Quota::pod_gpus));
  const int missing = place_pod_slots(tx, reservation);
  if (missing == 0) return {};
  const PodTerms& terms = reservation.pods();
  return refuse(Code::insufficient_capacity,
                "There is not enough {} capacity in, or joinable to, {} for {}: {} would fit.",
                terms.shape.accelerator, terms.cluster, count_of(reservation.count, "pod"),
                reservation.count - missing);
}

// Slots with no host go first, then idle ones from the emptiest hosts, and only then the newest pods.
void shrink(Transaction& tx, const Reservation& reservation, int count) {
  const State& state = tx.state();
  std::vector<const PodSlot*> slots = snapshot(state.slots_of(reservation.id));
  const auto rank = [&](const PodSlot* it) {
    const BySerial<PodSlot>& neighbours = state.slots_on(it->host);
    const auto busy = std::count_if(neighbours.begin(), neighbours.end(), [&](const auto& entry) {
      return entry.second->claimed() || entry.second->reservation_id != reservation.id;
    });
    return std::tuple{it->claimed(),     !it->is_homeless(),         busy,
                      neighbours.size(), std::string_view(it->host), ~it->serial};
  };
  std::sort(slots.begin(), slots.end(), [&](auto* a, auto* b) { return rank(a) < rank(b); });
  const int fewer = reservation.count - count;
  slots.resize(fewer);
  tx.edit(reservation, [&](Reservation& edited) { edited.count = count; });
  displace_pods(tx, std::move(slots));
  drop_from_lots(tx, reservation, fewer);
}

// If such pods are no longer sold there is no price, and placing them will fail.
void grow(Transaction& tx, const Reservation& reservation, int more) {
  const PodRates today =
      pod_rates(tx.state(), reservation.account, reservation.pods().shape, reservation.region)
          .value_or(PodRates{});
  tx.edit(reservation, [&](Reservation& edited) { add_lot(edited, {more, 0, today.used, today.idle}); });
  add_pod_slots(tx, reservation, more);
}

// An idle slot whose host cannot be held that long looks for another.
Decision<> set_end(Transaction& tx, const Reservation& reservation, Time end) {
  const Timetable timetable = timetable_for_new_end(tx.policy(), reservation, end);
  const bool later = end > reservation.span.end;
  move_end(tx, reservation, end, timetable);
  for (const PodSlot* slot : snapshot(tx.state().slots_of(reservation.id))) {
    const auto* host = tx.state().find<Instance>(slot->host);
    const bool stays = !slot->is_homeless() &&
                       (!later || (host != nullptr && may_stay(tx, *slot, *host, timetable.held_until)));
    if (!stays && slot->claimed()) {
      return refuse(Code::insufficient_capacity, "The node of pod {}/{} is sold for some of that time.",
                    slot->pod.name_space, slot->pod.name);
    }
    tx.edit(*slot, [&](PodSlot& edited) {
      edited.timetable = timetable;
      if (!stays) edited.lose_place();
    });
    if (stays && host != nullptr) fit_instance(tx, *host);
  }
  return {};
}

}  // namespace

Decision<std::string> decide(Transaction& tx, const ReservePods& command) {
  const State& state = tx.state();
  BERTH_TRY(check_count("The pod count", command.count, kMaxPodCount));
  BERTH_TRY(check_pod_shape(command.shape));
  BERTH_TRY(check_tags(command.tags));
  const Span span = BERTH_TRY(reservation_span(state, command.start, command.end));
  BERTH_TRY(check_booking_length(state.policy(), span));
  BERTH_TRY(check_may_buy(state, command.caller.account, Form::pods));
  const Cluster& cluster = *BERTH_TRY(usable_cluster(state, command.caller.account, command.cluster));
  BERTH_TRY(check_scheduler(cluster, Scheduler::kubernetes));
  if (!pod_rates(state, command.caller.account, command.shape) || command.shape.accelerator.empty()) {
    return refuse(Code::unsupported, "No island sells pods with {} of the model {}.",
                  count_of(command.shape.gpus, "GPU"), quote(command.shape.accelerator));
  }

  const PodTerms terms{cluster.id, BERTH_TRY(granted_namespaces(cluster, command)), command.shape};
  Reservation draft = draft_reservation(tx, command.caller, terms, span, command.count);
  draft.region = region_for_pods(state, cluster.id, command.caller, command.shape.accelerator);
  for (const auto& [key, pool] : state.pools()) {
    if (!has_model(pool, command.shape.accelerator) || !pool.sells(Form::pods)) continue;
    draft.pods().shape.accelerator = pool.type->accelerator.model;
  }
  const PodRates rates = pod_rates(state, command.caller.account, command.shape, draft.region).value();
  draft.rate = rates.used;
  draft.pods().idle_rate = rates.idle;
  draft.tags = command.tags;
  const Reservation& reservation = tx.put(std::move(draft));
  add_pod_slots(tx, reservation, command.count);
  BERTH_TRY(place_all(tx, reservation));
  update(tx, reservation);
  return reservation.id;
}

Decision<> modify_pods(Transaction& tx, const Reservation& reservation, const ModifyReservation& command) {
  if (command.open) return refuse(Code::invalid_combination, "A pod reservation has no match criteria.");
  const int count = command.count.value_or(reservation.count);
  const Time end = command.end.value_or(reservation.span.end);
  BERTH_TRY(check_count("The pod count", count, kMaxPodCount));
  const bool asks_for_more = count > reservation.count || end > reservation.span.end;
  if (asks_for_more) BERTH_TRY(check_may_buy(tx.state(), reservation.account, Form::pods));

  if (count < reservation.count) shrink(tx, reservation, count);
  if (end != reservation.span.end) BERTH_TRY(set_end(tx, reservation, end));
  if (count > reservation.count) grow(tx, reservation, count - reservation.count);
  return asks_for_more ? place_all(tx, reservation) : Decision<>{};
}

}  // namespace berth::ledger
