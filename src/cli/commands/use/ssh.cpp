#include "api/session.h"
#include "base/core/text.h"
#include "base/os/process.h"
#include "buyer/shell/bring_up.h"
#include "buyer/shell/ssh_target.h"
#include "cli/output/output.h"
#include "cli/output/terminal.h"
#include "cli/shared/acting.h"
#include "cli/shared/holders_rate.h"
#include "cli/shared/shell_word.h"
#include "cli/shared/times.h"
#include "cli/shared/wait_list.h"

namespace berth::cli {
namespace {

// A machine that is started again pays the rate of that day. Gives the rate that was agreed to, which is
// empty unless the machine is to start in a booking whose holder can set one.
Result<std::string> agree_to_holders_rate(const Arguments& arguments, const buyer::Belongings& held,
                                          const buyer::Workplace& place) {
  using enum api::InstanceState;
  if (place.machine != nullptr && place.machine->state != stopped && place.machine->state != stopping)
    return "";
  const std::optional<Money> rate = note_holders_rate(
      held, place.machine != nullptr ? buyer::booking_of(*place.machine) : place.booking->id);
  if (rate > Money()) BERTH_TRY(confirm(arguments, place.machine != nullptr ? "Start it?" : "Launch?"));
  return rate ? format_money(*rate) : "";
}

// A booking of the account's own has paid for whatever runs in it.
Result<> mention_cost(const Arguments& arguments, const buyer::Belongings& held,
                      const buyer::Workplace& place) {
  if (place.booking != nullptr && place.booking->account_id != held.account_id)
    note(
        fmt::format("{} is another account's, so you pay for the machine while it runs.", place.booking->id));
  if (place.machine == nullptr || place.machine->state != api::InstanceState::stopped ||
      !buyer::booking_of(*place.machine).empty()) {
    return {};
  }
  note(fmt::format("{} is stopped and in no booking, so you pay for it while it runs.", place.machine->id));
  return arguments.has("ID") ? Result<>() : confirm(arguments, "Start it?");
}

Result<buyer::Workplace> choose_workplace(const buyer::WorkplaceFinder& finder, const buyer::Belongings& held,
                                          const std::string& id) {
  Result<buyer::Workplace> place = finder.find(id);
  const bool needs_starting =
      place && (place->machine == nullptr || place->machine->state == api::InstanceState::stopped);
  if (!held.is_viewer || (place ? !needs_starting : !id.empty())) return place;
  return fail(
      "you are a viewer, who cannot launch or start a machine. `berth ssh ID` opens one that runs with your "
      "key. "
      "An admin can make you a member, with `berth user set`");
}

Result<> check_not_waiting(const client::Client& client, const std::string& id) {
  if (!id.starts_with("cr-")) return {};
  const std::optional<api::WaitingRequest> request = BERTH_TRY(find_request(client::ApiClient(client), id));
  if (!request || request->state != api::WaitState::waiting) return {};
  return fail("{} is still on the wait list. Nothing can run in it until it is booked.", id);
}

Result<std::vector<std::string>> read_ssh_options(const Arguments& arguments) {
  for (const std::string& option : arguments.list("--ssh-option")) {
    if (option.find('=') == std::string::npos || option.find('\n') != std::string::npos)
      return fail("--ssh-option needs NAME=VALUE, not {}", quote(option));
  }
  return arguments.list("--ssh-option");
}

// So that a suggested command does what this one was meant to.
std::string repeat_ssh_options(const Arguments& arguments) {
  std::string words = arguments.flag("--config") ? " --config" : "";
  if (arguments.has("--identity")) words += " --identity " + shell_word(arguments.text("--identity"));
  return words + repeat_connection_options(arguments);
}

// A sandbox whose operator gave it addresses, or a driver, may have real nodes.
Result<bool> is_made_up(const client::Client& client, const api::Instance& machine) {
  if (!machine.address.value_or("").empty()) return false;
  return BERTH_TRY(client::ApiClient(client).call(api::kWhoami)).sandbox;
}

Result<Exit> open_shell(const Arguments& arguments) {
  if (arguments.flag("--config") && !arguments.trailing().empty())
    return fail("--config runs no command: give one or the other");
  const std::vector<std::string> ssh_options = BERTH_TRY(read_ssh_options(arguments));
  buyer::BringUpOptions options{arguments.text("--image-id"),
                                BERTH_TRY(read_interval(arguments, "--max-wait")), note};
  const client::Client client = BERTH_TRY(open_berth_server(
      arguments, "On AWS, start an instance with `berth launch`, and run ssh with its address."));
  const TimeZone zone = BERTH_TRY(fleet_clock(arguments)).zone;
  const std::vector<buyer::SshKey> keys = BERTH_TRY(buyer::find_ssh_keys(arguments.text("--identity")));
  const buyer::Belongings held = BERTH_TRY(buyer::Belongings::read(client));
  const buyer::WorkplaceFinder finder =
      BERTH_TRY(buyer::WorkplaceFinder::open(client, held, keys, zone, repeat_ssh_options(arguments)));
  const Result<buyer::Workplace> chosen = choose_workplace(finder, held, arguments.text("ID"));
  if (!chosen) BERTH_TRY(check_not_waiting(client, arguments.text("ID")));
  const buyer::Workplace place = BERTH_TRY(chosen);
  BERTH_TRY(mention_cost(arguments, held, place));
  options.max_sublet_rate = BERTH_TRY(agree_to_holders_rate(arguments, held, place));
  if (place.key == nullptr)
    warn(place.machine->id + " was launched with no key that the server holds, so it may not let you in");

  const auto machine = buyer::bring_up(client, providers::system_clock(), held, place, options);
  if (!machine) return report_failure(machine.error(), "berth ls");
  if (BERTH_TRY(is_made_up(client, *machine))) {
    note(
        fmt::format("{} is running. On a real server you could now log in to it, but this is a sandbox, and "
                    "its machines are made up.",
                    machine->id));
    return Exit::failed;
  }
  const buyer::SshKey* key = place.key == nullptr && arguments.has("--identity") ? &keys.front() : place.key;
  const buyer::SshTarget target = BERTH_TRY(buyer::SshTarget::of(*machine, key == nullptr ? "" : key->file));
  if (machine->terminate_at)
    note(fmt::format("{} is yours until {}.", machine->id, describe_time(zone, *machine->terminate_at)));
  if (machine->note) note(printable(*machine->note));
  if (!arguments.flag("--config"))
    return tl::unexpected(os::replace_process(target.command(ssh_options, arguments.trailing())));
  print(target.stanza(ssh_options));
  return Exit::done;
}

}  // namespace

Commands ssh_commands() {
  const Options options{
      identity_option(),
      {.name = "--config", .help = "Print a stanza for ssh's configuration, in place of connecting"},
      {.name = "--ssh-option", .value = "NAME=VALUE", .help = "An option for ssh", .repeat = Repeat::each},
      {.name = "--image-id", .value = "AMI", .help = "The image, if it launches", .alias = "--image"},
      {.name = "--max-wait",
       .value = "DURATION",
       .help = "How long to wait for the machine",
       .fallback = "15m"},
      yes_option()};
  return {{
      .name = "ssh",
      .summary = "Open a shell in your booking on a Berth server",
      .description =
          "Imports your public key and launches a machine if none of yours is there yet, or starts one that "
          "is stopped. It asks first if the booking's holder charges you a rate. Then it waits, and runs "
          "ssh, "
          "whose exit status becomes its own. The machine runs on after you log out.",
      .positionals = {{.name = "ID",
                       .help = "A booking or a machine, if you have several",
                       .optional = true}},
      .options = options + without("--output", client_options()),
      .trailing = "COMMAND",
      .examples = {{"A shell", "berth ssh"},
                   {"One command", "berth ssh cr-0123456789abcdef0 -- nvidia-smi"},
                   {"For scp and editors, as the host `berth`", "berth ssh --config > ~/.ssh/berth.conf"}},
      .run = open_shell,
  }};
}

}  // namespace berth::cli
