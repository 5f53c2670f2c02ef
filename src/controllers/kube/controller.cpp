#include "controllers/kube/controller.h"

#include "base/os/clock.h"
#include "base/os/log.h"
#include "controllers/kube/cluster/election.h"
#include "controllers/kube/cluster/mirror.h"
#include "controllers/kube/decide/webhook.h"

namespace berth::kube {
namespace {

// A review holds the object and little else, and etcd keeps none over 1.5 MiB.
constexpr std::size_t kLargestReview = std::size_t{8} << 20;

class Metrics {
 public:
  void record(const std::optional<RoundReport>& report) {
    const std::scoped_lock lock(mutex_);
    active_ = report.has_value();
    report_ = report.value_or(RoundReport{});
    if (report_.ledger_reached) last_round_ = os::wall_time();
  }

  std::string text() const {
    const std::scoped_lock lock(mutex_);
    std::string text;
    const auto gauge = [&](std::string_view name, std::string_view help, std::int64_t value) {
      text += fmt::format("# HELP berth_kube_{0} {1}\n# TYPE berth_kube_{0} gauge\nberth_kube_{0} {2}\n",
                          name, help, value);
    };
    gauge("active", "Whether this replica is the one that reconciles.", active_ ? 1 : 0);
    gauge("last_round_timestamp_seconds", "When it last compared the cluster with the ledger.",
          last_round_.time_since_epoch().count());
    gauge("fenced_nodes", "Nodes that Berth guards.", report_.fenced_nodes);
    gauge("waiting_pods", "Pods that wait for capacity.", report_.waiting_pods);
    gauge("warnings", "Things that need the operator; the log names them.", report_.warnings);
    return text;
  }

 private:
  mutable std::mutex mutex_;
  bool active_ = false;
  RoundReport report_;
  Time last_round_{};
};

http::Response plain(int status, std::string text) {
  return {status, {{"Content-Type", "text/plain; charset=utf-8"}}, std::move(text)};
}

http::Response respond_to(const httpd::Request& request, const Metrics& metrics) {
  if (request.path == "/healthz") return plain(200, "ok\n");
  if (request.path == "/metrics") return plain(200, metrics.text());
  if (request.path != "/admit") return plain(404, "not found\n");
  Result<json::Value> reply = json::parse(request.body);
  if (reply) reply = review_admission(*reply);
  if (!reply) return plain(400, reply.error().message + "\n");
  return {200, {{"Content-Type", "application/json"}}, json::compact(*reply)};
}

Result<> check_access(Api& api, const LedgerClient& ledger) {
  using Kind = client::Failure::Kind;
  if (const client::Outcome<json::Value> state = ledger.state(); !state) {
    const Kind kind = state.error().kind;
    if (kind == Kind::denied || kind == Kind::refused || kind == Kind::unsupported) {
      return fail("the Berth server: {}", state.error().message);
    }
  }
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

  Metrics metrics;
  httpd::Options listener = options.listener;
  listener.limits.body_bytes = kLargestReview;
  const std::unique_ptr<httpd::Server> server = BERTH_TRY(httpd::Server::start(
      listener, [&metrics](const httpd::Request& request, const httpd::Responder& responder) {
        responder.send(respond_to(request, metrics));
      }));
  listening(server->url());

  Wakeup wakeup;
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
    metrics.record(report);
    if (!report || !report->again) wakeup.wait(options.reconciler.interval, stop);
  }
  log::info("stopping");
  return {};
}

}  // namespace berth::kube
