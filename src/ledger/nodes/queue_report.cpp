// What a Slurm cluster's controller reports: its nodes, their jobs and fences, and its bookings' use.

#include <algorithm>
#include <map>

#include "base/core/text.h"
#include "ledger/compute/tenure.h"
#include "ledger/engine/checks.h"
#include "ledger/idle/no_shows.h"
#include "ledger/nodes/cluster_nodes.h"
#include "ledger/nodes/handover.h"
#include "ledger/nodes/naming.h"
#include "ledger/products/pod/future_slots.h"

namespace berth::ledger {
namespace {

using ReportedNodes = std::map<NodeName, const ReportQueue::Member*>;

// Without the nodes that the fleet lacks, or that are another cluster's for good.
Decision<ReportedNodes> usable_nodes(const State& state, const ReportQueue& command) {
  ReportedNodes nodes;
  for (const ReportQueue::Member& member : command.nodes) {
    if (state.island_of_node(member.name) == nullptr) continue;
    const ClusterName present = state.node(member.name).cluster;
    if (!present.empty() && present != command.cluster && !has_driver(state)) continue;
    if (!nodes.emplace(member.name, &member).second)
      return refuse(Code::invalid_value, "The report has the node {} twice.", quote(member.name));
  }
  return nodes;
}

// Slurm goes on listing a node that the driver has taken out of it. Such a node is a member again only once
// the driver has joined it.
void enrol(Transaction& tx, const Cluster& cluster, const ReportQueue::Member& member) {
  Node node = tx.state().node(member.name);
  if (!node.cluster.empty()) return;
  const auto* occupant = tx.state().find<Instance>(node.instance());
  const bool is_there = occupant == nullptr && (!cluster.roster.contains(node.id) || member.busy_until);
  if (has_driver(tx.state()) && !is_there) return;
  node.cluster = cluster.id;
  tx.put(std::move(node));
  if (occupant != nullptr && !occupant->cluster().empty() && occupant->cluster() != cluster.id)
    disown(tx, *occupant);
}

void update_roster(Transaction& tx, const Cluster& cluster, const ReportedNodes& reported) {
  const State& state = tx.state();
  std::map<NodeName, Time> roster;
  for (const auto& [name, member] : reported) {
    enrol(tx, cluster, *member);
    const auto known = cluster.roster.find(name);
    roster.emplace(name, known != cluster.roster.end() ? known->second : tx.now());
  }
  for (const Instance* instance : snapshot(state.cluster_state(cluster.id).instances)) {
    if (!instance->node.empty() && !roster.contains(instance->node)) disown(tx, *instance);
  }
  for (const std::string& name : std::set(state.cluster_state(cluster.id).nodes)) {
    if (roster.contains(name)) continue;
    tx.edit(state.get<Node>(name), [](Node& node) {
      leave_cluster(node);
      recover_if_clean(node);
    });
  }
  if (cluster.connected && roster == cluster.roster) return;
  tx.edit(cluster, [&](Cluster& edited) {
    edited.connected = true;
    edited.roster = roster;
  });
  // Bookings that wait for a node must look again.
  for (const IslandState& island : state.islands()) tx.mark_dirty(island);
}

void note_bookings(Transaction& tx, const ReportQueue& command) {
  Table<const ReportQueue::Booking*> reported;
  for (const ReportQueue::Booking& booking : command.bookings) reported.emplace(booking.id, &booking);
  for (const Reservation* reservation : snapshot(tx.state().cluster_state(command.cluster).reservations)) {
    const auto found = reported.find(reservation->id);
    tx.edit(*reservation, [&](Reservation& edited) {
      std::ranges::find(edited.associations, command.cluster, &Association::cluster)->ends_in_slurm =
          found != reported.end() ? found->second->ends_at : kForever;
    });
    if (found == reported.end() || reservation->state != ReservationState::active) continue;
    judge_use_in_slurm(tx, *reservation,
                       found->second->used || reservation->span.start < command.watched_since);
  }
}

std::vector<IslandQueue> by_island(const State& state, const ClusterName& cluster,
                                   const ReportedNodes& reported) {
  std::vector<IslandQueue> queues;
  for (const IslandState& island : state.islands()) {
    IslandQueue queue{cluster, &island};
    for (const std::string& name : island.spec->nodes) {
      if (const auto found = reported.find(name); found != reported.end())
        queue.nodes.push_back(found->second);
    }
    if (!queue.nodes.empty()) queues.push_back(std::move(queue));
  }
  return queues;
}

}  // namespace

Decision<> decide(Transaction& tx, const ReportQueue& command) {
  const State& state = tx.state();
  const Cluster& cluster = *BERTH_TRY(known_cluster(state, command.cluster));
  BERTH_TRY(check_scheduler(cluster, Scheduler::slurm));
  const ReportedNodes reported = BERTH_TRY(usable_nodes(state, command));
  update_roster(tx, cluster, reported);
  review_future_slots(tx);  // which may have counted on a node that is now Slurm's
  note_bookings(tx, command);

  const std::vector<IslandQueue> queues = by_island(state, command.cluster, reported);
  for (const IslandQueue& queue : queues) cover_jobs(tx, queue);
  name_nodes(tx, command.cluster, queues);
  for (const IslandQueue& queue : queues) renew_leases(tx, queue);
  return {};
}

}  // namespace berth::ledger
