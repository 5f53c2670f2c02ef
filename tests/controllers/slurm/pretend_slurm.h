#pragma once

#include <algorithm>
#include <deque>

#include "controllers/slurm/decide/plan.h"

namespace berth::slurm {

// As much of slurmctld as the controller meets, with the refusals of version 22.05.
class PretendSlurm {
 public:
  ClusterSnapshot state;
  Time now{};

  Reservation* reservation(const std::string& name) {
    const auto found = std::ranges::find(state.reservations, name, &Reservation::name);
    return found != state.reservations.end() ? &*found : nullptr;
  }

  Job& job(JobId id) { return *std::ranges::find(state.jobs, id, &Job::id); }

  // A job that names no reservation must end before any on its node starts.
  Time open_until(const std::string& node) const {
    Time until = kForever;
    for (const Reservation& it : state.reservations) {
      if (it.nodes.contains(node) && it.end > now) until = std::min(until, it.start);
    }
    return until;
  }

  Job& submit(const std::string& user, const std::string& reservation = "") {
    ++last_id_;
    Job job{
        .id = last_id_, .label = std::to_string(last_id_), .user = user, .batch = true, .requeueable = true};
    if (!reservation.empty()) job.reservations = {reservation};
    return state.jobs.emplace_back(std::move(job));
  }

  void start(Job& job, Names nodes, Duration limit) const {
    job.state = Job::State::running;
    job.nodes = std::move(nodes);
    job.start = now;
    set_limit(job, limit);
  }

  void pass(Duration time) {
    saved_.emplace_back(now, state.reservations);
    now += time;
    while (saved_.size() > 1 && saved_[1].first <= now - kSavesWithin) saved_.pop_front();
    for (Job& job : state.jobs) {
      const Reservation* in = job.reservations.empty() ? nullptr : reservation(*job.reservations.begin());
      if (job.holds_nodes() && (job.end <= now || (in != nullptr && in->end <= now)))
        job.state = Job::State::ended;
    }
    std::erase_if(state.reservations, [&](const Reservation& it) { return it.end < now; });
    drop_lost_reservations();
  }

  // Goes back to the oldest reservations that it may have saved.
  void crash() {
    if (!saved_.empty()) state.reservations = saved_.front().second;
    saved_.resize(std::min<std::size_t>(saved_.size(), 1));
    drop_lost_reservations();
  }

  void drop_lost_reservations() {
    for (Job& job : state.jobs) {
      if (job.reservations.empty() || reservation(*job.reservations.begin()) != nullptr) continue;
      job.reservations.clear();
      job.held = job.held || job.state == Job::State::pending;
    }
  }

  // Says whether Slurm took it.
  bool take(const SlurmStep& step) {
    using Kind = SlurmStep::Kind;
    if (step.kind == Kind::create || step.kind == Kind::update) return put(step);
    if (step.kind == Kind::remove) return remove(step.present.name);
    Job& it = job(step.job.id);
    if (it.state == Job::State::ended) return true;
    if (step.kind == Kind::rebook) it.reservations = {step.wanted.name};
    if (step.kind == Kind::release) it.held = false;
    if (step.kind == Kind::set_limit) set_limit(it, step.limit);
    if (step.kind == Kind::set_deadline) it.deadline = step.deadline;
    if (step.kind == Kind::cancel) it.state = Job::State::ended;
    if (step.kind == Kind::requeue) {
      it.state = Job::State::pending;
      it.nodes.clear();
    }
    return true;
  }

 private:
  static constexpr Duration kSavesWithin{5};

  static void set_limit(Job& job, Duration limit) {
    job.limit = limit;
    job.end = limit == kUnlimited ? kForever : job.start + limit;
  }

  bool put(const SlurmStep& step) {
    Reservation* present = reservation(step.wanted.name);
    Reservation wanted = step.wanted;
    if ((present == nullptr) != (step.kind == SlurmStep::Kind::create) || wanted.nodes.empty()) return false;
    wanted.start = std::max(wanted.start, now);
    wanted.flags.insert("SPEC_NODES");
    if (present != nullptr) {
      if (present->start <= now && wanted.start > now) return false;
      if (present->start <= now) wanted.start = present->start;
      wanted.flags.insert(present->flags.begin(), present->flags.end());
    }
    if (wanted.end <= wanted.start) return false;
    (present != nullptr ? *present : state.reservations.emplace_back()) = wanted;
    return true;
  }

  bool remove(const std::string& name) {
    const auto is_in_it = [&](const Job& it) {
      return it.state != Job::State::ended && it.reservations.contains(name);
    };
    if (std::ranges::any_of(state.jobs, is_in_it)) return false;
    std::erase_if(state.reservations, [&](const Reservation& it) { return it.name == name; });
    return true;
  }

  JobId last_id_ = 0;
  std::deque<std::pair<Time, std::vector<Reservation>>> saved_;
};

}  // namespace berth::slurm
