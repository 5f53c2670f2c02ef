#pragma once

#include <string>
#include <vector>

#include "api/fleet.h"
#include "client/api_client.h"
#include "controllers/slurm/cluster/slurm.h"
#include "controllers/slurm/decide/plan.h"

namespace berth::slurm {

// What the server tells an operator, but not a cluster's own key.
struct FleetFacts {
  std::vector<api::Island> islands;
  bool has_driver = false;
  Duration booking_horizon{};
};

// All that `check` judges by.
struct Survey {
  ClusterSnapshot cluster;
  LedgerSnapshot ledger;
  Result<FleetFacts> fleet;
  std::vector<Qos> qos;
  Names unknown_grants;
  std::vector<std::string> clock_faults;
  std::string user;
  bool may_reserve = false;
};

// Changes nothing.
Result<Survey> take_survey(const Slurm& slurm, const client::ApiClient& server, const std::string& cluster);

}  // namespace berth::slurm
