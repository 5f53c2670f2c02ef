#pragma once

// Slurm and the ledger, joined by node and by booking, for the parts of a plan.

#include "controllers/slurm/decide/plan.h"

namespace berth::slurm {

// The start of a fence that has begun.
inline constexpr Time kClosed{};

struct NodeJob {
  const Job* job = nullptr;
  std::string booking;  // that it runs in, if any that is not forgotten
  bool sites = false;   // it runs in one of the site's own reservations
};

// A node that Berth fences: one of an island in scope, or one that the ledger still counts as this cluster's.
struct FencedNode {
  const Node* node = nullptr;
  const controllers::FleetIsland* island = nullptr;
  const controllers::MemberNode* member = nullptr;  // null unless the ledger counts it as this cluster's
  Time wanted_fence = kClosed;
  std::optional<Time> present_fence;  // the start of the earliest that Slurm has on it
  std::vector<NodeJob> jobs;          // that hold it
};

// A booking as the ledger and Slurm have it. One of the two may lack it.
struct Booking {
  const controllers::Reservation* sold = nullptr;  // null once its time is over
  const Reservation* present = nullptr;
  std::vector<const Job*> jobs;  // unfinished
  bool has_had_jobs = false;
  bool forgotten = false;  // by the ledger, so its running jobs count as the queue's
  bool open = false;       // Slurm has it for its users, on its nodes, from its start
};

struct ClusterView {
  explicit ClusterView(const PlanInput& from);

  // Whether the booking may have jobs on the node now.
  bool is_entitled(const std::string& booking, const std::string& node) const;

  const PlanInput& input;
  const LedgerSnapshot& ledger;
  std::map<std::string, FencedNode, std::less<>> nodes;
  std::map<std::string, Booking> bookings;  // by id
  std::vector<const Reservation*> fences;
  std::vector<const Reservation*> site_reservations;
  std::map<JobId, Memory::BookedJob> booked_jobs;
};

// The earliest time at which Slurm may end the job for its limit.
Time end_of(const Job& job, Time now);

// A reservation of Berth's that is for nobody.
Reservation closed_reservation(std::string name, Names nodes, Span span);

// A flag that someone has added, and with which the reservation does not do its job; empty if there is none.
std::string harmful_flag(const Reservation& reservation);

bool is_for_same_people(const Reservation& left, const Reservation& right);

// Whether `present` lets in the same people, to the same nodes, over what is left of the same time.
bool serves_as(const Reservation& present, const Reservation& wanted, Time now);

std::string hostlist_of(const Names& nodes);
SlurmStep job_step(SlurmStep::Kind kind, const Job& job, std::string summary);

// Says whether every node has the fence that it should have.
bool plan_fences(const ClusterView& view, RoundPlan& plan);

// Bookings' reservations, and their jobs' limits. It sets each booking's `open`.
void plan_bookings(ClusterView& view, RoundPlan& plan);

// Jobs that are in the next holder's way, and the nodes that they have left.
void plan_handovers(const ClusterView& view, RoundPlan& plan);

// Failures and recoveries.
void plan_health(const ClusterView& view, RoundPlan& plan);

// What must be remembered for a report, even by a plan that has none.
void remember_for_report(const ClusterView& view, Memory& memory);
void plan_report(const ClusterView& view, RoundPlan& plan);

// No job that Slurm may yet start on the node ends later, even if slurmctld goes back to what it last saved.
Time latest_fence(const Memory& memory, const std::string& node, Time now);

}  // namespace berth::slurm
