// What a cluster's controller asks and reports.

#include <memory>
#include <unordered_map>

#include "api/cluster.h"
#include "ledger/queries.h"
#include "server/rest/route.h"
#include "server/rest/views.h"
#include "service/clusters/cluster_nodes.h"
#include "service/clusters/reports.h"

namespace berth::server::rest {
namespace {

using ledger::Cluster;
using ledger::Instance;
using ledger::Reservation;
using ledger::State;

// The whole state is copied in one turn of the writer. Nodes and slots can be very many, so they are copied
// into these, which are a fraction of the size of the API's structs, and are filled out afterwards.

struct NodeCopy {
  std::string name;
  ledger::Health health{};
  bool failed_by_cluster = false;
  bool maintenance = false;
  std::optional<std::int64_t> drain_order;
  std::unique_ptr<api::Holder> holder;  // without its namespaces
  std::int64_t pod_millicpus = 0;
  std::int64_t pod_memory_mib = 0;
  std::optional<Time> known_since;
};

struct HostCopy {
  std::string node;
  bool ready = false;
  Time terminate_at = kForever;
};

struct SlotCopy {
  std::string id;
  ledger::Serial serial = 0;
  std::string account;
  std::string reservation_id;
  ledger::PodShape shape;
  bool interruptible = false;
  std::unique_ptr<ledger::PodName> pod;
  Time warn_at{};
  Time evict_at{};
  const HostCopy* host = nullptr;
};

struct ClusterCopy {
  api::ClusterState state;  // without its nodes and slots
  std::vector<NodeCopy> nodes;
  std::vector<SlotCopy> slots;
  ledger::Table<HostCopy> hosts;  // which the slots point to
};

api::Names namespaces_of(const api::Grants& grants, const std::string& account) {
  api::Names names;
  for (const auto& [name, grantee] : grants) {
    if (grantee == account) names.push_back(name);
  }
  return names;
}

// Whose machine a node is, or who has it in another cluster, is none of this cluster's business.
api::Holder copy_holder(const State& state, const Cluster& cluster, const Instance& instance) {
  api::Holder holder{
      .instance_id = instance.id,
      .role = instance.cluster() == cluster.id ? to_api<api::HolderRole>(instance.role())
                                               : api::HolderRole::machine,
      .state = to_api<api::InstanceState>(instance.state),
      .warn_at = unless_forever(instance.timetable.warn_at),
      .terminate_at = unless_forever(std::min(instance.terminate_at, instance.timetable.terminate_at))};
  if (holder.role != api::HolderRole::cluster_node) return holder;
  if (instance.is_lease())
    holder.lease = {instance.lease().open_until, instance.timetable.held_until, instance.lease().clear_at};
  if (holder.lease && instance.tenure == ledger::Tenure::overdue)
    holder.lease->held_until = instance.changed_at;
  holder.reservation_id = unless_empty(instance.reservation_id);
  holder.account_id = unless_empty(instance.account);
  if (const auto* reservation = state.find<Reservation>(instance.reservation_id))
    holder.form = to_api<api::Form>(reservation->form());
  return holder;
}

NodeCopy copy_node(Work& work, const Cluster& cluster, const ledger::Node& node) {
  const State& state = work.state();
  NodeCopy copy{node.id, node.health, service::failed_by(work, node, cluster.id),
                !node.maintenance().empty()};
  if (const ledger::NodeOrder* drain = service::drain_order(node, cluster.id)) copy.drain_order = drain->id;
  if (const auto* holder = state.find<Instance>(node.instance()))
    copy.holder = std::make_unique<api::Holder>(copy_holder(state, cluster, *holder));
  if (const auto known = cluster.roster.find(node.id); known != cluster.roster.end())
    copy.known_since = known->second;
  if (node.cluster != cluster.id) return copy;
  copy.pod_millicpus = node.pod_millicpus;
  copy.pod_memory_mib = node.pod_memory_mib;
  return copy;
}

HostCopy copy_host(const State& state, const ledger::PodSlot& slot) {
  const Instance* host = state.find<Instance>(slot.host);
  if (host == nullptr) return {};
  return {host->node,
          host->state == ledger::InstanceState::running &&
              state.cluster_state(slot.cluster).nodes.contains(host->node),
          host->terminate_at};
}

SlotCopy copy_slot(const ledger::PodSlot& slot, const HostCopy& host) {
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

// A reservation of nodes is shown as far as it is associated with this cluster.
api::ClusterReservation copy_reservation(const State& state, const Cluster& cluster,
                                         const Reservation& reservation) {
  const bool active = reservation.state == ledger::ReservationState::active;
  api::ClusterReservation copy{.id = reservation.id,
                               .account_id = reservation.account,
                               .instance_type = reservation.instance_type,
                               .form = to_api<api::Form>(reservation.form()),
                               .state = to_api<api::State>(reservation.state),
                               .count = reservation.count,
                               .delivered = active ? reservation.count - reservation.short_by() : 0,
                               .start = reservation.span.start,
                               .end = unless_forever(reservation.span.end),
                               .warn_at = unless_forever(reservation.timetable.warn_at),
                               .terminate_at = unless_forever(reservation.timetable.terminate_at)};
  if (reservation.form() == Form::pods) {
    copy.namespaces = to_api(reservation.pods().namespaces);
    copy.shape = to_api(reservation.pods().shape);
  }
  for (const ledger::Association& association : reservation.associations) {
    if (association.cluster != cluster.id) continue;
    copy.count = association.count;
    copy.delivered = association.delivered;
    copy.waiting_for = unless_empty(association_waits_for(state, reservation, association));
    for (const ledger::NodeName& node : nodes_of(state, reservation, association)) copy.nodes.push_back(node);
  }
  return copy;
}

ApiResult<ClusterCopy> copy_cluster(Work& work, const std::string& name) {
  const State& state = work.state();
  const auto* cluster = state.find<Cluster>(name);
  if (cluster == nullptr) return not_found("cluster", name);
  ClusterCopy copy{{name, state.now(), cluster->account, {cluster->grants.begin(), cluster->grants.end()}}};
  copy.state.scheduler = to_api<api::Scheduler>(cluster->scheduler);
  copy.state.turnaround_seconds = state.policy().turnaround.count();
  for (const ledger::IslandState& island : state.islands()) {
    const Island& spec = *island.spec;
    const Accelerator& gpus = island.pool->type->accelerator;
    copy.state.islands.push_back(
        {spec.name, spec.instance_type, spec.region, spec.zone, gpus.model, gpus.count, spec.nodes});
  }
  const std::set<std::string>& members = state.cluster_state(name).nodes;
  const std::set<std::string> others = service::nodes_joining_or_leaving(state, name);
  copy.nodes.reserve(members.size() + others.size());
  for (const std::string& node : members)
    copy.nodes.push_back(copy_node(work, *cluster, state.get<ledger::Node>(node)));
  for (const std::string& node : others) copy.nodes.push_back(copy_node(work, *cluster, state.node(node)));
  copy.slots.reserve(state.all<ledger::PodSlot>().size());
  for (const auto& [id, slot] : state.all<ledger::PodSlot>()) {
    if (slot.cluster != name) continue;
    const auto [host, is_new] = copy.hosts.try_emplace(slot.host);
    if (is_new) host->second = copy_host(state, slot);
    copy.slots.push_back(copy_slot(slot, host->second));
  }
  for (const auto& [serial, reservation] : state.cluster_state(name).reservations)
    copy.state.reservations.push_back(copy_reservation(state, *cluster, *reservation));
  return copy;
}

api::ClusterNode fill_node(const NodeCopy& copy, const api::ClusterIsland& island,
                           const api::Grants& grants) {
  api::ClusterNode node{.name = copy.name,
                        .island = island.name,
                        .instance_type = island.instance_type,
                        .accelerator = island.accelerator,
                        .gpus = island.gpus,
                        .health = to_api<api::Health>(copy.health),
                        .failed_by_cluster = copy.failed_by_cluster,
                        .maintenance = copy.maintenance,
                        .drain_order = copy.drain_order,
                        .pod_millicpus = copy.pod_millicpus,
                        .pod_memory_mib = copy.pod_memory_mib,
                        .known_since = copy.known_since};
  if (copy.holder) node.holder = *copy.holder;
  if (copy.holder && copy.holder->account_id)
    node.holder->namespaces = namespaces_of(grants, *copy.holder->account_id);
  return node;
}

api::Slot fill_slot(const SlotCopy& copy) {
  api::Slot slot{.id = copy.id,
                 .account_id = copy.account,
                 .reservation_id = unless_empty(copy.reservation_id),
                 .node = unless_empty(copy.host->node),
                 .ready = copy.host->ready,
                 .shape = to_api(copy.shape),
                 .interruptible = copy.interruptible,
                 .warn_at = unless_forever(copy.warn_at),
                 .evict_at = unless_forever(copy.evict_at)};
  if (copy.pod) slot.pod = {copy.pod->uid, copy.pod->name_space, copy.pod->name};
  return slot;
}

// As one tree, a large cluster would take many times the memory.
template <typename Copy, typename Fill>
void append_list(std::string& text, const std::vector<Copy>& copies, const Fill& fill) {
  text += '[';
  for (const Copy& copy : copies)
    text.append(&copy == copies.data() ? "" : ",").append(json::compact(json::encode(fill(copy))));
  text += ']';
}

// Everything that the controller must enforce, as it was at one instant.
ApiResult<Encoded<api::ClusterState>> get_state(const Exchange& exchange, api::Empty, Reader& reader) {
  const std::string& name = exchange.in.path("cluster");
  ClusterCopy copy = BERTH_TRY(reader.copy([&](Work& work) { return copy_cluster(work, name); }));
  const api::Grants& grants = copy.state.grants;
  for (api::ClusterReservation& reservation : copy.state.reservations) {
    if (reservation.form != api::Form::pods)
      reservation.namespaces = namespaces_of(grants, reservation.account_id);
  }
  std::unordered_map<std::string_view, const api::ClusterIsland*> island_of;
  for (const api::ClusterIsland& island : copy.state.islands) {
    for (const std::string& node : island.nodes) island_of[node] = &island;
  }
  std::ranges::sort(copy.nodes, {}, &NodeCopy::name);
  std::ranges::sort(copy.slots, {}, &SlotCopy::serial);

  const json::Value outline = json::encode(copy.state);
  std::string text;
  for (const auto& member : outline.get_object()) {
    text += fmt::format("{}\"{}\":", text.empty() ? '{' : ',', std::string_view(member.key()));
    if (member.key() == "nodes") {
      append_list(text, copy.nodes,
                  [&](const NodeCopy& node) { return fill_node(node, *island_of.at(node.name), grants); });
    } else if (member.key() == "slots") {
      append_list(text, copy.slots, fill_slot);
    } else {
      text += json::compact(member.value());
    }
  }
  return Encoded<api::ClusterState>{std::move(text) + '}'};
}

ApiResult<ledger::Node> reported_node(const Input& in, const ledger::State& state) {
  if (state.find<ledger::Cluster>(in.path("cluster")) == nullptr)
    return not_found("cluster", in.path("cluster"));
  if (state.island_of_node(in.path("node")) == nullptr) return not_found("node", in.path("node"));
  return state.node(in.path("node"));
}

template <typename Reported, typename Names>
api::NodeReportResult sort_out(const std::vector<Reported>& nodes, const Names& accepted) {
  api::NodeReportResult result;
  for (const Reported& node : nodes) {
    if (!accepted.contains(node.name)) result.ignored.push_back(node.name);
  }
  result.accepted = static_cast<int>(nodes.size() - result.ignored.size());
  return result;
}

ApiResult<api::NodeReportResult> report_nodes(const Exchange& exchange, const api::NodeReport& report,
                                              Work& work) {
  ledger::ReportClusterNodes command{exchange.in.path("cluster")};
  for (const api::ReportedNode& node : report.nodes)
    command.nodes.push_back({node.name, node.pod_millicpus, node.pod_memory_mib});
  BERTH_TRY(granted(work.execute(command)));
  service::record_report(work, command.cluster);
  return sort_out(report.nodes, work.state().cluster_state(command.cluster).nodes);
}

ApiResult<api::NodeReportResult> report_queue(const Exchange& exchange, const api::QueueReport& report,
                                              Work& work) {
  ledger::ReportQueue command{.cluster = exchange.in.path("cluster"), .watched_since = report.watched_since};
  for (const api::QueueNode& node : report.nodes)
    command.nodes.push_back({node.name, node.lease_until, node.fenced_from, node.busy_until});
  for (const api::QueueBooking& booking : report.bookings)
    command.bookings.push_back({booking.id, booking.ends_at.value_or(kForever), booking.used});
  BERTH_TRY(granted(work.execute(command)));
  service::record_report(work, command.cluster);
  return sort_out(report.nodes, work.state().get<Cluster>(command.cluster).roster);
}

ApiResult<api::Empty> report_drained(const Exchange& exchange, const api::DrainReport& report, Work& work) {
  const ledger::Node node = BERTH_TRY(reported_node(exchange.in, work.state()));
  const ledger::NodeOrder* order = service::drain_order(node, exchange.in.path("cluster"));
  if (order != nullptr && std::cmp_equal(order->id, report.order)) {
    BERTH_TRY(granted(work.execute(ledger::ReportOrder{node.id, order->id})));
  }
  return api::Empty();
}

ApiResult<api::Empty> report_dead(const Exchange& exchange, const api::Reason& report, Work& work) {
  const ledger::Node node = BERTH_TRY(reported_node(exchange.in, work.state()));
  BERTH_TRY(granted(service::fail_for_cluster(work, exchange.in.path("cluster"), node, report.reason)));
  return api::Empty();
}

ApiResult<api::Empty> report_recovered(const Exchange& exchange, api::Empty, Work& work) {
  const ledger::Node node = BERTH_TRY(reported_node(exchange.in, work.state()));
  BERTH_TRY(granted(service::restore_for_cluster(work, exchange.in.path("cluster"), node)));
  return api::Empty();
}

ApiResult<api::Slot> claim_slot(const Exchange& exchange, const api::Claim& claim, Work& work) {
  ledger::ClaimSlot command{.cluster = exchange.in.path("cluster"),
                            .pod = {claim.pod.uid, claim.pod.namespace_, claim.pod.name},
                            .shape = to_ledger(claim.shape),
                            .running_on = claim.running_on.value_or(""),
                            .selling = work.clock().selling};
  if (claim.nodes) command.nodes.emplace(claim.nodes->begin(), claim.nodes->end());
  const std::string id = BERTH_TRY(granted(work.execute(command)));
  const auto& slot = work.state().get<ledger::PodSlot>(id);
  const HostCopy host = copy_host(work.state(), slot);
  return fill_slot(copy_slot(slot, host));
}

ApiResult<api::Empty> release_slot(const Exchange& exchange, api::Empty, Work& work) {
  BERTH_TRY(
      granted(work.execute(ledger::ReleaseSlot{exchange.in.path("cluster"), exchange.in.path("pod_uid")})));
  return api::Empty();
}

}  // namespace

Routes controller_routes() {
  return {
      route<api::kGetClusterState, get_state>(Permission::cluster_reader),
      route<api::kReportClusterNodes, report_nodes>(Permission::cluster),
      route<api::kReportQueue, report_queue>(Permission::cluster),
      route<api::kReportDrained, report_drained>(Permission::cluster),
      route<api::kReportDeadNode, report_dead>(Permission::cluster),
      route<api::kReportRecoveredNode, report_recovered>(Permission::cluster),
      route<api::kClaimSlot, claim_slot>(Permission::cluster),
      route<api::kReleaseSlot, release_slot>(Permission::cluster),
  };
}

}  // namespace berth::server::rest
