// Clusters: who may use them, which nodes they have, and which reservations are handed to them.

#include <algorithm>

#include "base/core/text.h"
#include "ledger/compute/tenure.h"
#include "ledger/engine/checks.h"
#include "ledger/nodes/cluster_nodes.h"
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

Decision<std::string> checked_namespace(const std::string& name) {
  if (name.find(':') != std::string::npos) {
    return refuse(Code::invalid_value,
                  "{} is no namespace. Users, groups and accounts are granted on a cluster that was "
                  "registered for Slurm.",
                  quote(name));
  }
  BERTH_TRY(check_name("A namespace", name, "-"));
  if (name == to_lower(name)) return name;
  return refuse(Code::invalid_value, "The namespace {} must be in lower case.", quote(name));
}

// As KIND:NAME.
Decision<std::string> checked_grantee(const State& state, const Cluster& cluster,
                                      const GrantNamespace& command) {
  const std::size_t colon = command.name_space.find(':');
  const bool bare = colon == std::string::npos;
  const std::string kind = bare ? "user" : to_lower(command.name_space.substr(0, colon));
  const std::string name = command.name_space.substr(bare ? 0 : colon + 1);
  if (kind != "user" && kind != "group" && kind != "account") {
    return refuse(Code::invalid_value, "On Slurm, grant user:NAME, group:NAME or account:NAME, not {}.",
                  quote(command.name_space));
  }
  BERTH_TRY(check_name("The name of a user, group or account", name, ".-_@"));
  for (const auto& [other, account] : cluster.grants) {
    if (account != command.account || other.starts_with(kind + ":")) continue;
    return refuse(Code::invalid_combination,
                  "The account already has the grant {}. A Slurm reservation is for users, for groups or for "
                  "accounts, so all of one account's grants must be of one kind.",
                  other);
  }
  std::string grantee = kind + ":" + name;
  // Moving it would lock the other account out of its bookings.
  const auto present = cluster.grants.find(grantee);
  if (present == cluster.grants.end() || command.account.empty() || present->second == command.account)
    return grantee;
  return refuse(Code::already_exists,
                "{} is granted to the account {}, and can be granted to only one. Revoke that first or, for "
                "someone who is in two teams, grant each team's group.",
                grantee, state.get<Account>(present->second).name);
}

// Those of its nodes to come on which the queue has jobs that will still be there at its start.
int count_blocked(const State& state, const Reservation& reservation, const Association& association) {
  return static_cast<int>(std::ranges::count_if(association.named, [&](const NodeName& node) {
    const auto* occupant = state.find<Instance>(state.node(node).instance());
    return occupant != nullptr && occupant->is_lease() &&
           occupant->lease().clear_at > std::max(reservation.span.start, state.now());
  }));
}

// What is known already to stand in the way of a booking that has not begun. Empty if nothing does.
std::string trouble_ahead(const State& state, const Reservation& reservation,
                          const Association& association) {
  if (!is_slurm(state, association.cluster)) return {};
  if (const int unnamed = association.count - static_cast<int>(association.named.size()); unnamed > 0)
    return fmt::format("; {} that the cluster's controller has not reserved yet", count_of(unnamed, "node"));
  const int blocked = count_blocked(state, reservation, association);
  return blocked > 0 ? fmt::format("; {} that the queue may not have left by then", count_of(blocked, "node"))
                     : "";
}

}  // namespace

Decision<> decide(Transaction& tx, const RegisterCluster& command) {
  BERTH_TRY(check_name("A cluster's name", command.name, ".-_"));
  BERTH_TRY(known_account(tx.state(), command.account));
  if (tx.state().find<Cluster>(command.name) != nullptr) {
    return refuse(Code::already_exists, "The cluster {} is already registered.", command.name);
  }
  tx.put(Cluster{.id = command.name,
                 .serial = tx.next_serial(),
                 .account = command.account,
                 .scheduler = command.scheduler});
  return {};
}

Decision<> decide(Transaction& tx, const GrantNamespace& command) {
  const Cluster& cluster = *BERTH_TRY(known_cluster(tx.state(), command.cluster));
  const std::string name =
      BERTH_TRY(cluster.scheduler == Scheduler::slurm ? checked_grantee(tx.state(), cluster, command)
                                                      : checked_namespace(command.name_space));
  if (!command.account.empty()) BERTH_TRY(known_account(tx.state(), command.account));
  tx.edit(cluster, [&](Cluster& edited) {
    edited.grants.erase(name);
    if (!command.account.empty()) edited.grants.emplace(name, command.account);
  });
  return {};
}

Decision<> decide(Transaction& tx, const ReportClusterNodes& command) {
  const State& state = tx.state();
  const Cluster& cluster = *BERTH_TRY(known_cluster(state, command.cluster));
  BERTH_TRY(check_scheduler(cluster, Scheduler::kubernetes));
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
  // Jobs may have run that the controller has yet to report.
  const bool may_be_used = command.count < before && reservation.state == ReservationState::active &&
                           is_slurm(state, command.cluster);
  take_back(tx, reservation, command.cluster, command.count);
  tx.edit(reservation, [&](Reservation& edited) {
    if (may_be_used) edited.no_show_after.reset();
    auto found = std::find_if(edited.associations.begin(), edited.associations.end(), is_this);
    if (found == edited.associations.end()) found = edited.associations.insert(found, {command.cluster});
    found->count = command.count;
    found->named.resize(std::min<std::size_t>(found->named.size(), command.count - found->delivered));
    if (command.count == 0) edited.associations.erase(found);
  });
  return {};
}

std::vector<NodeName> nodes_of(const State& state, const Reservation& reservation,
                               const Association& association) {
  if (!is_slurm(state, association.cluster)) return {};
  if (reservation.state == ReservationState::scheduled) return association.named;
  std::vector<NodeName> nodes;
  for (const Instance* instance : delivered_to(state, reservation, association.cluster)) {
    if (!instance->node.empty()) nodes.push_back(instance->node);
  }
  return nodes;
}

std::string association_waits_for(const State& state, const Reservation& reservation,
                                  const Association& association) {
  if (reservation.finished()) return {};
  if (is_slurm(state, association.cluster) &&
      !usable_cluster(state, reservation.account, association.cluster))
    return "a grant from the operator, since nobody in Slurm may use this account's bookings";
  if (reservation.state == ReservationState::scheduled) {
    return fmt::format("the reservation's start, at {}{}", format_time(reservation.span.start),
                       trouble_ahead(state, reservation, association));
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
    if (!state.get<Cluster>(association.cluster).connected && is_slurm(state, association.cluster)) {
      causes["that the cluster's controller has not reported yet"] = owed;
    } else if (count_blocked(state, reservation, association) >= owed) {
      causes["on which the queue's jobs are finishing"] = owed;
    } else if (reservation.short_by() > 0) {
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
