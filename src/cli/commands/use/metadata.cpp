#include <csignal>
#include <cstdlib>

#include "cli/framework/client_options.h"
#include "cli/output/terminal.h"
#include "cli/shared/instance_metadata.h"
#include "net/httpd/server.h"

namespace berth::cli {
namespace {

Result<Exit> metadata(const Arguments& arguments) {
  const httpd::ListenAddress address = BERTH_TRY(httpd::parse_listen_address(arguments.text("--listen")));
  if (!address.is_loopback()) return fail("--listen must be a loopback address, such as 127.0.0.1:1338");
  const std::chrono::milliseconds poll = BERTH_TRY(read_interval(arguments, "--poll"));
  const client::ApiClient server = BERTH_TRY(open_api(arguments));
  providers::Clock& clock = providers::system_clock();
  const auto ask = [&] { return buyer::instance_timetable(server, clock, arguments.text("--instance")); };

  const buyer::TimetableFollower follower(BERTH_TRY(ask()), ask, clock, poll, note_timetable_outage);
  const InstanceMetadata service(arguments.flag("--imdsv1"));
  const auto listener = BERTH_TRY(httpd::Server::start(
      {.address = address}, [&](const httpd::Request& request, const httpd::Responder& to) {
        to.send(service.answer(request, follower.latest()));
      }));
  // It holds nothing that needs saving.
  for (const int number : {SIGTERM, SIGINT})
    static_cast<void>(std::signal(number, [](int) { std::_Exit(0); }));
  print(fmt::format("listening on {}\n", listener->url()));
  while (true) std::this_thread::sleep_for(kDay);
}

}  // namespace

Commands metadata_commands() {
  const Options options{
      {.name = "--instance", .value = "ID", .help = "The instance that this node runs", .required = true},
      {.name = "--listen", .value = "HOST:PORT", .help = "A loopback address", .fallback = "127.0.0.1:1338"},
      {.name = "--imdsv1", .help = "Answer requests that carry no token too"},
      {.name = "--poll", .value = "DURATION", .help = "How often to ask the server", .fallback = "5s"}};
  Options common = client_options();
  std::erase_if(common, [](const Option& option) { return option.name == "--output"; });
  return {{
      .name = "metadata",
      .summary = "Serve EC2's interruption notices on a node of a Berth server",
      .description =
          "Tools that poll EC2's instance metadata for Spot notices then hear of a block's end and of "
          "reclaimed nodes. Point them here with AWS_EC2_METADATA_SERVICE_ENDPOINT.",
      .section = Section::use,
      .options = options + common,
      .examples = {{"On the node", "berth metadata --instance i-0123456789abcdef0"}},
      .run = metadata,
  }};
}

}  // namespace berth::cli
