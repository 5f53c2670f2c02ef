#include "server/api/cluster_state.h"

#include "ledger/queries.h"
#include "server/api/lookup.h"
#include "server/api/views.h"

namespace berth::server::api {
namespace {

using ledger::Cluster;
using ledger::Instance;
using ledger::Reservation;
using ledger::State;

Json namespaces_of(const Cluster& cluster, const std::string& account) {
  Json::Array names;
  for (const auto& [name, grantee] : cluster.grants) {
    if (grantee == account) names.emplace_back(name);
  }
  return names;
}

// Whose machine a node is, or who has it in another cluster, is none of this cluster's business.
Json view_holder(const State& state, const Cluster& cluster, const Instance& instance) {
  const bool ours = instance.cluster == cluster.id;
  const bool reserved = ours && instance.role == ledger::Role::cluster_node;
  const Reservation* reservation = reserved ? state.find<Reservation>(instance.reservation_id) : nullptr;
  return Json::object(
      {{"instance_id", instance.id},
       {"role", view(ours ? instance.role : ledger::Role::machine)},
       {"state", view(instance.state)},
       {"reservation_id", reserved ? or_null(instance.reservation_id) : Json()},
       {"account_id", reserved ? or_null(instance.account) : Json()},
       {"form", reservation != nullptr ? view(reservation->form) : Json()},
       {"namespaces", reserved ? namespaces_of(cluster, instance.account) : Json::Array()},
       {"warn_at", view(instance.timetable.warn_at)},
       {"terminate_at", view(std::min(instance.terminate_at, instance.timetable.terminate_at))}});
}

Json view_node(Work& work, const Cluster& cluster, const ledger::Node& node) {
  const State& state = work.state();
  const ledger::IslandState& island = *state.island_of_node(node.id);
  const InstanceType& type = *island.pool->type;
  const Instance* holder = state.find<Instance>(node.occupant);
  const ledger::Order* drain = drain_order(node, cluster.id);
  return Json::object({{"name", node.id},
                       {"island", island.name()},
                       {"instance_type", type.name},
                       {"accelerator", type.accelerator.model},
                       {"gpus", type.accelerator.count},
                       {"health", view(node.health)},
                       {"failed_by_cluster", failed_by(work, node, cluster.id)},
                       {"maintenance", state.find<ledger::Maintenance>(node.occupant) != nullptr},
                       {"drain_order", drain != nullptr ? Json(drain->id) : Json()},
                       {"holder", holder != nullptr ? view_holder(state, cluster, *holder) : Json()},
                       {"pod_millicpus", node.cluster == cluster.id ? node.pod_millicpus : 0},
                       {"pod_memory_mib", node.cluster == cluster.id ? node.pod_memory_mib : 0}});
}

Json view_island(const ledger::IslandState& island) {
  const InstanceType& type = *island.pool->type;
  return Json::object({{"name", island.name()},
                       {"instance_type", type.name},
                       {"region", island.spec->region},
                       {"zone", island.spec->zone},
                       {"accelerator", type.accelerator.model},
                       {"gpus", type.accelerator.count},
                       {"nodes", island.spec->nodes}});
}

Json view_promise(const State& state, const Cluster& cluster, const Reservation& reservation) {
  const bool pods = reservation.form == Form::pods;
  const bool active = reservation.state == ledger::ReservationState::active;
  Json json = Json::object(
      {{"id", reservation.id},
       {"account_id", reservation.account},
       {"instance_type", reservation.instance_type},
       {"form", view(reservation.form)},
       {"state", view(reservation.state)},
       {"count", reservation.count},
       {"delivered", active ? reservation.count - reservation.short_by() : 0},
       {"waiting_for", Json()},
       {"namespaces", pods ? view(reservation.pods.namespaces) : namespaces_of(cluster, reservation.account)},
       {"shape", pods ? view(reservation.pods.shape) : Json()},
       {"start", view(reservation.span.start)},
       {"end", view(reservation.span.end)},
       {"warn_at", view(reservation.timetable.warn_at)},
       {"terminate_at", view(reservation.timetable.terminate_at)}});
  for (const ledger::Association& association : reservation.associations) {
    if (association.cluster != cluster.id) continue;
    json.set("count", association.count)
        .set("delivered", association.delivered)
        .set("waiting_for", or_null(association_waits_for(state, reservation, association)));
  }
  return json;
}

}  // namespace

bool failed_by(Work& work, const ledger::Node& node, const std::string& cluster) {
  return node.health == ledger::Health::failed && work.document(kFailedByCluster, node.id) == cluster;
}

void forget_who_failed(Work& work, const std::string& node) {
  if (work.document(kFailedByCluster, node)) work.erase_document(kFailedByCluster, node);
}

const ledger::Order* drain_order(const ledger::Node& node, const std::string& cluster) {
  if (node.orders.empty() || node.health == ledger::Health::failed) return nullptr;
  const ledger::Order& order = node.orders.front();
  return order.action == ledger::OrderAction::drain && order.cluster == cluster ? &order : nullptr;
}

std::set<std::string> nodes_of(const State& state, const std::string& cluster) {
  std::set<std::string> nodes = state.cluster_state(cluster).nodes;
  for (const auto& [serial, instance] : state.cluster_state(cluster).instances) {
    if (!instance->node.empty()) nodes.insert(instance->node);
  }
  for (const std::string& name : state.nodes_with_orders()) {
    if (drain_order(state.get<ledger::Node>(name), cluster) != nullptr) nodes.insert(name);
  }
  return nodes;
}

Json view_slot(const State& state, const ledger::Slot& slot) {
  const Instance* host = state.find<Instance>(slot.host);
  const bool ready = host != nullptr && host->state == ledger::InstanceState::running &&
                     state.cluster_state(slot.cluster).nodes.contains(host->node);
  const Time host_ends = host != nullptr ? host->terminate_at : kForever;
  const Json pod =
      Json::object({{"uid", slot.pod.uid}, {"namespace", slot.pod.name_space}, {"name", slot.pod.name}});
  return Json::object(
      {{"id", slot.id},
       {"account_id", slot.account},
       {"reservation_id", or_null(slot.reservation_id)},
       {"node", host != nullptr ? or_null(host->node) : Json()},
       {"ready", ready},
       {"shape", view(slot.shape)},
       {"interruptible", slot.interruptible},
       {"pod", slot.claimed() ? pod : Json()},
       {"warn_at", view(slot.timetable.warn_at)},
       {"evict_at", view(std::min({slot.evict_at, slot.timetable.terminate_at, host_ends}))}});
}

Json view_cluster_state(Work& work, const Cluster& cluster) {
  const State& state = work.state();
  Json::Array islands;
  for (const ledger::IslandState& island : state.islands()) islands.push_back(view_island(island));
  Json::Array nodes;
  for (const std::string& name : nodes_of(state, cluster.id))
    nodes.push_back(view_node(work, cluster, state.node(name)));
  Json::Array slots;
  for (const auto& [serial, slot] : oldest_first<ledger::Slot>(state)) {
    if (slot->cluster == cluster.id) slots.push_back(view_slot(state, *slot));
  }
  Json::Array reservations;
  for (const auto& [serial, reservation] : state.cluster_state(cluster.id).reservations) {
    reservations.push_back(view_promise(state, cluster, *reservation));
  }
  Json json = Json::object({{"cluster", cluster.id},
                            {"time", view(state.now())},
                            {"account_id", cluster.account},
                            {"grants", view(cluster.grants)}});
  json.set("islands", std::move(islands))
      .set("nodes", std::move(nodes))
      .set("slots", std::move(slots))
      .set("reservations", std::move(reservations));
  return json;
}

}  // namespace berth::server::api
