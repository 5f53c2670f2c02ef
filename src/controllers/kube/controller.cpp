#include "controllers/kube/controller.h"

#include "base/os/clock.h"
#include "base/os/log.h"
#include "controllers/common/monitor.h"
#include "controllers/kube/cluster/election.h"
#include "controllers/kube/cluster/mirror.h"
#include "controllers/kube/decide/webhook.h"

namespace berth::kube {
namespace {

// A review holds the object and little else, and etcd keeps none over 1.5 MiB.
constexpr std::size_t kLargestReview = std::size_t{8} << 20;

std::vector<Gauge> gauges_of(const std::optional<RoundReport>& round, Time last_round) {
  const RoundReport report = round.value_or(RoundReport{});
  return {{"active", "Whether this replica is the one that reconciles.", round ? 1 : 0},
          {"last_round_timestamp_seconds", "When it last compared the cluster with the ledger.",
           last_round.time_since_epoch().count()},
          {"fenced_nodes", "Nodes that Berth guards.", report.fenced_nodes},
          {"waiting_pods", "Pods that wait for capacity.", report.waiting_pods},
          {"warnings", "Things that need the operator; the log names them.", report.warnings}};
}

http::Response answer_review(const httpd::Request& request) {
  Result<json::Value> reply = json::parse(request.body);
  if (reply) reply = review_admission(*reply);
  if (!reply) return plain_response(400, reply.error().message + "\n");
  return {200, {{"Content-Type", "application/json"}}, json::compact(*reply)};
}

Result<> check_access(Api& api, const LedgerClient& ledger) {
  BERTH_TRY(ledger.check_access());
  const KubeResult<> nodes = api.get("/api/v1/nodes?limit=1");
  if (!nodes && (nodes.error().status == 401 || nodes.error().status == 403)) {
    return fail("{}; has the output of `berth kube manifests` been applied?", nodes.error().message);
  }
  return {};
}

}  // namespace

Result<> run_controller(const ControllerOptions& options, const std::shared_ptr<Session>& session,
                        const LedgerClient& ledger,
                        const std::function<void(const std::string& url)>& listening,
                        const std::stop_token& stop) {
  Api api(session, stop, std::chrono::seconds(10));
  BERTH_TRY(check_access(api, ledger));

  Monitor monitor("berth_kube");
  Time last_round{};
  monitor.publish(gauges_of({}, last_round));
  httpd::Options listener = options.listener;
  listener.limits.body_bytes = kLargestReview;
  const std::unique_ptr<httpd::Server> server = BERTH_TRY(httpd::Server::start(
      listener, [&monitor](const httpd::Request& request, const httpd::Responder& responder) {
        responder.send(request.path == "/admit" ? answer_review(request) : monitor.respond_to(request));
      }));
  listening(server->url());

  os::Wakeup wakeup;
  const Mirror mirror(session, wakeup);
  std::optional<Election> election;
  if (!options.reconciler.observe_only) {
    election.emplace(session, options.reconciler.scope.name_space, options.identity, options.lease_term,
                     wakeup);
  }
  const auto may_act = [&] { return !stop.stop_requested() && (!election || election->leading()); };

  // What a reconciler remembers is void after any gap, in which another may have acted.
  std::optional<Reconciler> reconciler;
  while (!stop.stop_requested()) {
    std::optional<RoundReport> report;
    if (const std::optional<ClusterSnapshot> cluster = may_act() ? mirror.snapshot() : std::nullopt) {
      if (!reconciler) reconciler.emplace(options.reconciler, api, ledger, may_act);
      report = reconciler->round(*cluster);
    } else {
      reconciler.reset();
    }
    if (report && report->ledger_reached) last_round = os::wall_time();
    monitor.publish(gauges_of(report, last_round));
    if (!report || !report->again) wakeup.wait(options.reconciler.interval, stop);
  }
  log::info("stopping");
  return {};
}

}  // namespace berth::kube
