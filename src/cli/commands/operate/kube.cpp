#include <algorithm>

#include "base/core/text.h"
#include "base/crypto/crypto.h"
#include "base/os/log.h"
#include "cli/framework/client_options.h"
#include "cli/framework/stop_signals.h"
#include "cli/output/terminal.h"
#include "cli/shared/findings.h"
#include "controllers/kube/controller.h"
#include "controllers/kube/install/check.h"
#include "controllers/kube/install/manifests.h"
#include "controllers/kube/install/uninstall.h"
#include "controllers/kube/names.h"
#include "net/http/url.h"

namespace berth::cli {
namespace {

const Option kCluster{
    .name = "--cluster", .value = "NAME", .help = "The name that the server knows the cluster by"};
const Option kNamespace{
    .name = "--namespace", .value = "NAME", .help = "Berth's own namespace", .fallback = "berth-system"};
const Option kObserveOnly{.name = "--observe-only", .help = "Change nothing, and log what would be done"};
const Option kNodeGrace{
    .name = "--node-grace",
    .value = "DURATION",
    .help = "How long a node must be lost or unwell to be replaced, or well again to return",
    .fallback = "2m"};
const Option kOverflow{.name = "--overflow",
                       .help =
                           "Pass a pod that finds no slot to the unfenced nodes even if none suits it, for "
                           "an autoscaler to see"};
const Option kTrustScheduler{
    .name = "--trust-scheduler",
    .value = "NAME=USER",
    .help = "Another scheduler that may bind pods to fenced nodes, and the user that it acts as",
    .repeat = Repeat::list};

Option required(Option option) {
  option.required = true;
  return option;
}

Options access_options() {
  return {{.name = "--kubeconfig",
           .value = "FILE",
           .help = "By default $KUBECONFIG, ~/.kube/config or the pod's service account"},
          {.name = "--context", .value = "NAME", .help = "The kubeconfig's context, if not its current one"}};
}

Options scope_options() {
  return {{.name = "--fence",
           .value = "ISLAND",
           .help = "The islands to fence, or `all`",
           .repeat = Repeat::list},
          {.name = "--exempt",
           .value = "NAMESPACE",
           .help = "Trusted namespaces, whose pods go anywhere; kube-system always is",
           .repeat = Repeat::list},
          kNamespace};
}

Result<std::string> namespace_name(const std::string& text) {
  if (!kube::is_dns_label(text)) return fail("{} cannot be the name of a namespace", quote(text));
  return text;
}

Result<kube::Scope> read_scope(const Arguments& arguments, bool harmless) {
  const std::vector<std::string>& islands = arguments.list("--fence");
  if (islands.empty() && !harmless) {
    return fail("name the islands to fence with --fence ISLAND or --fence all, or try --observe-only first");
  }
  kube::Scope scope{.name_space = BERTH_TRY(namespace_name(arguments.text("--namespace"))),
                    .islands = {islands.begin(), islands.end()}};
  if (islands.empty()) scope.islands = {kube::kEveryIsland};
  scope.exempt = {"kube-system", scope.name_space};
  for (const std::string& name : arguments.list("--exempt"))
    scope.exempt.insert(BERTH_TRY(namespace_name(name)));
  return scope;
}

Result<kube::Labels> read_schedulers(const Arguments& arguments) {
  kube::Labels schedulers;
  for (const std::string& text : arguments.list("--trust-scheduler")) {
    const std::size_t equals = text.find('=');
    const bool printable = std::ranges::all_of(text, [](char c) { return c > ' ' && c <= '~'; });
    if (equals == 0 || equals >= text.size() - 1 || !printable) {
      return fail(
          "--trust-scheduler needs a schedulerName and a user, as in "
          "volcano=system:serviceaccount:volcano-system:volcano-scheduler, not {}",
          quote(text));
    }
    if (!schedulers.emplace(text.substr(0, equals), text.substr(equals + 1)).second) {
      return fail("--trust-scheduler names {} twice", quote(text.substr(0, equals)));
    }
  }
  return schedulers;
}

Result<std::shared_ptr<kube::Session>> open_session(const Arguments& arguments) {
  return kube::Session::open(BERTH_TRY(kube::find_access(
      {.kubeconfig = arguments.text("--kubeconfig"), .context = arguments.text("--context")})));
}

Result<controllers::LedgerClient> open_ledger(const Arguments& arguments) {
  return controllers::LedgerClient(BERTH_TRY(open_api(arguments)), arguments.text("--cluster"));
}

Result<kube::ControllerOptions> read_controller_options(const Arguments& arguments) {
  const bool observe_only = arguments.flag("--observe-only");
  kube::ControllerOptions options{.identity = arguments.text("--identity")};
  options.reconciler.scope = BERTH_TRY(read_scope(arguments, observe_only));
  options.reconciler.scope.overflow = arguments.flag("--overflow");
  options.reconciler.observe_only = observe_only;
  options.reconciler.node_grace = BERTH_TRY(arguments.duration("--node-grace"));
  options.reconciler.interval = BERTH_TRY(read_interval(arguments, "--interval"));
  options.lease_term = BERTH_TRY(arguments.duration("--lease"));
  if (options.lease_term < Duration(2) || options.lease_term > kHour)
    return fail("--lease must be from 2s to 1h");
  if (options.identity.empty()) options.identity = "berth-" + to_hex(crypto::random_bytes(6));

  options.listener.address = BERTH_TRY(httpd::parse_listen_address(arguments.text("--listen")));
  options.listener.tls_certificate_file = arguments.text("--tls-cert");
  options.listener.tls_key_file = arguments.text(arguments.has("--tls-key") ? "--tls-key" : "--tls-cert");
  if (!observe_only && !arguments.has("--tls-cert")) {
    return fail("the webhook needs --tls-cert: the file that you gave `berth kube manifests --certificate`");
  }
  return options;
}

Result<Exit> run(const Arguments& arguments) {
  const kube::ControllerOptions options = BERTH_TRY(read_controller_options(arguments));
  if (arguments.flag("--verbose")) log::configure({.level = log::Level::kDebug});
  const std::stop_token stop = stop_on_signal();

  const std::shared_ptr<kube::Session> session = BERTH_TRY(open_session(arguments));
  const controllers::LedgerClient ledger = BERTH_TRY(open_ledger(arguments));
  const auto announce = [](const std::string& url) { print(fmt::format("listening on {}\n", url)); };
  BERTH_TRY(kube::run_controller(options, session, ledger, announce, stop));
  return Exit::done;
}

Result<Exit> manifests(const Arguments& arguments) {
  kube::Installation installation{.observe_only = arguments.flag("--observe-only"),
                                  .certificate_file = arguments.text("--certificate"),
                                  .webhook_url = arguments.text("--webhook-url"),
                                  .image = arguments.text("--image"),
                                  .cluster = arguments.text("--cluster"),
                                  .server_url = arguments.text("--server-url"),
                                  .server_ca_file = arguments.text("--server-ca")};
  const bool outside = !installation.webhook_url.empty();
  installation.scope = BERTH_TRY(read_scope(arguments, installation.observe_only || outside));
  installation.scope.schedulers = BERTH_TRY(read_schedulers(arguments));
  installation.scope.overflow = arguments.flag("--overflow");
  installation.node_grace = BERTH_TRY(arguments.duration("--node-grace"));
  if (outside) {
    if (installation.certificate_file.empty()) {
      return fail("--webhook-url needs --certificate FILE, for the controller to serve");
    }
    for (const char* option :
         {"--cluster", "--server-url", "--server-ca", "--image", "--fence", "--node-grace", "--overflow"}) {
      if (arguments.has(option))
        return fail("{} is for the Deployment, which --webhook-url leaves out", option);
    }
  } else {
    for (const char* option : {"--cluster", "--server-url", "--image"}) {
      if (arguments.text(option).empty()) return fail("{} is needed, unless you give --webhook-url", option);
    }
    const Result<http::Url> url = http::parse_url(installation.server_url);
    if (!url) return fail("--server-url: {}", url.error().message);
    if (http::is_loopback(url->host))
      warn("to a pod, " + url->host + " is the pod itself, not the Berth server");
  }
  print(BERTH_TRY(kube::manifests(installation)));
  return Exit::done;
}

Result<Exit> check(const Arguments& arguments) {
  kube::Scope scope = BERTH_TRY(read_scope(arguments, true));
  scope.schedulers = BERTH_TRY(read_schedulers(arguments));
  kube::Api api(BERTH_TRY(open_session(arguments)));
  const controllers::LedgerClient ledger = BERTH_TRY(open_ledger(arguments));
  return report_findings(arguments, BERTH_TRY(kube::check_cluster(api, BERTH_TRY(ledger.snapshot()), scope)));
}

Result<Exit> uninstall(const Arguments& arguments) {
  const std::string name_space = BERTH_TRY(namespace_name(arguments.text("--namespace")));
  const std::shared_ptr<kube::Session> session = BERTH_TRY(open_session(arguments));
  std::optional<controllers::LedgerClient> ledger;
  if (arguments.has("--cluster")) {
    ledger = BERTH_TRY(open_ledger(arguments));
    BERTH_TRY(ledger->snapshot());
  }
  BERTH_TRY(confirm(arguments, fmt::format("Stop enforcing reservations on {}?", session->server())));
  kube::Api api(session);
  const auto say = [](const std::string& done) { note(done); };
  BERTH_TRY(kube::uninstall(api, name_space, say));
  if (ledger) BERTH_TRY(kube::vacate_cluster(*ledger, say));
  note(ledger ? "Reservations in this cluster are no longer enforced: cancel or dissociate them."
              : "The server goes on billing this cluster's pods until you run this with --cluster NAME.");
  return Exit::done;
}

Command run_command() {
  const Options own{
      kObserveOnly,
      {.name = "--listen",
       .value = "HOST:PORT",
       .help = "For the webhook, /healthz and /metrics",
       .fallback = "127.0.0.1:8443"},
      {.name = "--tls-cert", .value = "FILE", .help = "The webhook's certificate"},
      {.name = "--tls-key", .value = "FILE", .help = "Its key, if that is in another file"},
      kNodeGrace,
      kOverflow,
      {.name = "--interval", .value = "DURATION", .help = "How often to read the ledger", .fallback = "1s"},
      {.name = "--lease",
       .value = "DURATION",
       .help = "How long a silent leader stays leader",
       .fallback = "15s"},
      {.name = "--identity", .value = "NAME", .help = "Unique among the replicas; random by default"}};
  return {.name = "kube run",
          .summary = "Run the controller and its admission webhook",
          .description =
              "Taints the fleet's nodes, and admits pods to them as reservations allow. Every replica "
              "answers the webhook; the one that holds the Lease does the rest.",
          .options = Options{required(kCluster)} + scope_options() + own + access_options() +
                     client_options() + Options{timeout_option("5s", "For one call to the Berth server")},
          .examples = {{"See what Berth would do", "berth kube run --cluster prod --observe-only"}},
          .run = run};
}

Command manifests_command() {
  const Options own{
      kObserveOnly,
      {.name = "--server-url", .value = "URL", .help = "The Berth server, as the cluster's pods reach it"},
      {.name = "--server-ca",
       .value = "FILE",
       .help = "The authority of its certificate, if that is private"},
      {.name = "--image", .value = "IMAGE", .help = "Berth's container image, in your registry"},
      {.name = "--certificate",
       .value = "FILE",
       .help = "Keeps the webhook's certificate and key from run to run; made if it is missing"},
      {.name = "--webhook-url",
       .value = "URL",
       .help = "Leave out the Deployment: the controller runs outside the cluster, at this address"},
      kNodeGrace,
      kOverflow,
      kTrustScheduler};
  return {
      .name = "kube manifests",
      .summary = "Print what installs Berth on a cluster",
      .description =
          "The output holds the webhook's private key. It does not hold the controller's key to "
          "the Berth server: put that in the Secret berth-key.",
      .options = Options{kCluster} + scope_options() + own,
      .examples = {{"Fence one island",
                    "berth kube manifests --cluster prod --fence lab --server-url https://berth.example.com "
                    "--image registry.example.com/berth"}},
      .run = manifests};
}

}  // namespace

Commands kube_commands() {
  return {
      {.name = "kube", .summary = "Enforce reservations on a Kubernetes cluster"},
      run_command(),
      manifests_command(),
      {.name = "kube check",
       .summary = "Say what would break if Berth took charge of the cluster's GPU nodes",
       .description = "Changes nothing. Exits with 1 if it finds a blocker.",
       .options = Options{required(kCluster)} + scope_options() + Options{kTrustScheduler} +
                  access_options() + client_options(),
       .examples = {{"Before fencing one island", "berth kube check --cluster prod --fence lab"}},
       .run = check},
      {.name = "kube uninstall",
       .summary = "Remove Berth, and its taints, labels and gates, from a cluster",
       .description = "Tenants' pods keep running. With --cluster, the server also stops billing for them.",
       .options = Options{kCluster, kNamespace, yes_option()} + access_options() + client_options(),
       .examples = {{"Leave a cluster as it was", "berth kube uninstall --cluster prod"}},
       .run = uninstall},
  };
}

}  // namespace berth::cli
