// Scheduling and cancelling maintenance.

#include "ledger/nodes/maintenance.h"

#include "base/core/text.h"
#include "ledger/compute/hosts.h"
#include "ledger/engine/checks.h"
#include "ledger/placement/footprint.h"
#include "ledger/placement/packer.h"

namespace berth::ledger {
namespace {

Decision<const IslandState*> island_of(const State& state, const ScheduleMaintenance& command) {
  if (command.node.empty() == command.island.empty() || (!command.node.empty() && command.count > 1)) {
    return refuse(Code::invalid_combination, "Maintenance needs either a node, or an island and a count.");
  }
  if (command.node.empty()) {
    const IslandState* island = state.find_island(command.island);
    if (island == nullptr)
      return refuse(Code::not_found, "The island {} does not exist.", quote(command.island));
    BERTH_TRY(check_count("The node count", command.count, island->size()));
    return island;
  }
  const IslandState* island = BERTH_TRY(island_of_known_node(state, command.node));
  const Node node = state.node(command.node);
  const MaintenanceId& other = node.maintenance().empty() ? node.earmark : node.maintenance();
  if (!other.empty())
    return refuse(Code::already_exists, "{} already has the maintenance window {}.", node.id, other);
  if (node.health != Health::healthy)
    return refuse(Code::incorrect_state, "{} is already out of service.", node.id);
  return island;
}

// Slices that follow one another can keep a host for weeks, though none of them needs this very node.
void move_slices_off(Transaction& tx, const IslandState& island, const Maintenance& draft) {
  const auto* occupant = tx.state().find<Instance>(tx.state().node(draft.node).instance());
  if (occupant == nullptr || !occupant->hosts_machines() || occupant->hold.end <= draft.window.start) return;
  const HostNumber host = occupant->host_number;
  carry_out(tx, Packer(tx.state()).empty_host_at(island, host, draft.window.start));
  tend_host(tx, island, host);
}

// Until when the node's present holder has a right to it.
void wait_for_holder(const State& state, Maintenance& draft) {
  draft.held_from = state.now();
  const auto* occupant = state.find<Instance>(state.node(draft.node).instance());
  if (occupant == nullptr || (occupant->tenure != Tenure::slot && occupant->tenure != Tenure::hold)) return;
  if (occupant->leaving() && (occupant->tenure == Tenure::slot || occupant->holds_for_ever())) return;
  draft.holder = occupant->reservation_id;
  draft.held_from = occupant->holds_for_ever() ? kForever : occupant->timetable.held_until;
  if (occupant->host_number != 0)
    draft.held_from = state.island(draft.island).host(occupant->host_number).held_until(state.now());
}

}  // namespace

Decision<std::string> decide(Transaction& tx, const ScheduleMaintenance& command) {
  const State& state = tx.state();
  const IslandState& island = *BERTH_TRY(island_of(state, command));
  BERTH_TRY(check_reason(command.reason));
  Maintenance draft{.serial = tx.next_serial(),
                    .island = island.name(),
                    .count = command.node.empty() ? command.count : 1,
                    .node = command.node,
                    .window = command.window.intersect({tx.now(), kForever}),
                    .reason = command.reason};
  if (draft.window.empty() || draft.window.end == kForever) {
    return refuse(Code::invalid_value, "A maintenance window must end, after its start and after now.");
  }
  draft.id = tx.id_for("mw", draft.serial);
  draft.held_from = draft.window.start;
  if (!draft.node.empty()) {
    move_slices_off(tx, island, draft);
    wait_for_holder(state, draft);
  }

  const Span hold{draft.held_from, draft.window.end};
  const bool node_is_promised = draft.held_from > draft.window.start;
  Packer packer(state);
  if (const auto* holder = state.find<Reservation>(draft.holder)) packer.freeze(*holder);
  if (const auto plan = node_is_promised ? std::nullopt : packer.place_on(island, hold, draft.count)) {
    carry_out(tx, plan->moves);
  } else if (command.force) {
    draft.forced = true;
    draft.held_from = draft.window.start;
  } else {
    return refuse(
        Code::conflict,
        "This would break a promise to {}. Choose another time, or force it, with credit for what cannot be "
        "replaced.",
        node_is_promised ? holder_named(state, state.get<Instance>(state.node(draft.node).instance()))
                         : holds_above(state, island, hold, island.sellable() - draft.count));
  }
  if (!draft.node.empty()) {
    Node node = state.node(draft.node);
    node.earmark = draft.id;
    tx.put(std::move(node));
  }
  return tx.put(std::move(draft)).id;
}

Decision<> decide(Transaction& tx, const CancelMaintenance& command) {
  const auto* maintenance = tx.state().find<Maintenance>(command.id);
  if (maintenance == nullptr) {
    return refuse(Code::not_found, "The maintenance window {} does not exist, or is over.",
                  quote(command.id));
  }
  finish_maintenance(tx, *maintenance, MaintenanceState::cancelled);
  return {};
}

}  // namespace berth::ledger
