#include "ledger/compute/hosts.h"

#include <algorithm>
#include <optional>

#include "ledger/compute/tenure.h"
#include "ledger/idle/lending.h"
#include "ledger/nodes/handover.h"
#include "ledger/placement/footprint.h"
#include "ledger/products/pod/pod_hosts.h"

namespace berth::ledger {
namespace {

const Cause kEmptied{"Server.HostEmptied", "Its last slot has gone"};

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

bool needs_instance(const State& state, const HostState& host) {
  return any_is_live(host) || std::ranges::any_of(host.slots, [&](const auto& entry) {
           return entry.second->is_future() && entry.second->held_from <= state.now();
         });
}

// How the host's present hold ends, if it has one. Machines are given notice one by one, but pods through
// their node, so that follows the last of their slots.
std::optional<Timetable> timetable_of(const State& state, const HostState& host) {
  if (host.slots.empty()) {
    const Time held_until = host.held_until(state.now());
    return held_until > state.now() ? std::optional(Timetable{.held_until = held_until}) : std::nullopt;
  }
  std::vector<const PodSlot*> slots = snapshot(host.slots);
  std::ranges::stable_sort(slots, {}, &PodSlot::held_from);
  std::optional<Timetable> last;
  Time kept_until = state.now();  // a slot that begins by then keeps the node from being wound down
  for (const PodSlot* slot : slots) {
    if (slot->held_from > kept_until) break;
    if (last && slot->timetable.held_until <= last->held_until) continue;
    last = slot->timetable;
    const auto* reservation = state.find<Reservation>(slot->reservation_id);
    if (reservation != nullptr) kept_until = std::max(kept_until, reservation->span.end);
  }
  return last;
}

void set_tenure(const State& state, const HostState& host, Instance& draft) {
  if (const std::optional<Timetable> timetable = timetable_of(state, host)) {
    if (timetable->held_until > draft.timetable.held_until) draft.terminate_at = kForever;
    draft.tenure = Tenure::hold;
    draft.hold = {draft.hold.empty() ? state.now() : draft.hold.start, timetable->held_until};
    draft.timetable = *timetable;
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

// A node may be slow to leave its cluster. Once no slot holds it, it keeps what remains of its hold for as
// long as that takes, unless that has been sold already.
void wind_down(Transaction& tx, const IslandState& island, const Instance& instance) {
  if (timetable_of(tx.state(), island.host(instance.host_number))) return;
  const Span rest = instance.hold.intersect({tx.now(), kForever});
  const bool has_room = !rest.empty() && tx.room(island, rest) > 0;
  tx.edit(instance, [&](Instance& draft) {
    draft.host_number = 0;
    if (has_room || draft.tenure != Tenure::hold) return;
    make_interruptible(tx.state(), draft);
    if (draft.leaving()) draft.release_due = std::min(draft.release_due, tx.now() + tx.policy().turnaround);
  });
  terminate(tx, instance, kEmptied);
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

void tend_machines(Transaction& tx, const IslandState& island, HostNumber number) {
  const Instance* instance = island.host(number).instance;
  for (const Instance* machine : snapshot(island.host(number).machines)) {
    const bool goes_with_it = !machine->node.empty() || machine->tenure == Tenure::interruptible;
    if (instance != nullptr && instance->live() && goes_with_it && machine->live() &&
        instance->terminate_at < machine->terminate_at)
      give_notice(tx, *machine, instance->terminate_at);
    if (machine->state != InstanceState::running) advance_handover(tx, *machine);
  }
  if (instance == nullptr || instance->state == InstanceState::running) return;
  const NodeName node = instance->node;
  advance_handover(tx, *instance);
  if (instance->tenure != Tenure::none || node.empty()) return;
  if (const Instance* heir = heir_to(island, node)) advance_handover(tx, *heir);
}

}  // namespace

void tend_host(Transaction& tx, const IslandState& island, HostNumber number) {
  fail_if_unreleased(tx, island.host(number));
  const Instance* instance = island.host(number).instance;
  if (instance == nullptr && needs_instance(tx.state(), island.host(number)))
    instance = &open_instance(tx, {island.name(), number}, ClusterName(island.host(number).cluster()));
  if (instance == nullptr) return tend_machines(tx, island, number);
  if (instance->hosts_pods()) tend_slots(tx, *instance);
  fit_instance(tx, *instance);
  if (instance->hosts_machines()) tend_machines(tx, island, instance->host_number);
}

const Instance& open_instance(Transaction& tx, const Site& site, const ClusterName& cluster,
                              const NodeName& node) {
  const IslandState& island = tx.state().island(site.island);
  Instance draft = draft_instance(tx, island, {.use = Host{{cluster}}, .host_number = site.host});
  set_tenure(tx.state(), island.host(site.host), draft);
  if (node.empty()) {
    try_to_bind(tx, draft);
  } else if (is_vacant(tx.state(), node)) {
    bind_node(tx, draft, node);
  } else {
    draft.host().awaited_node = node;
  }
  return tx.put(std::move(draft));
}

void fit_instance(Transaction& tx, const Instance& instance) {
  const IslandState& island = tx.state().island(instance.island);
  const bool has_slots = !tx.state().slots_on(instance.id).empty();
  if (instance.hosts_pods() && (instance.leaving() || !has_slots)) return wind_down(tx, island, instance);

  const auto host = [&]() -> const HostState& { return island.host(instance.host_number); };
  const auto fit = [&] {
    tx.edit(instance, [&](Instance& draft) { set_tenure(tx.state(), host(), draft); });
  };
  fit();
  if (instance.tenure != Tenure::hold && !(host().reservations.empty() && host().slots.empty()))
    leave_to_later_slices(tx, island, instance);
  // Where slices still hold its node, it stays until that has been cleaned, so that the next launch has it.
  const bool cleaning = !host().machines.empty() || instance.state == InstanceState::pending;
  const bool needed = has_slots || any_is_live(host()) ||
                      (cleaning && instance.tenure == Tenure::hold && !instance.node.empty());
  if (instance.live() && !needed) {
    terminate(tx, instance, kEmptied);
    fit();
  }
  if (instance.live() && instance.tenure == Tenure::interruptible && instance.node.empty())
    terminate(tx, instance, kNoCapacity);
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
  return instance->live() && !instance->noticed() && instance->host().forced_out_at == kForever &&
         overdue_gpus(state, host) == 0 && (window == nullptr || (!window->forced && span.end <= held_until));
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
             ? std::max(0, gpus_unsold_or_lent(state, island, host, ahead) - interruptible_gpus(state, host))
             : 0;
}

}  // namespace berth::ledger
