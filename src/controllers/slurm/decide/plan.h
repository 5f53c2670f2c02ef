#pragma once

// The controller's decisions. plan() is pure: it compares Slurm with the ledger and lists the next steps. A
// step that relies on another comes only in a later plan, once Slurm shows that the first was taken.

#include "controllers/common/ledger_step.h"
#include "controllers/common/node_health.h"
#include "controllers/slurm/decide/scope.h"

namespace berth::slurm {

// slurmctld saves its state up to five seconds late, and after a crash has forgotten what came since.
inline constexpr Duration kMayForget{10};

// How far our clock may be from the server's, or from slurmctld's.
inline constexpr Duration kClockSlack{5};

// The jobs must be read after the reservations, so that none can have slipped in before a fence.
struct ClusterSnapshot {
  Config config;
  std::vector<Partition> partitions;
  std::vector<Node> nodes;
  std::vector<Reservation> reservations;
  std::vector<Job> jobs;
};

// What one plan leaves for the next. Without it, the controller waits longer and sees fewer no-shows.
struct Memory {
  struct Fence {
    Time start{};
    Time earlier_start{};  // the latest that slurmctld could go back to
    Time lowered_at{};
  };
  struct BookedJob {
    std::string booking;
    std::string user;
    bool held = false;      // by its owner
    bool orphaned = false;  // slurmctld has forgotten its reservation
  };

  controllers::NodeTimers timers;
  std::map<std::string, Fence> fences;  // by node
  Time saved_at{};                      // when slurmctld will have saved the first fence of every node
  std::map<JobId, BookedJob> jobs;
  Names begun;                                 // bookings, in their first minute
  Names used;                                  // bookings
  std::map<std::string, Time> unusable_since;  // by booking
  Span watched;                                // without missing a job
};

struct PlanInput {
  const Scope& scope;
  const ClusterSnapshot& cluster;
  const LedgerSnapshot& ledger;  // read after the cluster, unless it is stale
  const Memory& memory;
  const Names& unknown_grants;  // for which Slurm would refuse a whole reservation: "user:ada"
  bool stale = false;           // the server is away, so no job is touched and nothing is reported
  Duration node_grace{};        // how long a node must stay as it is before the ledger is told
  Time now{};
  Duration uptime{};  // by a clock that does not jump
};

// One command to Slurm. Each is harmless if it is repeated. Slurm does not show that it has sent a signal, so
// that step may be planned again and again.
struct SlurmStep {
  enum class Kind : std::uint8_t {
    create,  // `wanted`
    update,  // `present` to `wanted`
    remove,  // `present`
    rebook,  // this and the rest act on `job`; into `wanted`
    release,
    set_limit,
    set_deadline,
    signal,
    requeue,
    cancel,
  };

  Kind kind = Kind::create;
  std::string summary;  // for the log: "fence n[1-4] from now"
  Reservation present;
  Reservation wanted;
  Job job;
  Duration limit{};
  Time deadline{};
};

struct RoundPlan {
  std::vector<controllers::LedgerStep> notices;  // of failures, recoveries and drains
  std::optional<api::QueueReport> report;        // none until Slurm is as the report would promise
  std::string report_gist;                       // changes when the ledger should hear at once
  std::vector<SlurmStep> writes;                 // in the order of execution
  std::vector<std::string> warnings;             // for the operator

  Memory memory;
  int fenced_nodes = 0;
};

RoundPlan plan(const PlanInput& input);

}  // namespace berth::slurm
