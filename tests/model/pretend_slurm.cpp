#include "model/pretend_slurm.h"

#include <algorithm>

#include "model/finding.h"

namespace berth::model {
namespace {

using LeaseSteps = std::chrono::duration<std::int64_t, std::ratio<600>>;

// A lease can run on a node that never joined, if the driver was taken away in the meantime.
const Instance* running_lease(const State& state, const std::string& node) {
  const Node record = state.node(node);
  const auto* holder = state.find<Instance>(record.instance());
  return record.cluster == kSlurm && holder != nullptr && holder->is_lease() &&
                 holder->state == InstanceState::running
             ? holder
             : nullptr;
}

}  // namespace

std::optional<ReportQueue> PretendSlurm::act(const State& state) {
  std::erase_if(members_, [&](const auto& entry) { return state.island_of_node(entry.first) == nullptr; });
  start_jobs(state);
  if (!is_alive(state)) return std::nullopt;
  if (step_ == Step::read && report_ && dice_.one_in(10)) return report_;  // the reply was lost
  while (!dice_.one_in(8)) {
    switch (step_) {
      case Step::read:
        read(state);
        step_ = Step::move_fences;
        break;
      case Step::move_fences:
        // Slurm does not take every change, and the report then says so.
        for (auto& [name, member] : members_) {
          if (!dice_.one_in(5)) member.fence = member.next_fence;
        }
        ends_ = next_ends_;
        start_jobs(state);
        step_ = Step::survey;
        break;
      case Step::survey:
        // Of a job that no fence allowed, the ledger can know only once it has been told.
        if (!dice_.one_in(6)) {
          enrol(state);
          find_strays(state);
          step_ = Step::read;
          return report_ = survey(state);
        }
        report_ = survey(state);
        step_ = Step::send;
        return std::nullopt;
      case Step::send:
        step_ = Step::read;
        return report_;
    }
  }
  return std::nullopt;
}

bool PretendSlurm::drain(const State& state, const std::string& node) {
  if (state.now() < alive_from_ || step_ == Step::send) return false;
  const auto found = members_.find(node);
  if (found == members_.end()) return true;
  Member& member = found->second;
  member.fence = member.next_fence = {};
  member.busy_until = member.adopted_until;
  report_.reset();
  return member.adopted_until <= state.now();
}

void PretendSlurm::require_undisturbed(const State& state) const {
  for (const auto& [name, member] : members_) {
    const Time until = std::max(member.fence, member.busy_until);
    if (until <= state.now() || state.island_of_node(name) == nullptr) continue;
    const Node node = state.node(name);
    const auto* holder = state.find<Instance>(node.instance());
    require(node.health != Health::healthy || (holder != nullptr && holder->is_lease()),
            "at {}, {} is not the queue's, though its jobs may run until {}", format_time(state.now()), name,
            format_time(until));
  }
}

bool PretendSlurm::is_alive(const State& state) {
  if (state.now() >= alive_from_ && dice_.one_in(death_in_)) {
    alive_from_ = state.now() + dice_.pick({kSecond, 10 * kMinute, 3 * kHour, kDay});
    step_ = Step::read;
    report_.reset();
  }
  return state.now() >= alive_from_;
}

void PretendSlurm::start_jobs(const State& state) {
  for (auto& [name, member] : members_) {
    if (member.fence <= state.now() || dice_.one_in(2)) continue;
    const Time end = member.fence - (member.fence - state.now()) * dice_.pick({0, 0, 1, 3}) / 4;
    member.busy_until = dice_.one_in(10) ? member.adopted_until : std::max(member.busy_until, end);
  }
}

void PretendSlurm::read(const State& state) {
  for (auto& [name, member] : members_) {
    const Instance* holder = running_lease(state, name);
    member.next_fence = holder != nullptr ? holder->lease().open_until : Time{};
  }
  next_ends_.clear();
  for (const auto& [serial, booking] : state.cluster_state(kSlurm).reservations)
    next_ends_[booking->id] = booking->timetable.terminate_at;
}

// The operator adds and removes nodes, and changes their leases.
void PretendSlurm::enrol(const State& state) {
  for (const IslandState& island : state.islands()) {
    for (const std::string& name : island.spec->nodes) {
      if (!wanted_.contains(name) || dice_.one_in(300)) wanted_[name] = !dice_.one_in(left_out_in_);
      if (!wanted_.at(name)) {
        members_.erase(name);
      } else if (!members_.contains(name) || dice_.one_in(30)) {
        members_[name].lease = dice_.pick({Duration(), Duration(), 20 * kMinute, 3 * kHour, 3 * kHour, kDay});
      }
    }
  }
}

// Jobs that were there before Berth, and those whose limit somebody has raised.
void PretendSlurm::find_strays(const State& state) {
  for (auto& [name, member] : members_) {
    const Node node = state.node(name);
    const bool is_new = !state.get<Cluster>(kSlurm).roster.contains(name);
    const bool is_unused = node.health == Health::healthy && !node.occupied() && node.orders.empty() &&
                           (node.cluster == kSlurm || (is_new && node.cluster.empty()));
    if ((!is_unused && running_lease(state, name) == nullptr) || !dice_.one_in(is_new ? 3 : 200)) continue;
    member.busy_until = std::max(member.busy_until, state.now() + dice_.pick({kMinute, 5 * kHour, 3 * kDay}));
    if (is_new) member.adopted_until = member.busy_until;
  }
}

ReportQueue PretendSlurm::survey(const State& state) {
  ReportQueue report{.cluster = kSlurm, .watched_since = alive_from_};
  for (const auto& [name, member] : members_) {
    const Time wanted =
        member.lease > Duration() ? Time(std::chrono::ceil<LeaseSteps>(state.now() + member.lease)) : Time{};
    report.nodes.push_back({name, wanted, member.fence});
    if (member.busy_until > state.now()) report.nodes.back().busy_until = member.busy_until;
  }
  for (const auto& [id, end] : ends_) report.bookings.push_back({id, end, dice_.one_in(used_in_)});
  return report;
}

}  // namespace berth::model
