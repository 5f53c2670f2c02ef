#include "server/rest/cluster_state.h"

#include <memory>

#include "ledger/queries.h"
#include "server/rest/lookup.h"
#include "server/rest/views.h"

namespace berth::server::rest {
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
  ledger::Health health{};
  bool failed_by_cluster = false;
  bool maintenance = false;
  std::optional<ledger::Serial> drain_order;
  std::unique_ptr<Holder> holder;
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

// The ledger's own record is twice the size, and has a meter.
struct SeenSlot {
  std::string id;
  ledger::Serial serial = 0;
  std::string account;
  std::string reservation_id;
  ledger::PodShape shape;
  bool interruptible = false;
  std::unique_ptr<ledger::PodName> pod;
  Time warn_at{};
  Time evict_at{};
  const Host* host = nullptr;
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
  std::vector<SeenSlot> slots;
  ledger::Table<Host> hosts;  // which the slots point to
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
  SeenNode seen{node.id, node.health, failed_by(work, node, cluster.id),
                state.find<ledger::Maintenance>(node.occupant) != nullptr};
  if (const ledger::Order* drain = drain_order(node, cluster.id)) seen.drain_order = drain->id;
  if (const auto* holder = state.find<Instance>(node.occupant))
    seen.holder = std::make_unique<Holder>(see_holder(state, cluster, *holder));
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

SeenSlot see_slot(const ledger::Slot& slot, const Host& host) {
  return {slot.id,
          slot.serial,
          slot.account,
          slot.reservation_id,
          slot.shape,
          slot.interruptible,
          slot.claimed() ? std::make_unique<ledger::PodName>(slot.pod) : nullptr,
          slot.timetable.warn_at,
          std::min({slot.evict_at, slot.timetable.terminate_at, host.terminate_at}),
          &host};
}

// Those that concern the cluster without being its members: they are on their way in or out.
std::set<std::string> nodes_in_passage(const State& state, const std::string& cluster) {
  std::set<std::string> nodes;
  const auto add = [&](const std::string& name) {
    const auto* node = state.find<ledger::Node>(name);
    if (node == nullptr || node->cluster != cluster) nodes.insert(name);
  };
  for (const auto& [serial, instance] : state.cluster_state(cluster).instances) {
    if (!instance->node.empty()) add(instance->node);
  }
  for (const std::string& name : state.nodes_with_orders()) {
    if (drain_order(state.get<ledger::Node>(name), cluster) != nullptr) add(name);
  }
  return nodes;
}

ApiResult<Seen> see(Work& work, const std::string& name) {
  const State& state = work.state();
  const auto* cluster = state.find<Cluster>(name);
  if (cluster == nullptr) return not_found("cluster", name);
  Seen seen{*cluster, state.now()};
  for (const ledger::IslandState& island : state.islands())
    seen.islands.push_back({*island.spec, island.pool->type->accelerator});
  const std::set<std::string>& members = state.cluster_state(name).nodes;
  const std::set<std::string> others = nodes_in_passage(state, name);
  seen.nodes.reserve(members.size() + others.size());
  for (const std::string& node : members)
    seen.nodes.push_back(see_node(work, *cluster, state.get<ledger::Node>(node)));
  for (const std::string& node : others) seen.nodes.push_back(see_node(work, *cluster, state.node(node)));
  seen.slots.reserve(state.all<ledger::Slot>().size());
  for (const auto& [id, slot] : state.all<ledger::Slot>()) {
    if (slot.cluster != name) continue;
    const auto [host, is_new] = seen.hosts.try_emplace(slot.host);
    if (is_new) host->second = see_host(state, slot);
    seen.slots.push_back(see_slot(slot, host->second));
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

Json view_pod(const ledger::PodName& pod) {
  return Json::object({{"uid", pod.uid}, {"namespace", pod.name_space}, {"name", pod.name}});
}

Json view_slot(const SeenSlot& slot) {
  return Json::object({{"id", slot.id},
                       {"account_id", slot.account},
                       {"reservation_id", or_null(slot.reservation_id)},
                       {"node", or_null(slot.host->node)},
                       {"ready", slot.host->ready},
                       {"shape", view(slot.shape)},
                       {"interruptible", slot.interruptible},
                       {"pod", slot.pod ? view_pod(*slot.pod) : Json()},
                       {"warn_at", view(slot.warn_at)},
                       {"evict_at", view(slot.evict_at)}});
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

// Adds a member to an object that is still open. As one tree, a large cluster would take many times the
// memory.
template <typename Row, typename View>
void append_list(std::string& text, std::string_view name, const std::vector<Row>& rows,
                 const View& view_row) {
  text += fmt::format(",\"{}\":[", name);
  for (const Row& row : rows) text.append(&row == rows.data() ? "" : ",").append(view_row(row).compact());
  text += ']';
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
  nodes.merge(nodes_in_passage(state, cluster));
  return nodes;
}

Json view_slot(const State& state, const ledger::Slot& slot) {
  const Host host = see_host(state, slot);
  return view_slot(see_slot(slot, host));
}

ApiResult<service::Reply> read_cluster_state(Reader& reader, const std::string& name) {
  Seen seen = BERTH_TRY(reader.copy([&](Work& work) { return see(work, name); }));
  const Cluster& cluster = seen.cluster;
  std::unordered_map<std::string_view, const SeenIsland*> island_of;
  for (const SeenIsland& island : seen.islands) {
    for (const std::string& node : island.spec.nodes) island_of[node] = &island;
  }
  std::ranges::sort(seen.nodes, {}, &SeenNode::name);
  std::ranges::sort(seen.slots, {}, &SeenSlot::serial);
  const Json heading = Json::object({{"cluster", cluster.id},
                                     {"time", view(seen.time)},
                                     {"account_id", cluster.account},
                                     {"grants", view(cluster.grants)}});
  std::string text = heading.compact();
  text.pop_back();
  append_list(text, "islands", seen.islands, view_island);
  append_list(text, "nodes", seen.nodes,
              [&](const SeenNode& node) { return view_node(cluster, *island_of.at(node.name), node); });
  append_list(text, "slots", seen.slots, [](const SeenSlot& slot) { return view_slot(slot); });
  append_list(text, "reservations", seen.promises,
              [&](const Promise& promise) { return view_promise(cluster, promise); });
  text += "}\n";
  return service::Reply{200, "application/json", std::move(text)};
}

}  // namespace berth::server::rest
