#pragma once

#include <stop_token>

#include "controllers/common/ledger_session.h"
#include "controllers/slurm/cluster/slurm.h"
#include "controllers/slurm/decide/plan.h"

namespace berth::slurm {

Result<ClusterSnapshot> read_cluster(const Slurm& slurm);

// Whether the user may make reservations. From anyone else, PrivateData may also hide jobs.
Result<bool> may_reserve(const Slurm& slurm, const Config& config, const std::string& user);

// `theirs` was read at some time from `asked_at` until now.
Result<> check_clock(std::string_view whose, Time theirs, Time asked_at);

// Those for which Slurm would refuse a whole reservation.
Result<Names> find_unknown_grants(const Slurm& slurm, const Config& config, const LedgerSnapshot& ledger);

struct ReconcilerOptions {
  Scope scope;
  bool observe_only = false;  // log each step instead of taking it
  Duration node_grace{};
};

struct RoundReport {
  bool again = false;     // something happened that the next round should follow up at once
  bool compared = false;  // both Slurm and the ledger were read
  bool reported = false;
  int changes = 0;  // to Slurm
  int fenced_nodes = 0;
  int warnings = 0;
};

// Reads Slurm and the ledger, plans, and takes the plan's steps.
class Reconciler {
 public:
  Reconciler(ReconcilerOptions options, const Slurm& slurm, const controllers::LedgerClient& ledger,
             std::stop_token stop)
      : options_(std::move(options)),
        slurm_(slurm),
        stop_(std::move(stop)),
        ledger_(ledger, throttle_, {}, [this] { return !stop_.stop_requested(); }) {}

  // Fails if the options or the clocks are wrong, the first time that both sides can be read. Later, it warns
  // and waits, since the fences that it has made need a keeper.
  Result<RoundReport> round();

 private:
  Result<> read_ledger();
  void look_up_grants(const Config& config);
  RoundReport act(const ClusterSnapshot& cluster);
  RoundReport wait_because(const std::string& reason);
  void observe(const ClusterSnapshot& cluster, const RoundPlan& plan);
  bool report_queue(const RoundPlan& plan);
  int write(const std::vector<SlurmStep>& steps);
  Result<> take(const SlurmStep& step) const;

  ReconcilerOptions options_;
  const Slurm& slurm_;
  std::stop_token stop_;
  controllers::Throttle throttle_;
  controllers::LedgerSession ledger_;
  std::optional<LedgerSnapshot> last_ledger_;
  Memory memory_;
  Names unknown_grants_;
  std::map<std::string, Duration> pauses_;  // by summary, of the steps that were taken and are still planned
  bool has_begun_ = false;
};

}  // namespace berth::slurm
