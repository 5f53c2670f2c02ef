#include "controllers/slurm/install/survey.h"

#include "base/os/clock.h"
#include "controllers/common/ledger_client.h"
#include "controllers/slurm/reconciler.h"
#include "fleet/file/fleet_file.h"

namespace berth::slurm {
namespace {

Result<FleetFacts> read_fleet_facts(const client::ApiClient& server) {
  const Fleet fleet = BERTH_TRY(parse_fleet(BERTH_TRY(server.call(api::kGetFleet)).fleet, "fleet"));
  return FleetFacts{.islands = BERTH_TRY(server.list(api::kListIslands)),
                    .has_driver = !fleet.driver.command.empty(),
                    .booking_horizon = fleet.policy.booking_horizon};
}

}  // namespace

Result<Survey> take_survey(const Slurm& slurm, const client::ApiClient& server, const std::string& cluster) {
  Survey survey;
  const auto note_clock = [&](const Result<>& verdict) {
    if (!verdict) survey.clock_faults.push_back(verdict.error().message);
  };
  Time asked_at = os::wall_time();
  survey.ledger = BERTH_TRY(controllers::LedgerClient(server, cluster).snapshot());
  note_clock(check_clock("the Berth server", survey.ledger.time, asked_at));
  survey.fleet = read_fleet_facts(server);

  asked_at = os::wall_time();
  survey.cluster = BERTH_TRY(read_cluster(slurm));
  const Config& config = survey.cluster.config;
  note_clock(check_clock("slurmctld", config.time, asked_at));
  if (config.has_accounting) survey.qos = BERTH_TRY(slurm.qos());
  survey.unknown_grants = BERTH_TRY(find_unknown_grants(slurm, config, survey.ledger));
  survey.user = BERTH_TRY(own_user());
  survey.may_reserve = BERTH_TRY(may_reserve(slurm, config, survey.user));
  return survey;
}

}  // namespace berth::slurm
