#include <filesystem>
#include <latch>

#include "base/os/clock.h"
#include "base/os/log.h"
#include "cli/framework/command.h"
#include "cli/framework/stop_signals.h"
#include "cli/output/terminal.h"
#include "cli/shared/times.h"
#include "fleet/file/fleet_file.h"
#include "server/server.h"

namespace berth::cli {
namespace {

// Deleting is for good, and `6m` is easily typed for six months.
Result<std::optional<Duration>> read_retention(const Arguments& arguments, std::string_view option) {
  if (!arguments.has(option)) return std::optional<Duration>();
  const Duration kept = BERTH_TRY(arguments.duration(option));
  if (kept < kDay)
    return fail("{} must be a day or more, such as 90d; leave it out to keep everything", option);
  return std::optional(kept);
}

Result<Time> read_sandbox_clock(const Arguments& arguments) {
  FleetClock clock{TimeZone(), os::wall_time()};
  // A pipe could not be read a second time, by the server.
  std::error_code unreadable;
  if (!has_offset(arguments.text("--sandbox-clock")) &&
      std::filesystem::is_regular_file(arguments.text("--fleet"), unreadable))
    clock.zone =
        BERTH_TRY(TimeZone::named(BERTH_TRY(load_fleet(arguments.text("--fleet"))).policy.time_zone));
  return read_time(arguments, "--sandbox-clock", clock);
}

Result<server::Options> read_options(const Arguments& arguments) {
  const auto address = httpd::parse_listen_address(arguments.text("--listen"));
  if (!address) return fail("--listen: {}", address.error().message);
  server::Options options{.service = {.data_folder = arguments.text("--data"),
                                      .fleet_file = arguments.text("--fleet"),
                                      .database_url = arguments.text("--database")},
                          .listener = {*address, arguments.text("--tls-cert"), arguments.text("--tls-key")},
                          .allow_plain_http = arguments.flag("--allow-plain-http"),
                          .advertised_url = arguments.text("--advertise"),
                          .replica_ca_file = arguments.text("--replica-ca")};
  if (arguments.has("--sandbox-clock"))
    options.service.sandbox_clock = BERTH_TRY(read_sandbox_clock(arguments));
  options.service.retention = {.events = BERTH_TRY(read_retention(arguments, "--keep-events")),
                               .audit = BERTH_TRY(read_retention(arguments, "--keep-audit")),
                               .sign_ins = BERTH_TRY(read_retention(arguments, "--keep-sign-ins")),
                               .instances = BERTH_TRY(read_retention(arguments, "--keep-instances")),
                               .requests = BERTH_TRY(read_retention(arguments, "--keep-requests"))};
  return options;
}

Result<Exit> serve(const Arguments& arguments) {
  const server::Options options = BERTH_TRY(read_options(arguments));
  log::configure(
      {.level = log::parse_level(arguments.text("--log-level")).value(),
       .format = arguments.text("--log-format") == "json" ? log::Format::kJson : log::Format::kLogfmt});
  std::latch stopped(1);
  const std::stop_callback on_stop(stop_on_signal(), [&] { stopped.count_down(); });
  const auto server = BERTH_TRY(server::Server::start(options));
  print(fmt::format("listening on {}\n", server->url()));
  stopped.wait();
  log::info("stopping");
  return Exit::done;
}

}  // namespace

Commands serve_commands() {
  const Options options{
      {.name = "--fleet",
       .value = "FILE",
       .help = "Needed at the first start; later, applied if it has changed"},
      {.name = "--data", .value = "DIR", .help = "Where the ledger and its keys are kept", .required = true},
      {.name = "--listen",
       .value = "HOST:PORT",
       .help = "Port 0 picks a free one",
       .fallback = "127.0.0.1:8773"},
      {.name = "--tls-cert", .value = "FILE", .help = "A certificate chain, as PEM"},
      {.name = "--tls-key", .value = "FILE", .help = "Its key, as PEM"},
      {.name = "--allow-plain-http", .help = "Serve other machines without TLS, behind a proxy that ends it"},
      {.name = "--sandbox-clock",
       .value = "TIME",
       .help = "Start at this time, which only `berth admin clock` moves"},
      {.name = "--database",
       .value = "URL",
       .help = "PostgreSQL in place of SQLite, so that replicas can share it"},
      {.name = "--advertise",
       .value = "URL",
       .help = "Where other replicas reach this one, if not at --listen"},
      {.name = "--replica-ca", .value = "FILE", .help = "Vouches for other replicas' certificates"},
      {.name = "--log-level",
       .value = "LEVEL",
       .help = "The least that is logged",
       .fallback = "info",
       .choices = "debug|info|warning|error"},
      {.name = "--log-format",
       .value = "FORMAT",
       .help = "Of the log, on stderr",
       .fallback = "logfmt",
       .choices = "logfmt|json"},
      {.name = "--keep-events", .value = "DURATION", .help = "Delete events that are older than this"},
      {.name = "--keep-audit",
       .value = "DURATION",
       .help = "Delete entries of the audit trail that are older"},
      {.name = "--keep-sign-ins", .value = "DURATION", .help = "The same, for the console's sign-ins alone"},
      {.name = "--keep-instances",
       .value = "DURATION",
       .help = "Forget instances this long after they are terminated"},
      {.name = "--keep-requests",
       .value = "DURATION",
       .help = "Forget requests this long after they leave the wait list unfilled"},
  };
  return {
      {.name = "serve",
       .summary = "Run a Berth server, which offers a fleet as guaranteed capacity",
       .description =
           "One port serves the EC2 protocol for every region, the JSON API and the console. The first "
           "start writes the operator's key to DIR/credentials. A folder that was first served with "
           "--sandbox-clock always needs that option, and no other folder accepts it. "
           "History is kept for ever, unless a --keep option says otherwise.",
       .options = options,
       .examples = {{"Serve a fleet to this machine", "berth serve --fleet fleet.yaml --data ./data"},
                    {"Rehearse on a clock that you move",
                     "berth serve --fleet fleet.yaml --data ./sandbox --sandbox-clock 2027-01-04T09:00:00Z"}},
       .run = serve}};
}

}  // namespace berth::cli
