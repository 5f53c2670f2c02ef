#pragma once

#include <functional>
#include <map>
#include <optional>

#include "controllers/kube/cluster/alarm.h"
#include "controllers/kube/cluster/api.h"
#include "controllers/kube/cluster_ledger.h"

namespace berth::kube {

struct ReconcilerOptions {
  Scope scope;
  bool observe_only = false;  // log each step instead of taking it
  Duration node_grace{};
  std::chrono::milliseconds interval{};  // between readings of the ledger
};

struct RoundReport {
  bool again = false;  // something happened that the next round should follow up at once
  bool ledger_reached = false;
  int fenced_nodes = 0;
  int waiting_pods = 0;
  int warnings = 0;
};

// Reads the ledger, plans, and takes the plan's steps. What it forgets costs only requests and time.
class Reconciler {
 public:
  // `may_act` is asked before every step.
  Reconciler(ReconcilerOptions options, Api& api, const ClusterLedger& ledger, std::function<bool()> may_act)
      : options_(std::move(options)), api_(api), ledger_(ledger), may_act_(std::move(may_act)) {}

  RoundReport round(const Snapshot& cluster);

 private:
  struct Attempt {
    std::string body;
    Clock::time_point again_at;
  };
  struct Refusal {
    std::string message;
    std::uint64_t round = 0;
    std::uint64_t ledger_changes = 0;
    Clock::time_point at;
  };

  void read_ledger();
  Labels standing_refusals();
  void observe(const Plan& plan);
  void carry_out(const Plan& plan);
  void write(const std::vector<Step>& steps, Clock::duration quiet, std::size_t most);
  void make(const Claim& claim);
  std::optional<client::Outcome<Json>> send(const Step& step);
  bool is_confirmed(const Failure& failure);
  bool is_gone(const Release& release);
  bool is_empty(const std::string& node);
  void warn(const std::string& message);

  bool is_due(const Step& step) const;
  void hold(const Step& step, Clock::duration quiet);

  ReconcilerOptions options_;
  Api& api_;
  const ClusterLedger& ledger_;
  std::function<bool()> may_act_;

  std::optional<Books> books_;  // nothing while the ledger cannot be reached
  Json state_;                  // that they were read from, less its time
  Clock::time_point read_again_at_;
  std::uint64_t ledger_changes_ = 0;
  std::uint64_t round_ = 0;
  bool again_ = false;
  Conditions conditions_;
  std::map<std::string, Attempt> attempts_;  // by the step's key
  std::map<std::string, Refusal> refusals_;  // by the claim's kind
};

}  // namespace berth::kube
