#include "controllers/slurm/decide/cluster_view.h"

#include <algorithm>
#include <array>

#include "controllers/slurm/decide/names.h"
#include "fleet/names.h"

namespace berth::slurm {
namespace {

using ReservationsByName = std::map<std::string_view, const Reservation*>;

Time fence_for(const controllers::MemberNode* member, Time now) {
  if (member == nullptr || !member->lease || !member->running) return kClosed;
  if (member->failed || member->maintenance || member->drain_order) return kClosed;
  return member->lease->open_until > now ? member->lease->open_until : kClosed;
}

void join_nodes(ClusterView& view) {
  for (const Node& node : view.input.cluster.nodes) {
    const controllers::FleetIsland* island = view.ledger.island_of(node.name);
    if (island == nullptr || node.is("FUTURE")) continue;
    const auto found = view.ledger.members.find(node.name);
    const controllers::MemberNode* member = found != view.ledger.members.end() ? &found->second : nullptr;
    if (member == nullptr && !view.input.scope.fences(island->name)) continue;
    view.nodes.emplace(node.name, FencedNode{&node, island, member, fence_for(member, view.input.now)});
  }
}

void join_reservations(ClusterView& view) {
  const PlanInput& input = view.input;
  for (const controllers::Reservation& sold : view.ledger.reservations) {
    if (sold.terminate_at > input.now) view.bookings[sold.id].sold = &sold;
  }
  for (const Reservation& reservation : input.cluster.reservations) {
    if (const std::optional<std::string> id = booking_id(input.scope.cluster, reservation.name)) {
      view.bookings[*id].present = &reservation;
    } else {
      (is_fence(input.scope.cluster, reservation.name) ? view.fences : view.site_reservations)
          .push_back(&reservation);
    }
  }
  for (const Reservation* fence : view.fences) {
    for (const std::string& name : fence->nodes) {
      const auto node = view.nodes.find(name);
      if (node == view.nodes.end()) continue;
      std::optional<Time>& start = node->second.present_fence;
      start = std::min(start.value_or(kForever), fence->start);
    }
  }
}

// A job may ask for several. Once it runs, it is in the one that has its nodes.
std::string reservation_of(const Job& job, const ReservationsByName& reservations) {
  for (const std::string& name : job.reservations) {
    const auto found = reservations.find(name);
    if (found != reservations.end() && !job.nodes.empty() &&
        found->second->nodes.contains(*job.nodes.begin()))
      return name;
  }
  return job.reservations.empty() ? "" : *job.reservations.begin();
}

// When slurmctld forgets a reservation, its jobs stay, as jobs of none.
std::optional<Memory::BookedJob> as_orphan(const ClusterView& view, const Job& job) {
  const auto known = view.input.memory.jobs.find(job.id);
  if (known == view.input.memory.jobs.end() || known->second.user != job.user) return std::nullopt;
  Memory::BookedJob orphan = known->second;
  const auto booking = view.bookings.find(orphan.booking);
  if (booking == view.bookings.end() || booking->second.sold == nullptr) return std::nullopt;
  orphan.orphaned = orphan.orphaned || booking->second.present == nullptr;
  return orphan.orphaned ? std::optional(orphan) : std::nullopt;
}

void join_jobs(ClusterView& view) {
  const std::string& cluster = view.input.scope.cluster;
  ReservationsByName reservations;
  for (const Reservation& reservation : view.input.cluster.reservations)
    reservations[reservation.name] = &reservation;
  for (const Job& job : view.input.cluster.jobs) {
    const std::string name = reservation_of(job, reservations);
    std::optional<Memory::BookedJob> booked = name.empty() ? as_orphan(view, job) : std::nullopt;
    if (std::optional<std::string> id = booking_id(cluster, name))
      booked = {*std::move(id), job.user, job.held};
    if (booked) view.bookings[booked->booking].has_had_jobs = true;
    if (!booked || job.state == Job::State::ended) continue;
    view.bookings[booked->booking].jobs.push_back(&job);
    view.booked_jobs.emplace(job.id, *booked);
  }
}

// A ledger that takes a booking away asks for its nodes back. One that has never heard of it, having been
// restored from a backup or begun anew, does not.
bool is_forgotten(const ClusterView& view, const std::string& id, const Booking& booking) {
  if (booking.sold != nullptr || booking.present == nullptr || booking.present->end <= view.input.now)
    return false;
  for (const Job* job : booking.jobs) {
    for (const std::string& node : job->nodes) {
      const auto found = view.ledger.members.find(node);
      if (found == view.ledger.members.end() || job->start <= found->second.known_since) continue;
      if (found->second.drain_order || found->second.reservation == id) return false;
    }
  }
  return std::ranges::any_of(booking.jobs, &Job::holds_nodes);
}

// Its name alone proves nothing: Slurm lets a user move a running job into any reservation that admits them,
// wherever and whenever that is.
bool runs_in_sites_reservation(const ClusterView& view, const Job& job) {
  return std::ranges::any_of(view.site_reservations, [&](const Reservation* it) {
    return job.reservations.contains(it->name) && it->start <= view.input.now + kClockSlack &&
           std::ranges::any_of(job.nodes, [&](const std::string& node) { return it->nodes.contains(node); });
  });
}

void put_jobs_on_nodes(ClusterView& view) {
  for (auto& [id, booking] : view.bookings) booking.forgotten = is_forgotten(view, id, booking);
  for (const Job& job : view.input.cluster.jobs) {
    if (!job.holds_nodes()) continue;
    NodeJob holder{&job};
    if (const auto booked = view.booked_jobs.find(job.id); booked == view.booked_jobs.end()) {
      holder.sites = !job.reservations.empty() && runs_in_sites_reservation(view, job);
    } else if (!view.bookings.at(booked->second.booking).forgotten) {
      holder.booking = booked->second.booking;
    }
    for (const std::string& node : job.nodes) {
      if (const auto found = view.nodes.find(node); found != view.nodes.end())
        found->second.jobs.push_back(holder);
    }
  }
}

// A fence from after our last reading is the work of another copy, which can still reach the server.
bool is_outdated(const ClusterView& view) {
  return std::ranges::any_of(view.fences, [&](const Reservation* fence) {
    return fence_made_at(view.input.scope.cluster, fence->name) > view.ledger.time;
  });
}

}  // namespace

ClusterView::ClusterView(const PlanInput& from) : input(from), ledger(from.ledger) {
  join_nodes(*this);
  join_reservations(*this);
  join_jobs(*this);
  put_jobs_on_nodes(*this);
}

bool ClusterView::is_entitled(const std::string& booking, const std::string& node) const {
  const auto found = bookings.find(booking);
  const controllers::Reservation* sold = found != bookings.end() ? found->second.sold : nullptr;
  return sold != nullptr && sold->start <= input.now + kClockSlack && sold->nodes.contains(node);
}

Time end_of(const Job& job, Time now) {
  // Of one that has just been requeued, Slurm gives the end of its next run.
  if (job.state == Job::State::completing && job.end > now) return Time{};
  if (job.state != Job::State::suspended) return job.end;
  return job.limit == kUnlimited ? kForever : now + job.limit - job.time_used;
}

// OVERLAP lets a booking lie on a fence, and its jobs run there. IGNORE_JOBS lets either be made on a busy
// node.
Reservation closed_reservation(std::string name, Names nodes, Span span) {
  return {.name = std::move(name),
          .start = span.start,
          .end = span.end,
          .nodes = std::move(nodes),
          .users = {"root"},
          .flags = {"IGNORE_JOBS", "OVERLAP"}};
}

std::string harmful_flag(const Reservation& reservation) {
  static constexpr std::array<std::string_view, 14> kHarmful{
      "ANY_NODES",  "DAILY",   "FLEX",       "HOURLY",      "MAGNETIC", "MAINT",   "PART_NODES",
      "PURGE_COMP", "REPLACE", "TIME_FLOAT", "USER_DELETE", "WEEKDAY",  "WEEKEND", "WEEKLY"};
  for (const std::string& flag : reservation.flags) {
    if (std::ranges::count(kHarmful, flag.substr(0, flag.find('='))) > 0) return flag;
  }
  return "";
}

bool is_for_same_people(const Reservation& left, const Reservation& right) {
  return left.users == right.users && left.groups == right.groups && left.accounts == right.accounts;
}

bool serves_as(const Reservation& present, const Reservation& wanted, Time now) {
  return std::max(present.start, now) == std::max(wanted.start, now) && present.end == wanted.end &&
         present.nodes == wanted.nodes && is_for_same_people(present, wanted) &&
         std::ranges::includes(present.flags, wanted.flags);
}

std::string hostlist_of(const Names& nodes) {
  return fleet::fold_hostlist({nodes.begin(), nodes.end()});
}

SlurmStep job_step(SlurmStep::Kind kind, const Job& job, std::string summary) {
  return {.kind = kind, .summary = std::move(summary), .job = job};
}

RoundPlan plan(const PlanInput& input) {
  // More likely they are hidden from us than gone, and every fence would go with them.
  if (input.cluster.nodes.empty()) return {.warnings = {"Slurm shows no nodes"}, .memory = input.memory};
  ClusterView view(input);
  RoundPlan result;
  result.memory.jobs = view.booked_jobs;
  result.fenced_nodes = static_cast<int>(std::ranges::count_if(
      view.nodes, [](const auto& entry) { return entry.second.present_fence.has_value(); }));

  const bool fenced = plan_fences(view, result);
  plan_bookings(view, result);
  remember_for_report(view, result.memory);
  if (input.stale) {
    if (is_outdated(view)) result.writes.clear();
    return result;
  }
  plan_health(view, result);
  plan_handovers(view, result);
  if (fenced) plan_report(view, result);
  return result;
}

}  // namespace berth::slurm
