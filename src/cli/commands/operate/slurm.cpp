#include <thread>

#include "base/core/text.h"
#include "base/os/log.h"
#include "cli/framework/client_options.h"
#include "cli/framework/stop_signals.h"
#include "cli/output/terminal.h"
#include "cli/shared/findings.h"
#include "controllers/slurm/controller.h"
#include "controllers/slurm/install/check.h"
#include "controllers/slurm/install/uninstall.h"

namespace berth::cli {
namespace {

Option slurm_cluster_option() {
  return {.name = "--cluster",
          .value = "NAME",
          .help = "The name that the server knows the cluster by",
          .required = true};
}

Options slurm_scope_options() {
  return {slurm_cluster_option(),
          {.name = "--fence",
           .value = "ISLAND",
           .help = "The islands to fence, or `all`",
           .repeat = Repeat::list},
          {.name = "--lease",
           .value = "[NODES=]LENGTH",
           .help = "How far ahead the queue has these nodes, this island or the rest; 0 for not at all. By "
                   "default the longest MaxTime of a node's partitions",
           .repeat = Repeat::each},
          {.name = "--lease-step",
           .value = "DURATION",
           .help = "How much is added to a lease at a time",
           .fallback = "10m"}};
}

// What changes nothing looks at every island, unless it is told which.
Result<slurm::Scope> read_slurm_scope(const Arguments& arguments, bool harmless) {
  const std::vector<std::string>& islands = arguments.list("--fence");
  if (islands.empty() && !harmless) {
    return fail("name the islands to fence with --fence ISLAND or --fence all, or try --observe-only first");
  }
  slurm::Scope scope{.cluster = arguments.text("--cluster"),
                     .islands = {islands.begin(), islands.end()},
                     .lease_step = BERTH_TRY(arguments.duration("--lease-step"))};
  if (islands.empty()) scope.islands = {controllers::kEveryIsland};
  if (scope.lease_step < kSecond || scope.lease_step > kDay)
    return fail("--lease-step must be from 1s to 1d");
  for (const std::string& text : arguments.list("--lease"))
    scope.leases.push_back(BERTH_TRY(slurm::parse_lease_rule(text)));
  return scope;
}

Result<slurm::ControllerOptions> read_slurm_options(const Arguments& arguments) {
  const bool observe_only = arguments.flag("--observe-only");
  slurm::ControllerOptions options;
  options.reconciler.scope = BERTH_TRY(read_slurm_scope(arguments, observe_only));
  options.reconciler.observe_only = observe_only;
  options.reconciler.node_grace = BERTH_TRY(arguments.duration("--node-grace"));
  options.interval = BERTH_TRY(read_interval(arguments, "--interval"));
  if (options.interval > controllers::kAfterSuccess) return fail("--interval must be at most 30s");
  if (arguments.has("--listen"))
    options.listener =
        httpd::Options{.address = BERTH_TRY(httpd::parse_listen_address(arguments.text("--listen")))};
  return options;
}

Result<Exit> run_slurm(const Arguments& arguments) {
  const slurm::ControllerOptions options = BERTH_TRY(read_slurm_options(arguments));
  if (arguments.flag("--verbose")) log::configure({.level = log::Level::kDebug});
  const std::stop_token stop = stop_on_signal();

  const slurm::Slurm cluster(slurm::local_commands(stop));
  const controllers::LedgerClient ledger(BERTH_TRY(open_api(arguments)), arguments.text("--cluster"));
  const auto announce = [](const std::string& url) { print(fmt::format("listening on {}\n", url)); };
  BERTH_TRY(slurm::run_controller(options, cluster, ledger, announce, stop));
  return Exit::done;
}

Result<Exit> check_slurm(const Arguments& arguments) {
  const slurm::Scope scope = BERTH_TRY(read_slurm_scope(arguments, true));
  const slurm::Slurm cluster(slurm::local_commands());
  const slurm::Survey survey =
      BERTH_TRY(slurm::take_survey(cluster, BERTH_TRY(open_api(arguments)), scope.cluster));
  return report_findings(arguments, slurm::check_cluster(survey, scope));
}

// Slurm is cleared first, so that the queue can be set free even if the server is gone for good.
Result<Exit> uninstall_slurm(const Arguments& arguments) {
  const std::string name = arguments.text("--cluster");
  const controllers::LedgerClient ledger(BERTH_TRY(open_api(arguments)), name);
  BERTH_TRY(confirm(arguments, fmt::format("Remove the fences and bookings of {} from Slurm?", quote(name))));
  const slurm::Slurm cluster(slurm::local_commands());
  const slurm::Uninstaller uninstaller{.slurm = cluster,
                                       .cluster = name,
                                       .say = [](const std::string& done) { note(done); },
                                       .sleep = [](Duration pause) { std::this_thread::sleep_for(pause); }};
  BERTH_TRY(uninstaller.run());
  if (const auto told = ledger.send(api::QueueReport()); !told) {
    return fail("Slurm has nothing of {} left, but the Berth server was not told: {}", quote(name),
                told.error().message);
  }
  note(
      "The queue has every node again, but Berth still sells them: take them out of the fleet, and cancel or "
      "dissociate this cluster's bookings.");
  return Exit::done;
}

Command slurm_run_command() {
  const Options own{
      {.name = "--observe-only", .help = "Change nothing, and log what would be done"},
      {.name = "--node-grace",
       .value = "DURATION",
       .help = "How long a node must be down or drained to be replaced, or well again to return",
       .fallback = "5m"},
      {.name = "--interval",
       .value = "DURATION",
       .help = "How often to read Slurm and the ledger",
       .fallback = "2s"},
      {.name = "--listen", .value = "HOST:PORT", .help = "Serve /healthz and /metrics"}};
  return {
      .name = "slurm run",
      .summary = "Run the controller",
      .description =
          "Makes a Slurm reservation of each booking, and leases the other nodes to the queue. Run it where "
          "scontrol and squeue work, as root or a Slurm operator. What it has made stays when it stops.",
      .options = slurm_scope_options() + own + client_options() +
                 Options{timeout_option("5s", "For one call to the Berth server")},
      .examples = {{"See what Berth would do", "berth slurm run --cluster hpc --observe-only"},
                   {"Keep two nodes bookable at an hour's notice",
                    "berth slurm run --cluster hpc --fence lab --lease 'gpu[1-2]=1h'"}},
      .run = run_slurm};
}

}  // namespace

Commands slurm_commands() {
  return {
      {.name = "slurm", .summary = "Share a Slurm cluster between its queue and bookings"},
      slurm_run_command(),
      {.name = "slurm check",
       .summary = "Say what stops Berth from keeping the queue's jobs off booked nodes",
       .description =
           "Changes nothing. Exits with 1 if it finds a blocker. Run it where and as the controller will "
           "run. With an operator's key it also checks what is already sold.",
       .options = slurm_scope_options() + client_options(),
       .examples = {{"Before fencing one island", "berth slurm check --cluster hpc --fence lab"}},
       .run = check_slurm},
      {.name = "slurm uninstall",
       .summary = "Remove every reservation that Berth has made in Slurm",
       .description = "Stop the controller first. No job is ended: those of bookings go on as ordinary jobs, "
                      "held if their booking has not begun.",
       .options = Options{slurm_cluster_option(), yes_option()} + client_options(),
       .examples = {{"Leave Slurm as it was", "berth slurm uninstall --cluster hpc"}},
       .run = uninstall_slurm},
  };
}

}  // namespace berth::cli
