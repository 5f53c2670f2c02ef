// Failures, repairs, and reports from whoever carries out a node's orders.

#include "base/core/text.h"
#include "ledger/compute/tenure.h"
#include "ledger/engine/checks.h"
#include "ledger/nodes/handover.h"

namespace berth::ledger {
namespace {

bool prepares(const NodeOrder& order) {
  return order.action == OrderAction::provision || order.action == OrderAction::start ||
         order.action == OrderAction::join;
}

// A machine that had run before goes back to being stopped.
void abandon_launch(Transaction& tx, const Instance& instance, const Cause& cause) {
  if (instance.role() == Role::machine && instance.machine().restarting) return stop(tx, instance, cause);
  terminate(tx, instance, cause);
}

// The instance stays pending, and waits for another node.
void unbind(Transaction& tx, const Instance& instance) {
  if (instance.node.empty()) return;
  order_release(tx, instance);
  if (!instance.is_slice()) tx.edit(tx.get<Node>(instance.node), [](Node& node) { node.occupant = {}; });
  tx.edit(instance, [](Instance& draft) {
    draft.node.clear();
    if (draft.role() == Role::machine) {
      draft.machine().access = {};
      draft.machine().gpus.clear();
      return;
    }
    draft.edit_membership() = {.cluster = draft.cluster(), .gave_up = draft.nodes_tried >= kMaxNodesTried};
  });
}

void evacuate(Transaction& tx, const Instance& instance, const std::string& reason) {
  const Cause cause{"Server.InternalError",
                    reason.empty() ? "Its node failed" : "Its node failed: " + reason};
  if (instance.hosts_machines()) {
    for (const Instance* machine :
         snapshot(tx.state().island(instance.island).host(instance.host_number).machines)) {
      if (machine->node.empty()) tx.edit(*machine, [](Instance& draft) { ++draft.nodes_tried; });
      if (machine->machine().unreleased) order_release(tx, *machine);
      evacuate(tx, *machine, reason);
    }
    terminate(tx, instance, cause);
  } else if (instance.state == InstanceState::pending && !instance.is_lease()) {
    const bool may_try_again = instance.role() != Role::machine || instance.nodes_tried < kMaxNodesTried;
    if (may_try_again && instance.tenure != Tenure::interruptible) return unbind(tx, instance);
    abandon_launch(tx, instance, cause);
  } else if (instance.live()) {
    terminate(tx, instance, cause);
  }
  finish_leaving(tx, instance);
}

void complete_first_order(Transaction& tx, const Node& node) {
  tx.edit(node, [](Node& edited) {
    const NodeOrder order = edited.orders.front();
    edited.orders.erase(edited.orders.begin());
    if (order.action == OrderAction::join) edited.cluster = order.cluster;
    if (order.action == OrderAction::leave && edited.cluster == order.cluster) leave_cluster(edited);
    recover_if_clean(edited);
  });
}

void refuse_request(Transaction& tx, const Node& node, const std::string& reason) {
  const InstanceId instance_id = node.orders.front().instance_id;
  tx.edit(node, [](Node& edited) { edited.orders.erase(edited.orders.begin()); });
  const auto* instance = tx.state().find<Instance>(instance_id);
  if (instance == nullptr || !instance->live() || instance->node != node.id) return;
  // A lease is for this very node, and would only ask again at the next report.
  if (instance->is_lease()) return fail_node(tx, NodeName(node.id), reason);
  if (instance->role() == Role::machine)
    return abandon_launch(tx, *instance, {"Client.InvalidParameterValue", reason});
  unbind(tx, *instance);
  tx.edit(*instance, [&](Instance& draft) {
    draft.edit_membership().gave_up = true;
    draft.reason = reason;
  });
}

bool has_running_neighbours(const State& state, const Instance* machine, const Node& node) {
  if (machine == nullptr || !machine->is_slice() || machine->node != node.id) return false;
  return std::ranges::any_of(
      state.island(machine->island).host(machine->host_number).machines, [&](const auto& entry) {
        return entry.second != machine && entry.second->state == InstanceState::running;
      });
}

// One machine's order has failed, which is no reason to end its neighbours. Its GPUs stay out of use unless
// they are released.
void fail_alone(Transaction& tx, const Node& node, const Instance& machine, const std::string& reason) {
  const NodeOrder order = node.orders.front();
  tx.edit(node, [](Node& edited) { edited.orders.erase(edited.orders.begin()); });
  if (prepares(order) && machine.live()) abandon_launch(tx, machine, {"Server.InternalError", reason});
  if (order.action != OrderAction::release) return;
  tx.edit(machine, [&](Instance& draft) {
    draft.machine().unreleased = true;
    draft.release_due = std::min(draft.release_due, tx.now());
  });
}

void release_again(Transaction& tx, const IslandState& island, const Node& node) {
  const auto* host = tx.state().find<Instance>(node.instance());
  if (host == nullptr || !host->hosts_machines()) return;
  for (const Instance* machine : snapshot(island.host(host->host_number).machines)) {
    if (!machine->machine().unreleased) continue;
    order_release(tx, *machine);
    tx.edit(*machine, [](Instance& draft) { draft.machine().unreleased = false; });
  }
}

}  // namespace

void fail_node(Transaction& tx, const NodeName& name, const std::string& reason) {
  Node draft = tx.state().node(name);
  draft.health = Health::failed;
  draft.reason = reason;
  const Node& node = tx.put(std::move(draft));
  if (const auto* occupant = tx.state().find<Instance>(node.instance())) evacuate(tx, *occupant, reason);
  // What would clean the node is kept for when it comes back.
  tx.edit(node, [](Node& edited) {
    std::erase_if(edited.orders, [](const NodeOrder& order) {
      return prepares(order) || order.action == OrderAction::stop || order.action == OrderAction::warn;
    });
  });
}

Decision<> decide(Transaction& tx, const FailNode& command) {
  BERTH_TRY(island_of_known_node(tx.state(), command.name));
  BERTH_TRY(check_reason(command.reason));
  if (tx.state().node(command.name).health != Health::failed) fail_node(tx, command.name, command.reason);
  return {};
}

Decision<> decide(Transaction& tx, const RestoreNode& command) {
  const IslandState& island = *BERTH_TRY(island_of_known_node(tx.state(), command.name));
  const auto* node = tx.state().find<Node>(command.name);
  if (node == nullptr) return {};
  if (node->health != Health::failed) {
    release_again(tx, island, *node);
    return {};
  }
  tx.edit(*node, [](Node& edited) {
    edited.health = Health::restoring;
    edited.reason.clear();
    recover_if_clean(edited);
  });
  // Whatever stopped nodes from joining may have been mended too.
  for (const Instance* instance : snapshot(island.in_transition)) {
    if (instance->gave_up())
      tx.edit(*instance, [](Instance& draft) {
        draft.nodes_tried = 0;
        draft.edit_membership().gave_up = false;
      });
  }
  return {};
}

Decision<> decide(Transaction& tx, const ReportOrder& command) {
  const auto* node = tx.state().find<Node>(command.node);
  if (node == nullptr || node->orders.empty() || node->orders.front().id != command.order) return {};
  const NodeOrder& order = node->orders.front();
  const auto* instance = tx.state().find<Instance>(order.instance_id);
  if (command.verdict == ReportOrder::Verdict::done || order.action == OrderAction::warn) {
    if (prepares(order) && instance != nullptr && instance->role() == Role::machine &&
        instance->node == node->id)
      tx.edit(*instance, [&](Instance& draft) { draft.machine().access = command.access; });
    complete_first_order(tx, *node);
  } else if (command.verdict == ReportOrder::Verdict::request_at_fault && prepares(order)) {
    refuse_request(tx, *node, command.reason);
  } else if (has_running_neighbours(tx.state(), instance, *node)) {
    fail_alone(tx, *node, *instance, command.reason);
  } else {
    fail_node(tx, command.node, command.reason);
  }
  return {};
}

}  // namespace berth::ledger
