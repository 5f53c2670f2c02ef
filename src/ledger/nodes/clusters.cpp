// Clusters: who may use them, which nodes they have, and which reservations are handed to them.

#include <algorithm>

#include "base/core/text.h"
#include "ledger/compute/tenure.h"
#include "ledger/engine/checks.h"
#include "ledger/nodes/handover.h"
#include "ledger/placement/holding.h"
#include "ledger/products/pod/future_slots.h"
#include "ledger/queries.h"

namespace berth::ledger {
namespace {

std::vector<const Instance*> delivered_to(const State& state, const Reservation& reservation,
                                          const ClusterName& cluster) {
  std::vector<const Instance*> nodes = snapshot(state.instances_in(reservation.id));
  std::erase_if(nodes, [&](const Instance* it) { return !it->live() || it->cluster() != cluster; });
  return nodes;
}

// Those that are not ready yet go first, then the newest.
void take_back(Transaction& tx, const Reservation& reservation, const ClusterName& cluster, int keep) {
  std::vector<const Instance*> nodes = delivered_to(tx.state(), reservation, cluster);
  std::stable_partition(nodes.begin(), nodes.end(),
                        [](auto* it) { return it->state == InstanceState::running; });
  for (; std::ssize(nodes) > keep; nodes.pop_back()) {
    terminate(tx, *nodes.back(), {"Client.Dissociated", "It was dissociated from its cluster"});
  }
}

// Ends an instance whose node turns out not to be in its cluster, when there is no driver to join it.
void disown(Transaction& tx, const Instance& instance) {
  const NodeName name = instance.node;
  terminate(tx, instance, {"Server.NodeLeftCluster", "Its node is not in the cluster"});
  tx.edit(tx.get<Node>(name), [](Node& node) {
    std::erase_if(node.orders, [](const NodeOrder& order) { return order.action == OrderAction::drain; });
  });
}

void admit(Transaction& tx, const ClusterName& cluster, const ReportClusterNodes::Member& member) {
  Node node = tx.state().node(member.name);
  if (!node.cluster.empty() && node.cluster != cluster) return;
  const auto* occupant = tx.state().find<Instance>(node.instance());
  const bool promised_elsewhere =
      occupant != nullptr && !occupant->cluster().empty() && occupant->cluster() != cluster;
  if (promised_elsewhere && has_driver(tx.state())) return;
  node.cluster = cluster;
  node.pod_millicpus = member.pod_millicpus;
  node.pod_memory_mib = member.pod_memory_mib;
  if (node == tx.state().node(member.name)) return;
  tx.put(std::move(node));
  if (promised_elsewhere) disown(tx, *occupant);
}

}  // namespace

Decision<> decide(Transaction& tx, const RegisterCluster& command) {
  BERTH_TRY(check_name("A cluster's name", command.name, ".-_"));
  BERTH_TRY(known_account(tx.state(), command.account));
  if (tx.state().find<Cluster>(command.name) != nullptr) {
    return refuse(Code::already_exists, "The cluster {} is already registered.", command.name);
  }
  tx.put(Cluster{command.name, tx.next_serial(), command.account});
  return {};
}

Decision<> decide(Transaction& tx, const GrantNamespace& command) {
  const Cluster& cluster = *BERTH_TRY(known_cluster(tx.state(), command.cluster));
  BERTH_TRY(check_name("A namespace", command.name_space, "-"));
  if (command.name_space != to_lower(command.name_space)) {
    return refuse(Code::invalid_value, "The namespace {} must be in lower case.", quote(command.name_space));
  }
  if (!command.account.empty()) BERTH_TRY(known_account(tx.state(), command.account));
  tx.edit(cluster, [&](Cluster& edited) {
    edited.grants.erase(command.name_space);
    if (!command.account.empty()) edited.grants.emplace(command.name_space, command.account);
  });
  return {};
}

Decision<> decide(Transaction& tx, const ReportClusterNodes& command) {
  const State& state = tx.state();
  const Cluster& cluster = *BERTH_TRY(known_cluster(state, command.cluster));
  if (!cluster.connected) {
    // Until now any node was assumed to be in the cluster, so whatever waits for one must look again.
    for (const auto& [serial, instance] : state.cluster_state(cluster.id).instances) tx.mark_dirty(*instance);
    tx.edit(cluster, [](Cluster& edited) { edited.connected = true; });
  }
  std::set<std::string> reported;
  for (const auto& member : command.nodes) {
    if (state.island_of_node(member.name) == nullptr) continue;
    BERTH_TRY(check_pod_resources(member.pod_millicpus, member.pod_memory_mib));
    reported.insert(member.name);
    admit(tx, command.cluster, member);
  }
  const ClusterState& known = state.cluster_state(command.cluster);
  for (const Instance* instance : snapshot(known.instances)) {
    const bool missing = !instance->node.empty() && !reported.contains(instance->node);
    if (missing && !has_driver(state)) disown(tx, *instance);
  }
  for (const std::string& name : std::set(known.nodes)) {
    // A node that the driver has just joined may be missing from a list that was made a moment earlier.
    const auto* occupant = state.find<Instance>(state.get<Node>(name).instance());
    if (reported.contains(name) ||
        (occupant != nullptr && occupant->live() && occupant->cluster() == cluster.id))
      continue;
    tx.edit(state.get<Node>(name), [](Node& node) {
      leave_cluster(node);
      recover_if_clean(node);
    });
  }
  review_future_slots(tx);
  return {};
}

Decision<> decide(Transaction& tx, const Associate& command) {
  const State& state = tx.state();
  const Reservation& reservation =
      *BERTH_TRY(own_live_reservation(state, command.caller, command.reservation_id));
  if (reservation.form() == Form::pods) {
    return refuse(Code::unsupported_operation, "{} is a pod reservation, which stays in its cluster.",
                  reservation.id);
  }
  if (pool_of(state, reservation).whole != nullptr) {
    return refuse(Code::unsupported_operation,
                  "{} is for parts of nodes, and a cluster takes whole ones. Reserve pods for it instead.",
                  reservation.id);
  }
  const auto is_this = [&](const Association& it) { return it.cluster == command.cluster; };
  const auto present =
      std::find_if(reservation.associations.begin(), reservation.associations.end(), is_this);
  const int before = present != reservation.associations.end() ? present->count : 0;
  if (command.count > before) BERTH_TRY(check_not_suspended(state, reservation.account));
  if (before == 0 || command.count > before)
    BERTH_TRY(usable_cluster(state, command.caller.account, command.cluster));

  int left = reservation.count - reservation.associated() + before;
  for (const auto& [serial, instance] : state.instances_in(reservation.id)) {
    if (instance->role() == Role::machine && instance->live()) --left;
  }
  if (command.count < 0 || command.count > std::max(left, before)) {
    return refuse(Code::invalid_value, "{} can give {} from 0 to {} of its {}, not {}.", reservation.id,
                  command.cluster, std::max(left, before), count_of(reservation.count, "node"),
                  command.count);
  }
  take_back(tx, reservation, command.cluster, command.count);
  tx.edit(reservation, [&](Reservation& edited) {
    auto found = std::find_if(edited.associations.begin(), edited.associations.end(), is_this);
    if (found == edited.associations.end()) found = edited.associations.insert(found, {command.cluster});
    found->count = command.count;
    if (command.count == 0) edited.associations.erase(found);
  });
  return {};
}

std::string association_waits_for(const State& state, const Reservation& reservation,
                                  const Association& association) {
  if (reservation.finished()) return {};
  if (reservation.state == ReservationState::scheduled) {
    return fmt::format("the reservation's start, at {}", format_time(reservation.span.start));
  }
  std::map<std::string, int> causes;
  for (const Instance* node : delivered_to(state, reservation, association.cluster)) {
    if (node->gave_up()) {
      ++causes["that the driver failed to join (mend it, then dissociate and associate again)"];
    } else if (node->node.empty()) {
      ++causes["that interruptible work is leaving"];
    } else if (node->state == InstanceState::pending) {
      ++causes["that the driver is joining to the cluster"];
    } else if (state.get<Node>(node->node).cluster != association.cluster) {
      ++causes["that the cluster's controller has not reported yet"];
    }
  }
  if (const int owed = association.count - association.delivered; owed > 0) {
    if (reservation.short_by() > 0) {
      causes["to be repaired"] = owed;
    } else {
      causes[has_driver(state) ? "to be released"
                               : "of its island to be free in the cluster, as no driver can join others"] =
          owed;
    }
  }
  std::vector<std::string> parts;
  for (const auto& [cause, count] : causes) parts.push_back(count_of(count, "node") + " " + cause);
  return join(parts, "; ");
}

}  // namespace berth::ledger
