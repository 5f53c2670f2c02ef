#include "ledger/compute/reclaim.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "ledger/compute/hosts.h"
#include "ledger/idle/lending.h"
#include "ledger/nodes/handover.h"
#include "ledger/nodes/maintenance.h"
#include "ledger/placement/footprint.h"

namespace berth::ledger {
namespace {

Span lookahead(const State& state, Time time) {
  return reclaim_lookahead(state.policy(), time);
}

bool is_adopted(const Instance& instance) {
  return instance.role() == Role::host && instance.host().adopted;
}

// A host may have been given notice for a time that is still far off, and passes that on to its machines.
bool lacks_short_notice(const Instance& instance, Time now) {
  return instance.live() && instance.terminate_at > now + kInterruptionNotice;
}

int count_on_unsold_nodes(const State& state, const IslandState& island) {
  return static_cast<int>(
      std::count_if(island.interruptible.begin(), island.interruptible.end(),
                    [&](const auto& entry) { return !is_on_lent_node(state, *entry.second); }));
}

// The slots of open reservations that begin as their owner's last one ends, and so will absorb its work.
class Successors {
 public:
  Successors(const State& state, const IslandState& island) : state_(state), island_(island) {}

  bool take_over(const Instance& instance) {
    if (instance.tenure != Tenure::slot || instance.ends_with_slot || !instance.machine().target.empty() ||
        is_earmarked(state_, instance.node)) {
      return false;
    }
    const Time end = state_.get<Reservation>(instance.reservation_id).span.end;
    if (counted_.insert(instance.account).second) count_slots_of(instance.account);
    return slots_[{instance.account, end, instance.machine().platform, instance.machine().tenancy,
                   instance.instance_type, instance.host_number}]-- > 0;
  }

 private:
  void count_slots_of(const AccountId& account) {
    for (const auto& [serial, next] : state_.holdings(account).reservations) {
      if (next->account != account || next->state != ReservationState::scheduled || !next->open()) continue;
      for (const Placement& placement : next->placements) {
        if (placement.island != island_.name()) continue;
        slots_[{account, next->span.start, next->options().platform, next->options().tenancy,
                next->instance_type, placement.host}] += std::max(0, placement.idle() - next->associated());
      }
    }
  }

  const State& state_;
  const IslandState& island_;
  std::set<std::string> counted_;
  // By account, start, platform, tenancy, type and host.
  std::map<std::tuple<std::string, Time, std::string, std::string, std::string, HostNumber>, int> slots_;
};

// The nodes of dated work that still expects to outstay its hold, which is over by `start`.
int count_outstaying(const State& state, const IslandState& island, Time start) {
  Successors successors(state, island);
  int count = 0;
  std::set<HostNumber> hosts;
  for (const auto& [key, instance] : island.dated) {
    if (key.first > start) break;
    const bool outstays = !instance->ends_with_slot && instance->timetable.held_until <= start;
    if (!outstays || successors.take_over(*instance)) continue;
    if (!instance->is_slice()) {
      ++count;
    } else if (island.host(instance->host_number).held_until(state.now()) <= start) {
      hosts.insert(instance->host_number);
    }
  }
  return count + static_cast<int>(hosts.size());
}

bool has_lead(const State& state, Time start) {
  return start >= state.now() + reclaim_lead(state.policy());
}

int unsold_at(const IslandState& island, Time time) {
  return std::max(0, island.unsold({time, time + kSecond}));
}

int unsold_or_lent_at(const IslandState& island, Time time) {
  return std::max(0, unsold_or_lent(island, {time, time + kSecond}));
}

// What has been allowed to stay beyond its hold so far.
struct Staying {
  NetChange nodes;
  std::map<HostNumber, int> gpus;
  std::set<HostNumber> hosts;  // that are among the nodes

  // Allows one more node for the span, if the island can spare it.
  bool add_node(const IslandState& island, Span span) {
    bool fits = true;
    nodes.for_each_piece(span, [&](Span piece, int others) { fits = fits && island.unsold(piece) > others; });
    if (fits) nodes.add({span.start, kForever}, 1);
    return fits;
  }

  // Whether the host will have its node until the span's end, if only for interruptible work.
  bool keep_node(const IslandState& island, HostNumber number, Span span) {
    span.start = island.host(number).instance->hold.end;
    if (span.empty() || hosts.contains(number)) return true;
    return add_node(island, span) && hosts.insert(number).second;
  }
};

bool may_outstay(const State& state, const IslandState& island, const Instance& instance, Staying& staying) {
  if (instance.ends_with_slot) return false;
  const Span after = lookahead(state, instance.timetable.held_until);
  const bool earmarked = is_earmarked(state, instance.node);
  if (earmarked && state.get<Maintenance>(state.get<Node>(instance.node).earmark).window.start < after.end)
    return false;
  if (!instance.is_slice()) return earmarked || staying.add_node(island, after);

  const HostState& host = island.host(instance.host_number);
  const int gpus = staying.gpus[instance.host_number] + state.gpus_of(instance.instance_type);
  if (host.gpus.peak(after) + gpus > island.node_gpus()) return false;
  if (!earmarked && host.instance != nullptr && !staying.keep_node(island, instance.host_number, after))
    return false;
  staying.gpus[instance.host_number] = gpus;
  return true;
}

// Work in a dated hold that has reached its warning. The oldest stay, if the next holder can spare them.
void close_dated_work(Transaction& tx, const IslandState& island) {
  BySerial<Instance> closing;
  for (const auto& [key, instance] : island.dated) {
    if (key.first > tx.now()) break;
    closing.emplace(instance->serial, instance);
  }
  Staying staying;
  Successors successors(tx.state(), island);
  for (const auto& [serial, instance] : closing) {
    if (successors.take_over(*instance) || may_outstay(tx.state(), island, *instance, staying)) continue;
    const Time end = instance->tenure == Tenure::slot ? tx.get<Reservation>(instance->reservation_id).span.end
                                                      : instance->hold.end;
    // A latecomer gets its two minutes only if that keeps nobody waiting.
    const Time late = instance->ends_with_slot ? tx.now() : std::min(end, tx.now() + kInterruptionNotice);
    give_notice(tx, *instance, std::max(instance->timetable.terminate_at, late));
  }
}

void reclaim_interruptible(Transaction& tx, const IslandState& island) {
  if (island.interruptible.empty()) return;
  int unsold = unsold_or_lent(island, lookahead(tx.state(), tx.now()));
  if (unsold >= std::ssize(island.interruptible)) return;
  std::vector<const Instance*> running;
  for (const auto& [serial, instance] : island.interruptible) {
    if (lacks_short_notice(*instance, tx.now()) && !is_on_lent_node(tx.state(), *instance)) {
      running.push_back(instance);
    }
  }
  // Those who chose to be interruptible go first, newest first.
  const auto rank = [](const Instance* it) { return std::tuple{is_adopted(*it), it->is_spot(), it->serial}; };
  std::sort(running.begin(), running.end(), [&](auto* a, auto* b) { return rank(a) < rank(b); });

  const int spares = island.deliverable() - island.sellable();
  for (const Instance* instance : running) {
    if (unsold + (is_adopted(*instance) ? spares : 0) > 0) {
      --unsold;
    } else {
      give_notice(tx, *instance, tx.now() + kInterruptionNotice);
    }
  }
}

// The same within each host. One that is about to hold no node keeps it only if the island can spare it.
void reclaim_slices(Transaction& tx, const IslandState& island) {
  const State& state = tx.state();
  const Span ahead = lookahead(state, tx.now());
  std::map<HostNumber, std::vector<const Instance*>> by_host;
  for (const auto& [serial, machine] : island.interruptible_slices) {
    if (lacks_short_notice(*machine, tx.now())) by_host[machine->host_number].push_back(machine);
  }
  if (by_host.empty()) return;
  Staying staying;
  for (const auto& [serial, instance] : island.interruptible) {
    if (lacks_short_notice(*instance, tx.now())) staying.nodes.add({tx.now(), kForever}, 1);
  }
  for (auto& [number, machines] : by_host) {
    const HostState& host = island.host(number);
    if (host.instance == nullptr || host.instance->tenure != Tenure::hold) continue;
    int gpus = gpus_unsold_or_lent(state, island, host, ahead) - overdue_gpus(state, host);
    if (!staying.keep_node(island, number, ahead)) gpus = 0;
    std::ranges::stable_sort(machines, {}, &Instance::is_spot);
    for (const Instance* machine : machines) {
      if (gpus >= state.gpus_of(machine->instance_type)) {
        gpus -= state.gpus_of(machine->instance_type);
      } else {
        give_notice(tx, *machine, tx.now() + kInterruptionNotice);
      }
    }
  }
}

}  // namespace

void reclaim(Transaction& tx, const IslandState& island) {
  close_dated_work(tx, island);
  reclaim_interruptible(tx, island);
  reclaim_slices(tx, island);
}

int interruptible_room(const State& state, const IslandState& island) {
  const int unsold =
      unsold_or_lent(island, lookahead(state, state.now())) - count_on_unsold_nodes(state, island);
  return std::clamp(unsold, 0, count_free_nodes(island));
}

bool interruptible_in_the_way(const State& state, const IslandState& island) {
  return count_on_unsold_nodes(state, island) > unsold_or_lent_at(island, state.now());
}

bool waits_for_borrower(const State& state, const IslandState& island, const Instance& launch) {
  const auto is_a_lenders = [&](const Instance& it) {
    return it.tenure == Tenure::slot && it.role() == Role::machine &&
           state.get(it.reservation_id).lending.count > 0;
  };
  if (island.interruptible.empty() || !is_a_lenders(launch)) return false;
  const int spares = island.deliverable() - island.sellable();
  int lacking = count_on_unsold_nodes(state, island) - unsold_or_lent_at(island, state.now()) - spares;
  for (const auto& [serial, other] : island.unbound) {
    if (lacking > 0 && serial != launch.serial && is_a_lenders(*other)) --lacking;
  }
  return lacking > 0;
}

bool too_late_for_notice(const State& state, const IslandState& island, Time start) {
  if (has_lead(state, start)) return false;
  int unwarned = count_outstaying(state, island, start);
  if (unwarned > unsold_at(island, start)) return true;
  for (const auto& [serial, instance] : island.interruptible) {
    // A host that has just been given a slice keeps its node.
    if (island.host(instance->host_number).gpus.load_at(start) > 0) continue;
    unwarned += lacks_short_notice(*instance, state.now()) && !is_on_lent_node(state, *instance) ? 1 : 0;
  }
  return unwarned > unsold_or_lent_at(island, start);
}

Decision<> check_notice_fits(const State& state, const Reservation& reservation) {
  const Time start = reservation.span.start;
  if (start <= state.now() || has_lead(state, start)) return {};
  for (const Placement& placement : reservation.placements) {
    const IslandState& island = state.island(placement.island);
    if (count_outstaying(state, island, start) <= unsold_at(island, start)) continue;
    return refuse(Code::insufficient_capacity,
                  "The nodes cannot be cleared by {}: the work on them needs {} of notice and turnaround.",
                  format_time(start), format_duration(reclaim_lead(state.policy())));
  }
  return {};
}

}  // namespace berth::ledger
