// Gives a cluster's pods their slots, and takes them back.

#include <algorithm>
#include <tuple>

#include "base/core/text.h"
#include "ledger/budgets/check.h"
#include "ledger/compute/hosts.h"
#include "ledger/engine/checks.h"
#include "ledger/model/names.h"
#include "ledger/nodes/handover.h"
#include "ledger/products/pod/future_slots.h"
#include "ledger/products/pod/pod_slots.h"

namespace berth::ledger {
namespace {

const AccountId& payer_of(const Cluster& cluster, const PodName& pod) {
  const auto grant = cluster.grants.find(pod.name_space);
  return grant != cluster.grants.end() ? grant->second : cluster.account;
}

// Those that the pod may use, the tightest fit first, and then the first to end.
std::vector<const Reservation*> entitlements(const State& state, const Cluster& cluster,
                                             const ClaimSlot& claim) {
  std::vector<const Reservation*> found;
  for (const auto& [serial, reservation] : state.cluster_state(cluster.id).reservations) {
    if (reservation->form() != Form::pods) continue;
    const PodShape& slot = reservation->pods().shape;
    const PodShape& pod = claim.shape;
    if (reservation->pods().namespaces.contains(claim.pod.name_space) &&
        reservation->account == payer_of(cluster, claim.pod) && pod.gpus == slot.gpus &&
        pod.millicpus <= slot.millicpus && pod.memory_mib <= slot.memory_mib &&
        (pod.accelerator.empty() || to_lower(pod.accelerator) == to_lower(slot.accelerator))) {
      found.push_back(reservation);
    }
  }
  const auto rank = [](const Reservation* it) {
    return std::tuple{it->pods().shape.millicpus, it->pods().shape.memory_mib, it->span.end, it->serial};
  };
  std::sort(found.begin(), found.end(), [&](auto* a, auto* b) { return rank(a) < rank(b); });
  return found;
}

// One whose host is ready, if there is one.
const PodSlot* idle_slot(const State& state, const Reservation& reservation, const ClaimSlot& claim) {
  if (reservation.state != ReservationState::active) return nullptr;
  const PodSlot* waiting = nullptr;
  const BySerial<PodSlot>& slots = claim.running_on.empty()
                                       ? state.idle_slots_of(reservation.id)
                                       : state.slots_on(state.node(claim.running_on).instance());
  for (const auto& [serial, slot] : slots) {
    if (slot->claimed() || slot->reservation_id != reservation.id) continue;
    const auto& host = state.get<Instance>(slot->host);
    if (!host.live() || host.gave_up()) continue;
    if (claim.running_on.empty() && claim.nodes && !claim.nodes->contains(host.node)) continue;
    if (host.state == InstanceState::running) return slot;
    if (waiting == nullptr) waiting = slot;
  }
  return waiting;
}

std::string why_not_reserved(const std::vector<const Reservation*>& reservations) {
  if (reservations.empty()) return "No pod reservation covers this pod's namespace and shape";
  const Reservation& first = *reservations.front();
  if (first.state == ReservationState::scheduled) {
    return fmt::format("{} does not start until {}", first.id, format_time(first.span.start));
  }
  if (first.used() == first.count)
    return fmt::format("All {} of {} are taken", count_of(first.count, "slot"), first.id);
  if (first.short_by() > 0)
    return fmt::format("{} is short of {}", first.id, count_of(first.short_by(), "slot"));
  return fmt::format("The idle slots of {} are on no node that this pod can use", first.id);
}

std::string add_unreserved(Transaction& tx, PodSlot draft, const IslandCount& place, bool interruptible) {
  const Instance& host = instance_for(tx, place, draft.cluster);
  draft.region = host.region;
  draft.shape.accelerator = place.island->pool->type->accelerator.model;
  make_unreserved(tx.state(), draft, *place.island, interruptible);
  put_on(tx.state(), draft, host);
  const PodSlot& slot = tx.put(std::move(draft));
  fit_instance(tx, host);
  return slot.id;
}

// The pod runs already, so the question is only on what terms.
Decision<std::string> adopt(Transaction& tx, PodSlot draft, const NodeName& name) {
  const State& state = tx.state();
  const IslandState& island = *BERTH_TRY(island_of_known_node(state, name));
  Node node = state.node(name);
  const auto* host = state.find<Instance>(node.instance());
  const bool ours = host != nullptr && host->hosts_pods() && host->cluster() == draft.cluster && host->live();
  if (node.health != Health::healthy || (node.occupied() && !ours) ||
      (!node.cluster.empty() && node.cluster != draft.cluster) || (!ours && !node.orders.empty())) {
    return refuse(Code::conflict, "The node {} is out of service, or is held for something else.", name);
  }
  Resources room = pod_capacity(state, island, name);
  if (room.gpus < draft.shape.gpus) {
    return refuse(Code::conflict, "The fleet gives the node {} only {}.", name, count_of(room.gpus, "GPU"));
  }
  if (node.cluster.empty()) {
    node.cluster = draft.cluster;
    tx.put(std::move(node));
    review_future_slots(tx);
  }
  bool crowds_a_promise = false;
  for (const auto& [serial, slot] : state.slots_on(ours ? host->id : InstanceId())) {
    if (!slot->interruptible) room.take(slot->shape);
    crowds_a_promise = !slot->interruptible ? room.fits(draft.shape) == 0 : crowds_a_promise;
  }
  const bool on_demand =
      !crowds_a_promise && !is_earmarked(state, name) && may_run_on_demand(tx, draft, island, host);
  const NodeOffer its_node{&island, name, ours ? host->host_number : 0};
  const IslandCount place{&island, 1, ours ? host->host_number : new_host_number(island), &its_node};
  std::string id = add_unreserved(tx, std::move(draft), place, !on_demand);
  if (!ours)
    tx.edit(tx.get<Instance>(tx.get<PodSlot>(id).host), [](Instance& made) { made.host().adopted = true; });
  return id;
}

Decision<std::string> claim_unreserved(Transaction& tx, PodSlot draft, const ClaimSlot& claim,
                                       const std::string& why) {
  if (!claim.selling) {
    return refuse(Code::insufficient_capacity,
                  "{}, and nothing is sold until the operator corrects or confirms the server's clock.", why);
  }
  if (!may_buy(tx.state(), draft.account, Form::on_demand)) {
    return refuse(Code::unauthorized, "{}, and its account may not use unreserved capacity.", why);
  }
  const Allowance allowed =
      allowance(tx, draft.account, Quota::pod_gpus, claim.shape.gpus, {tx.now(), kForever});
  if (allowed.count < 1) {
    return refuse(Code::quota_exceeded, "{}, and its account's '{}' quota is used up.", why,
                  name_of(allowed.quota));
  }
  for (const bool interruptible : {false, true}) {
    const SliceRequest request = slices_of(tx, {.cluster = claim.cluster,
                                                .shape = claim.shape,
                                                .interruptible = interruptible,
                                                .nodes = claim.nodes ? &*claim.nodes : nullptr});
    const PackingPlan plan = Packer(tx).place_slices(request, Packer::Moving::nothing);
    if (plan.count() == 0) continue;
    std::string id = add_unreserved(tx, std::move(draft), plan.islands.front(), interruptible);
    BERTH_TRY(check_budgets(tx));
    return id;
  }
  return refuse(Code::insufficient_capacity, "{}, and there is no unreserved capacity for it.", why);
}

}  // namespace

Decision<std::string> decide(Transaction& tx, const ClaimSlot& command) {
  const State& state = tx.state();
  const Cluster& cluster = *BERTH_TRY(known_cluster(state, command.cluster));
  BERTH_TRY(check_scheduler(cluster, Scheduler::kubernetes));
  BERTH_TRY(check_pod_shape(command.shape));
  for (const std::string* text : {&command.pod.uid, &command.pod.name_space, &command.pod.name}) {
    BERTH_TRY(
        check_count("The length of a pod's uid, namespace and name", static_cast<int>(text->size()), 253));
  }
  const auto& claims = state.cluster_state(cluster.id).claims;
  if (const auto claimed = claims.find(command.pod.uid); claimed != claims.end()) return claimed->second->id;

  if (command.running_on.empty()) BERTH_TRY(check_not_suspended(state, payer_of(cluster, command.pod)));
  const std::vector<const Reservation*> reservations = entitlements(state, cluster, command);
  for (const Reservation* reservation : reservations) {
    if (const PodSlot* slot = idle_slot(state, *reservation, command)) {
      tx.edit(*slot, [&](PodSlot& edited) { edited.pod = command.pod; });
      return slot->id;
    }
  }
  PodSlot draft{.serial = tx.next_serial(), .account = payer_of(cluster, command.pod), .cluster = cluster.id};
  draft.id = tx.id_for("slot", draft.serial);
  draft.shape = command.shape;
  draft.pod = command.pod;
  if (!command.running_on.empty()) return adopt(tx, std::move(draft), command.running_on);
  return claim_unreserved(tx, std::move(draft), command, why_not_reserved(reservations));
}

Decision<> decide(Transaction& tx, const ReleaseSlot& command) {
  BERTH_TRY(known_cluster(tx.state(), command.cluster));
  const auto& claims = tx.state().cluster_state(command.cluster).claims;
  if (const auto claimed = claims.find(command.pod_uid); claimed != claims.end())
    vacate(tx, *claimed->second);
  return {};
}

}  // namespace berth::ledger
