// Each booking's reservation in Slurm, and the limits that make its jobs end with it.

#include <algorithm>
#include <tuple>

#include "base/core/text.h"
#include "controllers/slurm/decide/cluster_view.h"
#include "controllers/slurm/decide/names.h"

namespace berth::slurm {
namespace {

using StepKind = SlurmStep::Kind;

// What Slurm gives a job that has no limit.
constexpr Duration kLongestLimit = 365 * kDay;

// For the jobs of a booking that is taken away. A reservation cannot end before it starts.
constexpr Duration kShortestNotice{5};
constexpr Duration kLongestNotice = 2 * kMinute;

// The sbatch line that tenants are shown has a deadline, --time-min=1 and a signal.
bool runs_to_the_end(const Job& job) {
  return job.deadline.has_value() && job.least_time == kMinute;
}

// A job that names no partition gets its reservation's.
std::string partition_for(const Names& nodes, const std::vector<Partition>& partitions) {
  const auto rank = [](const Partition& it) {
    return std::tuple(it.up, it.open_to_all, it.is_default, it.max_time);
  };
  const Partition* best = nullptr;
  for (const Partition& partition : partitions) {
    if (best != nullptr && rank(partition) <= rank(*best)) continue;
    if (std::ranges::all_of(nodes, [&](const std::string& node) { return partition.nodes.contains(node); }))
      best = &partition;
  }
  return best != nullptr ? best->name : "";
}

void let_in(Reservation& reservation, const std::string& grant) {
  const std::string name = grant.substr(grant.find(':') + 1);
  if (grant.starts_with("account:")) {
    reservation.accounts.insert(to_lower(name));
  } else {
    (grant.starts_with("group:") ? reservation.groups : reservation.users).insert(name);
  }
}

// Slurm refuses a whole list for one unknown name. But a list that it has taken stands, since it may be the
// directory that is at fault.
Reservation with_people(Reservation wanted, const Booking& booking, const Names& unknown, RoundPlan& plan) {
  wanted.users.clear();
  Reservation for_all = wanted;
  for (const std::string& grant : booking.sold->namespaces) {
    let_in(for_all, grant);
    if (unknown.contains(grant)) {
      plan.warnings.push_back(fmt::format("Slurm does not know {}, which has a grant", grant));
    } else {
      let_in(wanted, grant);
    }
  }
  return booking.present != nullptr && is_for_same_people(*booking.present, for_all) ? for_all : wanted;
}

// Nothing if it has no node, or nobody whom Slurm would let in.
std::optional<Reservation> reservation_for(const ClusterView& view, const Booking& booking, RoundPlan& plan) {
  const PlanInput& input = view.input;
  const controllers::Reservation& sold = *booking.sold;
  const std::string name = api::slurm_reservation_name(input.scope.cluster, sold.id);
  Reservation wanted = with_people(closed_reservation(name, {}, {sold.start, sold.terminate_at}), booking,
                                   input.unknown_grants, plan);
  if (is_for_same_people(wanted, {})) {
    plan.warnings.push_back(
        fmt::format("nobody can use {}: its account has no grant that Slurm knows", sold.id));
    return std::nullopt;
  }
  for (const std::string& node : sold.nodes) {
    if (view.nodes.contains(node)) wanted.nodes.insert(node);
  }
  if (wanted.nodes.empty()) return std::nullopt;
  wanted.partition = partition_for(wanted.nodes, input.cluster.partitions);
  if (wanted.partition.empty()) {
    plan.warnings.push_back(
        fmt::format("no job can use all of {}: no one partition has {}", sold.id, hostlist_of(wanted.nodes)));
  }
  return wanted;
}

std::string describe_reservation(const Reservation& it) {
  std::vector<std::string> people;
  for (const Names* names : {&it.users, &it.groups, &it.accounts})
    people.insert(people.end(), names->begin(), names->end());
  return fmt::format("{} on {} for {} from {}{}", it.name, hostlist_of(it.nodes), join(people, ","),
                     format_time(it.start), it.end == kForever ? "" : " to " + format_time(it.end));
}

void remove_reservation(const Reservation& present, RoundPlan& plan) {
  const char* what = present.name.ends_with(kProbeBooking)
                         ? ", with which `berth slurm uninstall` looks for a controller"
                         : "";
  plan.writes.push_back(
      {.kind = StepKind::remove, .summary = "remove " + present.name + what, .present = present});
}

// A reservation cannot be without nodes, and its pending jobs would not survive its removal. So it stays, for
// nobody. Says whether that takes a step.
bool close_reservation(const Reservation& present, Span span, Time now, RoundPlan& plan) {
  Reservation wanted = closed_reservation(present.name, present.nodes, span);
  wanted.partition = present.partition;
  if (serves_as(present, wanted, now)) return false;
  plan.writes.push_back({StepKind::update, "close " + present.name, present, std::move(wanted)});
  return true;
}

// Half of what the turnaround leaves once Slurm has had its time to kill a job.
Duration notice_for(const ClusterView& view) {
  return std::clamp((view.ledger.turnaround - view.input.cluster.config.kill_wait) / 2, kShortestNotice,
                    kLongestNotice);
}

// Slurm ends the jobs of a reservation that has run out, holds those that are pending, and then drops it.
// They are left held, since a booking that was dissociated or lost looks like one that was cancelled.
void retire_booking(const ClusterView& view, const Booking& booking, RoundPlan& plan) {
  const Reservation& present = *booking.present;
  const Time now = view.input.now;
  if (booking.jobs.empty()) return remove_reservation(present, plan);
  if (present.end <= now) return;
  if (booking.forgotten)
    plan.warnings.push_back(
        fmt::format("the ledger does not know {}, whose jobs run on as the queue's", present.name));
  if (view.input.stale || booking.forgotten) {
    close_reservation(present, {present.start, present.end}, now, plan);
    return;
  }
  const bool is_running = std::ranges::any_of(booking.jobs, &Job::holds_nodes);
  const Time end = std::min(present.end, now + (is_running ? notice_for(view) : kShortestNotice));
  if (!close_reservation(present, {std::min(present.start, now), end}, now, plan)) return;
  for (const Job* job : booking.jobs) {
    if (job->state == Job::State::pending)
      plan.warnings.push_back(
          fmt::format("{}'s job {} will be held: {} is gone", job->user, job->label, present.name));
    if (job->state == Job::State::running && runs_to_the_end(*job))
      plan.writes.push_back(job_step(StepKind::signal, *job,
                                     fmt::format("warn job {}: {} is ending", job->label, present.name)));
  }
}

// A node may have to be given back before its booking ends, as for maintenance.
controllers::Deadline deadline_for(const ClusterView& view, const Booking& booking, const Job& job) {
  controllers::Deadline deadline{booking.sold->warn_at,
                                 std::min(booking.sold->terminate_at, job.start + kLongestLimit)};
  for (const std::string& name : job.nodes) {
    const auto found = view.ledger.members.find(name);
    if (found == view.ledger.members.end() || found->second.reservation != booking.sold->id) continue;
    if (found->second.deadline.terminate_at < deadline.terminate_at) deadline = found->second.deadline;
  }
  return deadline;
}

// Slurm times a job's signal by its limit alone, which is in whole minutes. A job that is to run to the end
// stops in the last minute, as its deadline would have it. Any other is never cut short of the end.
std::optional<Duration> limit_for(const ClusterView& view, const Booking& booking, const Job& job) {
  const Time begun = job.limit == kUnlimited || job.end == kForever ? job.start : job.end - job.limit;
  const Time last = deadline_for(view, booking, job).terminate_at;
  const Duration down = std::chrono::floor<std::chrono::minutes>(last - begun);
  const Duration up = std::max<Duration>(std::chrono::ceil<std::chrono::minutes>(last - begun), kMinute);
  if (runs_to_the_end(job)) {
    if (job.limit == down || job.limit == up) return std::nullopt;
    return down >= kMinute && begun + down > view.input.now + kMinute ? down : up;
  }
  if (booking.sold->terminate_at == kForever && last == job.start + kLongestLimit) return std::nullopt;
  const bool was_cut = booking.present != nullptr &&
                       Span{booking.present->end, booking.present->end + kMinute}.contains(job.end);
  return job.limit > up || (was_cut && job.limit < up) ? std::optional(up) : std::nullopt;
}

// Where too little time was left to round the limit down, Slurm's own signal could come after the end.
void warn_if_limit_is_late(const ClusterView& view, const Booking& booking, const Job& job, RoundPlan& plan) {
  const auto [warn_at, terminate_at] = deadline_for(view, booking, job);
  if (!runs_to_the_end(job) || job.end <= terminate_at ||
      !Span{warn_at, terminate_at}.contains(view.input.now))
    return;
  plan.writes.push_back(
      job_step(StepKind::signal, job,
               fmt::format("warn job {}: it must end by {}", job.label, format_time(terminate_at))));
}

void plan_limits(const ClusterView& view, const Booking& booking, RoundPlan& plan) {
  const controllers::Reservation& sold = *booking.sold;
  for (const Job* job : booking.jobs) {
    if (job->state == Job::State::pending && runs_to_the_end(*job) && job->deadline != sold.terminate_at) {
      plan.writes.push_back(
          job_step(StepKind::set_deadline, *job,
                   fmt::format("move the deadline of job {} to the end of {}", job->label, sold.id)));
      plan.writes.back().deadline = sold.terminate_at;
    }
    if (job->state != Job::State::running) continue;
    if (const std::optional<Duration> limit = limit_for(view, booking, *job)) {
      plan.writes.push_back(job_step(StepKind::set_limit, *job,
                                     fmt::format("give job {} a limit of {}, to end with {}", job->label,
                                                 format_duration(*limit), sold.id)));
      plan.writes.back().limit = *limit;
    } else {
      warn_if_limit_is_late(view, booking, *job, plan);
    }
  }
}

void rebook_orphans(const ClusterView& view, const Booking& booking, RoundPlan& plan) {
  for (const Job* job : booking.jobs) {
    const Memory::BookedJob& booked = view.booked_jobs.at(job->id);
    if (!booked.orphaned || job->state == Job::State::completing) continue;
    plan.writes.push_back(job_step(StepKind::rebook, *job,
                                   fmt::format("put job {} back in {}", job->label, booking.present->name)));
    plan.writes.back().wanted = *booking.present;
    if (job->held && !booked.held)
      plan.writes.push_back(job_step(StepKind::release, *job, "release job " + job->label));
  }
}

void warn_of_wide_jobs(const Booking& booking, RoundPlan& plan) {
  const std::int64_t nodes = std::ssize(booking.present->nodes);
  for (const Job* job : booking.jobs) {
    if (job->state != Job::State::pending || job->held || job->least_nodes <= nodes) continue;
    plan.warnings.push_back(fmt::format("{}'s job {} waits for {} nodes, but {} has {}", job->user,
                                        job->label, job->least_nodes, booking.sold->id, nodes));
  }
}

// Slurm's scheduler does not run when a reservation starts, and may not for a minute. Any change to a job
// makes it.
void wake_scheduler(const ClusterView& view, const Booking& booking, RoundPlan& plan) {
  const std::string& id = booking.sold->id;
  if (!Span{booking.sold->start, booking.sold->start + kMinute}.contains(view.input.now)) return;
  plan.memory.begun.insert(id);
  if (view.input.memory.begun.contains(id)) return;
  const auto waiting = std::ranges::find_if(booking.jobs, [](const Job* job) {
    return job->state == Job::State::pending && !job->held && job->reservations.size() == 1;
  });
  if (waiting == booking.jobs.end()) return;
  plan.writes.push_back(job_step(StepKind::rebook, **waiting, "wake the scheduler for " + id));
  plan.writes.back().wanted = *booking.present;
}

// Says whether Slurm has it open to its users.
bool plan_reservation(const ClusterView& view, const Booking& booking, RoundPlan& plan) {
  const Time now = view.input.now;
  std::optional<Reservation> wanted = reservation_for(view, booking, plan);
  if (booking.present == nullptr) {
    if (wanted)
      plan.writes.push_back({StepKind::create, "reserve " + describe_reservation(*wanted), {}, *wanted});
    return false;
  }
  const Reservation& present = *booking.present;
  // Slurm lets neither of these be undone.
  const bool began_early = present.start <= now && booking.sold->start > now;
  const std::string flag = harmful_flag(present);
  if ((!wanted || began_early || !flag.empty()) && booking.jobs.empty()) {
    remove_reservation(present, plan);
    return false;
  }
  if (!flag.empty()) plan.warnings.push_back(fmt::format("take the flag {} off {}", flag, present.name));
  if (!wanted || began_early) {
    const Time start = present.start <= now ? present.start : booking.sold->start;
    close_reservation(present, {start, booking.sold->terminate_at}, now, plan);
    return false;
  }
  if (wanted->partition.empty()) wanted->partition = present.partition;
  if (serves_as(present, *wanted, now) && present.partition == wanted->partition) return true;
  plan.writes.push_back({StepKind::update, "change to " + describe_reservation(*wanted), present, *wanted});
  return false;
}

}  // namespace

void plan_bookings(ClusterView& view, RoundPlan& plan) {
  std::vector<Booking*> live;
  for (auto& [id, booking] : view.bookings) {
    if (booking.sold != nullptr) live.push_back(&booking);
    if (booking.sold == nullptr && booking.present != nullptr) retire_booking(view, booking, plan);
  }
  std::ranges::stable_sort(live, {}, [](const Booking* it) { return it->sold->start; });
  for (Booking* booking : live) {
    // The limits go first, while the reservation still shows which jobs were to end with it.
    if (!view.input.stale) plan_limits(view, *booking, plan);
    booking->open = plan_reservation(view, *booking, plan);
    if (!booking->open) continue;
    rebook_orphans(view, *booking, plan);
    wake_scheduler(view, *booking, plan);
    warn_of_wide_jobs(*booking, plan);
  }
}

}  // namespace berth::slurm
