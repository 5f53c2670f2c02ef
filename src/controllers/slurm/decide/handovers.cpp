// The only place where a job is ended. One that was there before Berth, one in the site's own reservation,
// and one on a node that its booking has, never is.

#include <algorithm>

#include "controllers/slurm/decide/cluster_view.h"

namespace berth::slurm {
namespace {

using controllers::MemberNode;
using controllers::NodeUse;

// By when the ledger needs the queue's jobs gone from the node.
Time needed_at(const ClusterView& view, const MemberNode& member) {
  if (member.failed) return kForever;
  if (member.drain_order) return kClosed;
  if (member.use == NodeUse::none) return kForever;
  if (!member.lease) return kClosed;
  const api::Lease& lease = *member.lease;
  return lease.clear_at > lease.held_until ? lease.held_until - view.ledger.turnaround : kForever;
}

// If slurmctld forgot a booking while no controller was there to see, its jobs look like the queue's.
bool looks_booked(const ClusterView& view, const FencedNode& fenced, const Job& job) {
  const std::string& id = fenced.member->reservation;
  if (!view.is_entitled(id, fenced.node->name)) return false;
  const controllers::Reservation& sold = *view.bookings.at(id).sold;
  return job.start >= sold.start && sold.namespaces.contains("user:" + job.user);
}

// Why the job must go now; empty if it may stay.
std::string grounds_against(const ClusterView& view, const FencedNode& fenced, const NodeJob& holder) {
  const std::string& name = fenced.node->name;
  const Job& job = *holder.job;
  const Time now = view.input.now;
  if (!holder.booking.empty()) {
    const Booking& booking = view.bookings.at(holder.booking);
    if (booking.sold != nullptr)
      return view.is_entitled(holder.booking, name)
                 ? ""
                 : fmt::format("{} no longer has {}", holder.booking, name);
    return booking.present == nullptr || booking.present->end <= now ? holder.booking + " has ended" : "";
  }
  if (fenced.member == nullptr || holder.sites || job.start <= fenced.member->known_since) return "";
  const Time needed = needed_at(view, *fenced.member);
  if (needed > now || looks_booked(view, fenced, job)) return "";
  // One whose limit has passed is being ended by Slurm.
  return needed == kClosed || end_of(job, now) > needed ? name + " is needed" : "";
}

void end_jobs(const ClusterView& view, const FencedNode& fenced, std::set<JobId>& ended, RoundPlan& plan) {
  for (const NodeJob& holder : fenced.jobs) {
    const Job& job = *holder.job;
    const std::string grounds =
        job.state == Job::State::completing ? "" : grounds_against(view, fenced, holder);
    if (grounds.empty() || !ended.insert(job.id).second) continue;
    const bool has_future = holder.booking.empty() || view.bookings.at(holder.booking).sold != nullptr;
    const bool again = has_future && job.requeueable;
    plan.writes.push_back(
        job_step(again ? SlurmStep::Kind::requeue : SlurmStep::Kind::cancel, job,
                 fmt::format("{} job {}: {}", again ? "requeue" : "cancel", job.label, grounds)));
  }
}

// The nodes on which Slurm could still start a job for a booking that no longer has them.
Names wrongly_reserved(const ClusterView& view) {
  Names nodes;
  const Time now = view.input.now;
  for (const auto& [id, booking] : view.bookings) {
    const Reservation* present = booking.present;
    if (present == nullptr || !Span{present->start, present->end}.contains(now)) continue;
    if (is_for_same_people(*present, closed_reservation("", {}, {}))) continue;
    for (const std::string& node : present->nodes) {
      if (!view.is_entitled(id, node)) nodes.insert(node);
    }
  }
  return nodes;
}

bool is_drained(const ClusterView& view, const FencedNode& fenced, RoundPlan& plan) {
  const std::string& name = fenced.node->name;
  bool empty = true;
  for (const NodeJob& holder : fenced.jobs) {
    const Job& job = *holder.job;
    if (view.is_entitled(holder.booking, name) || (holder.booking.empty() && looks_booked(view, fenced, job)))
      continue;
    empty = false;
    if (holder.sites || (holder.booking.empty() && job.start <= fenced.member->known_since)) {
      plan.warnings.push_back(
          fmt::format("{} is needed, but job {} is left to run there: it {}", name, job.label,
                      holder.sites ? "is in the site's own reservation" : "began before Berth"));
    }
  }
  return empty && fenced.present_fence && latest_fence(plan.memory, name, view.input.now) == kClosed;
}

}  // namespace

void plan_handovers(const ClusterView& view, RoundPlan& plan) {
  std::set<JobId> ended;
  for (const auto& [name, fenced] : view.nodes) end_jobs(view, fenced, ended, plan);

  const Names reserved = wrongly_reserved(view);
  for (const auto& [name, member] : view.ledger.members) {
    if (!member.drain_order || reserved.contains(name)) continue;
    const auto fenced = view.nodes.find(name);
    if (fenced == view.nodes.end() || is_drained(view, fenced->second, plan))
      plan.notices.emplace_back(controllers::ReportDrained{name, *member.drain_order});
  }
}

}  // namespace berth::slurm
