#include <algorithm>
#include <chrono>

#include "api/prometheus.h"
#include "base/core/text.h"
#include "cli/output/terminal.h"
#include "cli/shared/api_calls.h"
#include "cli/shared/option_files.h"
#include "providers/clock.h"

namespace berth::cli {
namespace {

// An earlier question may have to time out first.
constexpr Duration kPatienceWithPrometheus{70};
constexpr std::chrono::milliseconds kPrometheusPoll{250};

Exit show_prometheus(const Arguments& arguments, const Received<api::Prometheus>& prometheus) {
  if (!prometheus.url)
    note("No Prometheus is set, so nothing is measured, and nothing is taken back as idle.");
  if (prometheus.error) warn(fmt::format("nothing is measured: {}", *prometheus.error));
  if (output_format(arguments) != Format::table) return show(arguments, prometheus.document);
  if (!prometheus.url) return Exit::done;
  json::Value settings = prometheus.document;
  settings.as_object().erase("problems");
  show(arguments, settings);
  if (prometheus.problems.empty()) return Exit::done;
  print("\n");
  return show(arguments, json::View(prometheus.document)["problems"].value(),
              {.table = {{"problem", "NOT MEASURED"}, {"count"}, {"examples"}}});
}

Result<api::NewPrometheus> read_prometheus_settings(const Arguments& arguments) {
  const Duration interval = BERTH_TRY(arguments.duration("--interval"));
  api::NewPrometheus settings{.url = arguments.text("URL"),
                              .node_label = arguments.text("--node-label"),
                              .gpu_label = arguments.text("--gpu-label"),
                              .domain = arguments.text("--domain"),
                              .interval_seconds = static_cast<int>(std::min(interval, kDay).count()),
                              .user = arguments.text("--user"),
                              .password = BERTH_TRY(read_option_file(arguments, "--password-file")),
                              .token = BERTH_TRY(read_option_file(arguments, "--token-file")),
                              .ca = BERTH_TRY(read_option_file(arguments, "--ca-file"))};
  if (arguments.has("--query")) settings.query = arguments.text("--query");
  return settings;
}

Result<Exit> set_prometheus(const Arguments& arguments) {
  const api::NewPrometheus settings = BERTH_TRY(read_prometheus_settings(arguments));
  const client::ApiClient server = BERTH_TRY(open_api(arguments));
  auto prometheus = fetch(server, api::kSetPrometheus, settings);
  if (!prometheus) return report_failure(prometheus.error(), "berth admin prometheus show");
  note("Set.");
  providers::Clock& clock = providers::system_clock();
  const auto deadline = clock.elapsed() + kPatienceWithPrometheus;
  while (prometheus->url && !prometheus->asked_at && clock.elapsed() < deadline) {
    show_progress("Waiting for Prometheus's first answer...");
    clock.sleep(kPrometheusPoll, {});
    prometheus = BERTH_TRY(fetch(server, api::kGetPrometheus));
  }
  return show_prometheus(arguments, *prometheus);
}

Result<Exit> get_prometheus(const Arguments& arguments) {
  return show_prometheus(arguments, BERTH_TRY(fetch(BERTH_TRY(open_api(arguments)), api::kGetPrometheus)));
}

Result<Exit> forget_prometheus(const Arguments& arguments) {
  const auto prometheus = fetch(BERTH_TRY(open_api(arguments)), api::kDeletePrometheus);
  if (!prometheus) return report_failure(prometheus.error(), "berth admin prometheus show");
  return show_prometheus(arguments, *prometheus);
}

Options prometheus_options() {
  return {
      {.name = "--query",
       .value = "SELECTOR",
       .help = "The series that say how busy each GPU is; by default the DCGM exporter's"},
      {.name = "--node-label", .value = "LABEL", .help = "Holds the node's name", .fallback = "Hostname"},
      {.name = "--gpu-label", .value = "LABEL", .help = "Holds the GPU's index", .fallback = "gpu"},
      {.name = "--domain", .value = "DOMAIN", .help = "To take off the end of the nodes' names"},
      {.name = "--interval",
       .value = "DURATION",
       .help = "How often to ask, up to 2m; Prometheus must scrape at least as often",
       .fallback = "1m"},
      {.name = "--user", .value = "NAME", .help = "To sign in to Prometheus as"},
      {.name = "--password-file", .value = "FILE", .help = "Holds the password; - is stdin"},
      {.name = "--token-file", .value = "FILE", .help = "Holds a bearer token; - is stdin"},
      {.name = "--ca-file", .value = "FILE", .help = "Trust these authorities, not the system's"},
  };
}

}  // namespace

Commands admin_prometheus_commands() {
  return {
      {.name = "admin prometheus", .summary = "Measure how busy the GPUs are, with the site's Prometheus"},
      {.name = "admin prometheus set",
       .summary = "Set the Prometheus that measures GPU use, replacing earlier settings",
       .description =
           "Nothing is taken back unless the fleet's policy has reclaim_idle_after. A password or a "
           "token is stored encrypted, and never shown again. On a sandbox clock the answers are "
           "shown here and used for nothing else.",
       .positionals = {{.name = "URL", .help = "What comes before /api/v1/query"}},
       .options = prometheus_options() + Options{ignored_yes_option()} + client_options(),
       .examples = {{"With NVIDIA's DCGM exporter",
                     "berth admin prometheus set http://prometheus.example.org:9090"},
                    {"Where it calls node1 node1.example.org",
                     "berth admin prometheus set http://prometheus.example.org:9090 --domain example.org"}},
       .run = set_prometheus},
      {.name = "admin prometheus show",
       .summary = "Show how many GPUs Prometheus measures, and why not the rest",
       .options = client_options(),
       .run = get_prometheus},
      {.name = "admin prometheus off",
       .summary = "Stop measuring GPU use, and forget the Prometheus settings",
       .options = Options{ignored_yes_option()} + client_options(),
       .run = forget_prometheus},
  };
}

}  // namespace berth::cli
