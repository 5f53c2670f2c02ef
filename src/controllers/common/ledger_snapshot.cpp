#include "controllers/common/ledger_snapshot.h"

#include "base/core/text.h"

namespace berth::controllers {
namespace {

template <typename Resource>
Result<Resource> decode_reply(const json::Value& reply) {
  Resource resource;
  json::Mismatch mismatch;
  if (read_json(reply, resource, mismatch)) return resource;
  const std::string& path = mismatch.path;
  const std::size_t dot = path.rfind('.');
  if (dot == std::string::npos) return fail("the server's reply {}", mismatch.problem);
  return fail("in the server's reply, {} has no proper `{}`",
              dot == 0 ? "the top level" : path.substr(1, dot - 1), path.substr(dot + 1));
}

// Notice of an interruption has no warning time of its own: it is the warning.
Deadline to_deadline(std::optional<Time> warn_at, std::optional<Time> terminate_at) {
  if (!terminate_at) return {};
  return {warn_at && *warn_at <= *terminate_at ? *warn_at : Time{}, *terminate_at};
}

NodeUse to_use(api::HolderRole role) {
  if (role == api::HolderRole::cluster_node) return NodeUse::whole_node;
  return role == api::HolderRole::pod_host ? NodeUse::slots : NodeUse::machine;
}

MemberNode to_member(const api::ClusterNode& node) {
  MemberNode member{.failed = node.health != api::Health::healthy,
                    .failed_by_cluster = node.failed_by_cluster,
                    .maintenance = node.maintenance,
                    .drain_order = node.drain_order,
                    .room = {node.pod_millicpus.value_or(0), node.pod_memory_mib.value_or(0)},
                    .known_since = node.known_since.value_or(kForever)};
  if (!node.holder) return member;
  const api::Holder& holder = *node.holder;
  member.use = to_use(holder.role);
  member.arriving = holder.state == api::InstanceState::pending;
  member.running = holder.state == api::InstanceState::running;
  member.reservation = holder.reservation_id.value_or("");
  member.namespaces = {holder.namespaces.begin(), holder.namespaces.end()};
  member.deadline = to_deadline(holder.warn_at, holder.terminate_at);
  member.lease = holder.lease;
  return member;
}

PodSlot to_slot(const api::Slot& slot) {
  const api::Pod pod = slot.pod.value_or(api::Pod());
  return {.id = slot.id,
          .account = slot.account_id,
          .reservation = slot.reservation_id.value_or(""),
          .node = slot.node.value_or(""),
          .ready = slot.ready,
          .pod_uid = pod.uid,
          .pod_namespace = pod.namespace_,
          .pod_name = pod.name,
          .deadline = to_deadline(slot.warn_at, slot.evict_at),
          .size = {slot.shape.millicpus, slot.shape.memory_mib},
          .interruptible = slot.interruptible};
}

Reservation to_reservation(const api::ClusterReservation& from, const std::vector<FleetIsland>& islands) {
  Reservation reservation{.id = from.id,
                          .of_pods = from.form == api::Form::pods,
                          .active = from.state == api::State::active,
                          .model = from.shape ? from.shape->accelerator : "",
                          .pod_gpus = from.shape ? from.shape->gpus : 0,
                          .namespaces = {from.namespaces.begin(), from.namespaces.end()},
                          .start = from.start,
                          .waiting_for = from.waiting_for.value_or(""),
                          .warn_at = from.warn_at.value_or(kForever),
                          .terminate_at = from.terminate_at.value_or(kForever),
                          .nodes = {from.nodes.begin(), from.nodes.end()}};
  for (const FleetIsland& island : islands) {
    if (island.instance_type == from.instance_type) reservation.model = island.model;
  }
  return reservation;
}

}  // namespace

const FleetIsland* LedgerSnapshot::island_of(std::string_view node) const {
  const auto found = island_index.find(node);
  return found == island_index.end() ? nullptr : &islands[found->second];
}

const std::string& LedgerSnapshot::account_of(const std::string& name_space) const {
  const auto grant = grants.find(name_space);
  return grant == grants.end() ? account : grant->second;
}

Result<PodSlot> read_slot(const json::Value& reply) {
  return to_slot(BERTH_TRY(decode_reply<api::Slot>(reply)));
}

Result<LedgerSnapshot> read_ledger_snapshot(const json::Value& reply) {
  const api::ClusterState state = BERTH_TRY(decode_reply<api::ClusterState>(reply));
  LedgerSnapshot ledger{.time = state.time,
                        .account = state.account_id,
                        .grants = state.grants,
                        .scheduler = state.scheduler,
                        .turnaround = Duration(state.turnaround_seconds)};
  for (const api::ClusterIsland& island : state.islands) {
    for (const std::string& node : island.nodes) ledger.island_index[node] = ledger.islands.size();
    ledger.islands.push_back({island.name, island.instance_type, island.accelerator, island.gpus});
  }
  if (ledger.island_index.empty()) return fail("in the server's reply, the fleet has no nodes");
  for (const api::ClusterNode& node : state.nodes) {
    ledger.members[node.name] = to_member(node);
    if (ledger.island_of(node.name) == nullptr)
      return fail("in the server's reply, {} is in no island", quote(node.name));
  }
  for (const api::Slot& slot : state.slots) ledger.slots[slot.id] = to_slot(slot);
  for (const api::ClusterReservation& reservation : state.reservations) {
    ledger.reservations.push_back(to_reservation(reservation, ledger.islands));
  }
  return ledger;
}

}  // namespace berth::controllers
