#include "controllers/slurm/controller.h"

#include "base/os/clock.h"
#include "base/os/log.h"
#include "base/os/wakeup.h"
#include "controllers/common/monitor.h"

namespace berth::slurm {
namespace {

// Without a pause. Where a round is slow, the ledger's answer to one report can be news for the next, for
// ever.
constexpr int kMostRoundsInARow = 5;

Result<> check_slurm_access(const Slurm& slurm, bool observe_only) {
  const Result<ClusterSnapshot> cluster = read_cluster(slurm);
  if (!cluster) return fail("cannot read Slurm: {}", cluster.error().message);
  if (observe_only) return {};
  const std::string user = BERTH_TRY(own_user());
  if (BERTH_TRY(may_reserve(slurm, cluster->config, user))) return {};
  return fail("{} may not make reservations: run this as root, as SlurmUser or as one of Slurm's operators",
              user);
}

std::vector<controllers::Gauge> gauges_of(const RoundReport& report, Time last_round) {
  return {{"last_round_timestamp_seconds", "When it last compared the cluster with the ledger.",
           last_round.time_since_epoch().count()},
          {"fenced_nodes", "Nodes that Berth guards.", report.fenced_nodes},
          {"warnings", "Things that need the operator; the log names them.", report.warnings}};
}

}  // namespace

Result<> run_controller(const ControllerOptions& options, const Slurm& slurm,
                        const controllers::LedgerClient& ledger,
                        const std::function<void(const std::string& url)>& listening,
                        const std::stop_token& stop) {
  BERTH_TRY(ledger.check_access());
  const Result<> access = check_slurm_access(slurm, options.reconciler.observe_only);
  if (!stop.stop_requested()) BERTH_TRY(access);

  controllers::Monitor monitor("berth_slurm");
  Time last_round{};
  monitor.publish(gauges_of({}, last_round));
  std::unique_ptr<httpd::Server> server;
  if (options.listener) {
    server = BERTH_TRY(httpd::Server::start(
        *options.listener, [&monitor](const httpd::Request& request, const httpd::Responder& responder) {
          responder.send(monitor.respond_to(request));
        }));
    listening(server->url());
  }

  Reconciler reconciler(options.reconciler, slurm, ledger, stop);
  os::Wakeup wakeup;
  int in_a_row = 0;
  while (!stop.stop_requested()) {
    const controllers::Clock::time_point began = controllers::Clock::now();
    const RoundReport report = BERTH_TRY(reconciler.round());
    const auto took = std::chrono::round<std::chrono::milliseconds>(controllers::Clock::now() - began);
    log::debug("round",
               {{"milliseconds", took.count()}, {"changes", report.changes}, {"reported", report.reported}});
    if (report.compared) last_round = os::wall_time();
    monitor.publish(gauges_of(report, last_round));
    if (report.again && ++in_a_row < kMostRoundsInARow) continue;
    in_a_row = 0;
    wakeup.wait(options.interval, stop);
  }
  log::info("stopping");
  return {};
}

}  // namespace berth::slurm
