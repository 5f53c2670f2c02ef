#pragma once

#include "controllers/common/ledger_session.h"
#include "controllers/kube/cluster/api.h"
#include "controllers/kube/decide/plan.h"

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
  Reconciler(ReconcilerOptions options, Api& api, const LedgerClient& ledger, std::function<bool()> may_act)
      : options_(std::move(options)),
        api_(api),
        may_act_(std::move(may_act)),
        ledger_(ledger, throttle_, options_.interval, may_act_) {}

  RoundReport round(const ClusterSnapshot& cluster);

 private:
  void observe(const RoundPlan& plan);
  void carry_out(const RoundPlan& plan);
  void write(const std::vector<KubeStep>& steps, Clock::duration quiet, std::size_t most);
  bool is_confirmed(const DeadNode& dead);
  bool is_pod_gone(const PodSlot& slot);
  bool is_empty(const std::string& node);

  ReconcilerOptions options_;
  Api& api_;
  std::function<bool()> may_act_;
  Throttle throttle_;
  LedgerSession ledger_;
  NodeTimers timers_;
  bool writes_left_ = false;
};

}  // namespace berth::kube
