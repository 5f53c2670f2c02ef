#include "ledger/compute/hosts.h"

#include <algorithm>

#include "ledger/compute/tenure.h"
#include "ledger/nodes/handover.h"
#include "ledger/placement/footprint.h"

namespace berth::ledger {
namespace {

template <typename Counts>
int gpus_where(const State& state, const HostState& host, Counts counts) {
  int gpus = 0;
  for (const auto& [serial, machine] : host.machines) {
    if (counts(*machine)) gpus += state.gpus_of(machine->instance_type);
  }
  return gpus;
}

bool any_is_live(const HostState& host) {
  return std::ranges::any_of(host.machines, [](const auto& entry) { return entry.second->live(); });
}

void set_tenure(const State& state, const HostState& host, Instance& draft) {
  const Time held_until = host.held_until(state.now());
  if (held_until > state.now()) {
    draft.tenure = Tenure::hold;
    draft.hold = {draft.hold.empty() ? state.now() : draft.hold.start, held_until};
    draft.timetable = {.held_until = held_until};
    draft.release_due = kForever;
    return;
  }
  if (draft.tenure != Tenure::overdue) make_interruptible(state, draft);
  if (!draft.leaving()) return;
  for (const auto& [serial, machine] : host.machines) {
    draft.release_due = std::min(draft.release_due, std::max(state.now(), machine->release_due));
  }
}

// What runs there has no claim on the host, so it goes on under another number, and the slices that are still
// to come may have any node.
void leave_to_later_slices(Transaction& tx, const IslandState& island, const Instance& instance) {
  const HostNumber number = new_host_number(island);
  for (const Instance* machine : snapshot(island.host(instance.host_number).machines))
    tx.edit(*machine, [&](Instance& draft) { draft.host_number = number; });
  tx.edit(instance, [&](Instance& draft) { draft.host_number = number; });
}

void fit_instance(Transaction& tx, const IslandState& island, const Instance& instance) {
  const auto host = [&]() -> const HostState& { return island.host(instance.host_number); };
  const auto fit = [&] {
    tx.edit(instance, [&](Instance& draft) { set_tenure(tx.state(), host(), draft); });
  };
  fit();
  if (instance.tenure != Tenure::hold && !host().reservations.empty())
    leave_to_later_slices(tx, island, instance);
  // Where slices still hold its node, it stays until that has been cleaned, so that the next launch has it.
  const bool cleaning = !host().machines.empty() || instance.state == InstanceState::pending;
  const bool needed =
      any_is_live(host()) || (cleaning && instance.tenure == Tenure::hold && !instance.node.empty());
  if (instance.live() && !needed) {
    terminate(tx, instance, {"Server.HostEmptied", "Its last machine has gone"});
    fit();
  }
  if (instance.live() && instance.tenure == Tenure::interruptible && instance.node.empty())
    terminate(tx, instance, kNoCapacity);
}

void open_instance(Transaction& tx, const IslandState& island, HostNumber number) {
  Instance draft = draft_instance(tx, island, {.use = Host{}, .host_number = number});
  set_tenure(tx.state(), island.host(number), draft);
  try_to_bind(tx, draft);
  tx.put(std::move(draft));
}

// A node that could not be cleaned is taken out of service, but not from under anybody.
void fail_if_unreleased(Transaction& tx, const HostState& host) {
  const auto unreleased = std::ranges::find_if(
      host.machines, [](const auto& entry) { return entry.second->machine().unreleased; });
  const auto runs = [](const auto& entry) { return entry.second->state == InstanceState::running; };
  if (unreleased == host.machines.end() || std::ranges::any_of(host.machines, runs)) return;
  const Instance& machine = *unreleased->second;
  fail_node(tx, NodeName(machine.node), "The driver could not release " + machine.id);
}

}  // namespace

void tend_host(Transaction& tx, const IslandState& island, HostNumber number) {
  if (!island.host(number).cluster().empty()) return;
  fail_if_unreleased(tx, island.host(number));
  if (island.host(number).instance == nullptr && any_is_live(island.host(number)))
    open_instance(tx, island, number);
  const Instance* instance = island.host(number).instance;
  if (instance != nullptr) {
    fit_instance(tx, island, *instance);
    number = instance->host_number;
  }
  for (const Instance* machine : snapshot(island.host(number).machines)) {
    const bool goes_with_it = !machine->node.empty() || machine->tenure == Tenure::interruptible;
    if (instance != nullptr && instance->live() && goes_with_it && machine->live() &&
        instance->terminate_at < machine->terminate_at)
      give_notice(tx, *machine, instance->terminate_at);
    if (machine->state != InstanceState::running) advance_handover(tx, *machine);
  }
  if (instance != nullptr && instance->state != InstanceState::running) advance_handover(tx, *instance);
}

HostNumber new_host_number(const IslandState& island) {
  return island.hosts.empty() ? 1 : island.hosts.rbegin()->first + 1;
}

bool takes_slices(const State& state, const HostState& host, Span span) {
  const Instance* instance = host.instance;
  if (instance == nullptr) return true;
  if (instance->tenure != Tenure::hold || instance->gave_up()) return false;
  const Time held_until = host.held_until(state.now());
  if (span.start > held_until) return true;
  const auto* window = state.find<Maintenance>(state.node(instance->node).earmark);
  return instance->live() && !instance->noticed() && overdue_gpus(state, host) == 0 &&
         (window == nullptr || (!window->forced && span.end <= held_until));
}

bool may_keep_host(const State& state, const HostState& host, Span span) {
  const Instance* instance = host.instance;
  if (instance == nullptr || (span.start > instance->hold.end && instance->tenure == Tenure::hold))
    return true;
  return instance->live() && !instance->noticed() &&
         (!is_earmarked(state, instance->node) || span.end <= instance->hold.end);
}

int overdue_gpus(const State& state, const HostState& host) {
  return gpus_where(state, host, [&](const Instance& it) {
    return is_overdue(it) ||
           (it.tenure == Tenure::slot && state.get<Reservation>(it.reservation_id).lapsed());
  });
}

int interruptible_gpus(const State& state, const HostState& host) {
  return gpus_where(state, host, [](const Instance& it) { return it.tenure == Tenure::interruptible; });
}

int gpus_without_notice(const State& state, const HostState& host, Time start) {
  if (start >= state.now() + reclaim_lead(state.policy())) return 0;
  return gpus_where(state, host, [&](const Instance& it) {
    return it.live() && !it.noticed() && !it.ends_with_slot && !it.holds_for_ever() &&
           it.timetable.held_until <= start;
  });
}

HostNumber host_of_interruptible(const State& state, const IslandState& island, int gpus) {
  for (const auto& [serial, instance] : island.interruptible) {
    if (instance->hosts_machines() &&
        interruptible_room_on(state, island, island.host(instance->host_number)) >= gpus)
      return instance->host_number;
  }
  return 0;
}

int interruptible_room_on(const State& state, const IslandState& island, const HostState& host) {
  const Instance* instance = host.instance;
  if (!host.cluster().empty() || overdue_gpus(state, host) > 0) return 0;
  if (instance != nullptr && (!instance->live() || instance->noticed() || instance->node.empty() ||
                              is_earmarked(state, instance->node)))
    return 0;
  const Span ahead = reclaim_lookahead(state.policy(), state.now());
  const bool keeps_node = (instance != nullptr && instance->tenure == Tenure::interruptible) ||
                          host.held_until(ahead.start) >= ahead.end;
  return keeps_node
             ? std::max(0, island.node_gpus() - host.gpus.peak(ahead) - interruptible_gpus(state, host))
             : 0;
}

}  // namespace berth::ledger
