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

// The state is copied into these in one turn of the writer, and put into words afterwards.

struct Holder {
  std::string instance_id;
  ledger::Role role = ledger::Role::machine;
  ledger::InstanceState state{};
  Time warn_at{};
  Time terminate_at{};
  std::string reservation_id;
  std::string account;
  std::optional<Form> form;
};

struct SeenNode {
  std::string name;
  std::size_t island = 0;
  ledger::Health health{};
  bool failed_by_cluster = false;
  bool maintenance = false;
  std::optional<ledger::Serial> drain_order;
  std::optional<Holder> holder;
  std::int64_t pod_millicpus = 0;
  std::int64_t pod_memory_mib = 0;
};

struct SeenIsland {
  Island spec;
  Accelerator accelerator;
};

// What a slot's view needs of its host.
struct Host {
  std::string node;
  bool ready = false;
  Time terminate_at = kForever;
};

struct Promise {
  Reservation reservation;
  std::string waiting_for;
};

struct Seen {
  Cluster cluster;
  Time time{};
  std::vector<SeenIsland> islands;
  std::vector<SeenNode> nodes;
  std::vector<ledger::Slot> slots;
  ledger::Table<Host> hosts;
  std::vector<Promise> promises;
};

// Whose machine a node is, or who has it in another cluster, is none of this cluster's business.
Holder see_holder(const State& state, const Cluster& cluster, const Instance& instance) {
  Holder holder{instance.id, instance.cluster == cluster.id ? instance.role : ledger::Role::machine,
                instance.state, instance.timetable.warn_at,
                std::min(instance.terminate_at, instance.timetable.terminate_at)};
  if (holder.role != ledger::Role::cluster_node) return holder;
  holder.reservation_id = instance.reservation_id;
  holder.account = instance.account;
  if (const auto* reservation = state.find<Reservation>(instance.reservation_id))
    holder.form = reservation->form;
  return holder;
}

SeenNode see_node(Work& work, const Cluster& cluster, const ledger::Node& node) {
  const State& state = work.state();
  SeenNode seen{node.id, static_cast<std::size_t>(state.island_of_node(node.id)->position), node.health,
                failed_by(work, node, cluster.id), state.find<ledger::Maintenance>(node.occupant) != nullptr};
  if (const ledger::Order* drain = drain_order(node, cluster.id)) seen.drain_order = drain->id;
  if (const auto* holder = state.find<Instance>(node.occupant))
    seen.holder = see_holder(state, cluster, *holder);
  if (node.cluster != cluster.id) return seen;
  seen.pod_millicpus = node.pod_millicpus;
  seen.pod_memory_mib = node.pod_memory_mib;
  return seen;
}

Host see_host(const State& state, const ledger::Slot& slot) {
  const Instance* host = state.find<Instance>(slot.host);
  if (host == nullptr) return {};
  return {host->node,
          host->state == ledger::InstanceState::running &&
              state.cluster_state(slot.cluster).nodes.contains(host->node),
          host->terminate_at};
}

ApiResult<Seen> see(Work& work, const std::string& name) {
  const State& state = work.state();
  const auto* cluster = state.find<Cluster>(name);
  if (cluster == nullptr) return not_found("cluster", name);
  Seen seen{*cluster, state.now()};
  for (const ledger::IslandState& island : state.islands())
    seen.islands.push_back({*island.spec, island.pool->type->accelerator});
  const std::set<std::string> nodes = nodes_of(state, name);
  seen.nodes.reserve(nodes.size());
  for (const std::string& node : nodes) seen.nodes.push_back(see_node(work, *cluster, state.node(node)));
  seen.slots.reserve(state.all<ledger::Slot>().size());
  for (const auto& [id, slot] : state.all<ledger::Slot>()) {
    if (slot.cluster != name) continue;
    seen.slots.push_back(slot);
    if (const auto [host, is_new] = seen.hosts.try_emplace(slot.host); is_new)
      host->second = see_host(state, slot);
  }
  for (const auto& [serial, reservation] : state.cluster_state(name).reservations) {
    Promise& promise = seen.promises.emplace_back(Promise{*reservation});
    for (const ledger::Association& association : reservation->associations) {
      if (association.cluster == name)
        promise.waiting_for = association_waits_for(state, *reservation, association);
    }
  }
  return seen;
}

Json namespaces_of(const Cluster& cluster, const std::string& account) {
  Json::Array names;
  for (const auto& [name, grantee] : cluster.grants) {
    if (grantee == account) names.emplace_back(name);
  }
  return names;
}

Json view_holder(const Cluster& cluster, const Holder& holder) {
  const bool reserved = holder.role == ledger::Role::cluster_node;
  return Json::object({{"instance_id", holder.instance_id},
                       {"role", view(holder.role)},
                       {"state", view(holder.state)},
                       {"reservation_id", or_null(holder.reservation_id)},
                       {"account_id", or_null(holder.account)},
                       {"form", holder.form ? view(*holder.form) : Json()},
                       {"namespaces", reserved ? namespaces_of(cluster, holder.account) : Json::Array()},
                       {"warn_at", view(holder.warn_at)},
                       {"terminate_at", view(holder.terminate_at)}});
}

Json view_node(const Cluster& cluster, const SeenIsland& island, const SeenNode& node) {
  return Json::object({{"name", node.name},
                       {"island", island.spec.name},
                       {"instance_type", island.spec.instance_type},
                       {"accelerator", island.accelerator.model},
                       {"gpus", island.accelerator.count},
                       {"health", view(node.health)},
                       {"failed_by_cluster", node.failed_by_cluster},
                       {"maintenance", node.maintenance},
                       {"drain_order", node.drain_order ? Json(*node.drain_order) : Json()},
                       {"holder", node.holder ? view_holder(cluster, *node.holder) : Json()},
                       {"pod_millicpus", node.pod_millicpus},
                       {"pod_memory_mib", node.pod_memory_mib}});
}

Json view_island(const SeenIsland& island) {
  return Json::object({{"name", island.spec.name},
                       {"instance_type", island.spec.instance_type},
                       {"region", island.spec.region},
                       {"zone", island.spec.zone},
                       {"accelerator", island.accelerator.model},
                       {"gpus", island.accelerator.count},
                       {"nodes", island.spec.nodes}});
}

Json view_slot(const ledger::Slot& slot, const Host& host) {
  const Json pod =
      Json::object({{"uid", slot.pod.uid}, {"namespace", slot.pod.name_space}, {"name", slot.pod.name}});
  return Json::object(
      {{"id", slot.id},
       {"account_id", slot.account},
       {"reservation_id", or_null(slot.reservation_id)},
       {"node", or_null(host.node)},
       {"ready", host.ready},
       {"shape", view(slot.shape)},
       {"interruptible", slot.interruptible},
       {"pod", slot.claimed() ? pod : Json()},
       {"warn_at", view(slot.timetable.warn_at)},
       {"evict_at", view(std::min({slot.evict_at, slot.timetable.terminate_at, host.terminate_at}))}});
}

Json view_promise(const Cluster& cluster, const Promise& promise) {
  const Reservation& reservation = promise.reservation;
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
        .set("waiting_for", or_null(promise.waiting_for));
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
  return view_slot(slot, see_host(state, slot));
}

Answer read_cluster_state(Reader& reader, const std::string& name) {
  Seen seen = BERTH_TRY(reader.copy([&](Work& work) { return see(work, name); }));
  const Cluster& cluster = seen.cluster;
  Json::Array islands;
  for (const SeenIsland& island : seen.islands) islands.push_back(view_island(island));
  Json::Array nodes;
  for (const SeenNode& node : seen.nodes)
    nodes.push_back(view_node(cluster, seen.islands.at(node.island), node));
  Json::Array slots;
  std::ranges::sort(seen.slots, {}, &ledger::Slot::serial);
  for (const ledger::Slot& slot : seen.slots) slots.push_back(view_slot(slot, seen.hosts.at(slot.host)));
  Json::Array reservations;
  for (const Promise& promise : seen.promises) reservations.push_back(view_promise(cluster, promise));
  Json json = Json::object({{"cluster", cluster.id},
                            {"time", view(seen.time)},
                            {"account_id", cluster.account},
                            {"grants", view(cluster.grants)}});
  json.set("islands", std::move(islands))
      .set("nodes", std::move(nodes))
      .set("slots", std::move(slots))
      .set("reservations", std::move(reservations));
  return json;
}

}  // namespace berth::server::api
