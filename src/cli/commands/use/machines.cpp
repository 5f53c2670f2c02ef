#include "client/machines.h"

#include <algorithm>
#include <map>

#include "api/instances.h"
#include "api/reservations.h"
#include "base/core/text.h"
#include "buyer/shell/workplace.h"
#include "cli/output/output.h"
#include "cli/output/terminal.h"
#include "cli/shared/acting.h"
#include "cli/shared/finder.h"
#include "cli/shared/holders_rate.h"
#include "cli/shared/prices.h"

namespace berth::cli {
namespace {

using client::InstanceAction;

std::string_view fate_of_data(InstanceAction action, bool has_volumes) {
  if (action == InstanceAction::stop && has_volumes)
    return "Stopping erases instance store disks. EBS volumes are kept, and billed.";
  if (has_volumes)
    return "Terminating erases instance store disks, and the volumes that are marked to be deleted with it.";
  if (action == InstanceAction::stop) {
    return "Stopping ends your programs and gives up the GPUs; a start may be on another node. Files there "
           "are erased, unless the operator keeps homes.";
  }
  return "Terminating ends your programs for good. Files there are erased, unless the operator keeps homes.";
}

std::string describe_own_booking(const std::string& id) {
  return fmt::format("Its booking, {}, stays and costs the same.", id);
}

// A guest pays only while its machine runs.
Result<> describe_on_berth(const client::ApiClient& server, const std::string& id) {
  const api::Instance machine = BERTH_TRY(server.call(api::kGetInstance, {}, {id}));
  if (machine.note) note(printable(*machine.note));
  if (!machine.reservation_id) return {};
  const api::Reservation booking =
      BERTH_TRY(server.call(api::kGetReservation, {}, {*machine.reservation_id}));
  const Money hourly = machine.rate + machine.sublet_rate;
  if (booking.account_id == machine.account_id) {
    note(describe_own_booking(booking.id));
  } else {
    note(fmt::format(
        "Its slot goes back to {}, which another account shares with you.{}", booking.id,
        hourly > Money() ? fmt::format(" You stop paying {} an hour for it.", dollars(hourly)) : ""));
  }
  return {};
}

Result<> describe_machines(const client::Client& client, InstanceAction action,
                           const std::vector<client::Instance>& machines) {
  const providers::Capabilities provider = BERTH_TRY(capabilities_of(client));
  if (action != InstanceAction::start) note(fate_of_data(action, provider.bills_extras));
  for (const client::Instance& machine : machines) {
    note(fmt::format("{} is a {} {} in {}.", machine.id, machine.state, machine.instance_type, machine.zone));
    if (action == InstanceAction::start) {
      if (machine.reservation_target.empty()) note("It names no booking, so it may be billed while it runs.");
      continue;
    }
    if (provider.has_json_api) {
      BERTH_TRY(describe_on_berth(client::ApiClient(client), machine.id));
    } else if (!machine.reservation_id.empty()) {
      note(describe_own_booking(machine.reservation_id));
    }
  }
  return {};
}

using AgreedRates = std::map<std::string, std::string>;  // by the booking's id

// A machine that is started again in another account's booking pays the rate of that day.
Result<AgreedRates> agree_to_rates(const Arguments& arguments, const client::Client& client,
                                   const std::vector<client::Instance>& machines) {
  AgreedRates rates;
  for (const client::Instance& machine : machines) {
    if (!machine.reservation_target.empty()) rates.try_emplace(machine.reservation_target);
  }
  if (rates.empty() || !BERTH_TRY(capabilities_of(client)).has_json_api) return rates;
  const buyer::Belongings held = BERTH_TRY(buyer::Belongings::read(client));
  bool charged = false;
  for (auto& [booking, agreed] : rates) {
    const std::optional<Money> rate = note_holders_rate(held, booking);
    if (rate) agreed = format_money(*rate);
    charged = charged || rate > Money();
  }
  if (charged) BERTH_TRY(confirm_unless_dry_run(arguments, "Start?"));
  return rates;
}

// Of a start on a Berth server. Adds what to do, if the machine's booking cannot take it back.
client::Failure with_start_advice(client::Failure failure, const client::Client& client,
                                  const std::string& id) {
  if (failure.kind != client::Failure::Kind::refused) return failure;
  const auto held = buyer::Belongings::read(client);
  if (!held) return failure;
  const auto machine = std::ranges::find(held->machines, id, &api::Instance::id);
  if (machine == held->machines.end()) return failure;
  if (const auto stranding = buyer::describe_stranding(*machine, *held)) failure.message += "\n" + *stranding;
  return failure;
}

template <InstanceAction action>
Result<Exit> change_machines(const Arguments& arguments) {
  const client::Client client = BERTH_TRY(open_client(arguments));
  std::vector<client::Instance> machines;
  for (const std::string& id : arguments.list("MACHINE")) {
    if (!id.starts_with("i-"))
      return fail("{} is not a machine's id, which starts with i-. `berth ls` shows a booking's machines.",
                  quote(id));
    machines.push_back(BERTH_TRY(locate_instance(arguments, client, id)));
  }
  BERTH_TRY(describe_machines(client, action, machines));
  AgreedRates rates;
  if (action == InstanceAction::start) {
    rates = BERTH_TRY(agree_to_rates(arguments, client, machines));
  } else {
    BERTH_TRY(confirm_unless_dry_run(arguments, action == InstanceAction::stop ? "Stop?" : "Terminate?"));
  }

  const bool dry_run = arguments.flag("--dry-run");
  json::Array changed;
  for (const client::Instance& machine : machines) {
    const auto state = client::change_instance(client.in(machine.region), action, machine.id, dry_run,
                                               rates[machine.reservation_target]);
    if (!state) {
      if (!changed.empty() && !dry_run) show(arguments, changed);
      if (!BERTH_TRY(capabilities_of(client)).has_json_api)
        return report_failure(state.error(), "aws ec2 describe-instances --instance-ids " + machine.id);
      const bool starts = action == InstanceAction::start;
      return report_failure(starts ? with_start_advice(state.error(), client, machine.id) : state.error(),
                            "berth ls");
    }
    changed.push_back(
        json::Object{{"instance_id", machine.id}, {"state", *state}, {"previous_state", machine.state}});
  }
  if (!dry_run) return show(arguments, changed);
  return report_dry_run(
      arguments, {},
      action == InstanceAction::start ? Checked::permission_not_capacity : Checked::permission);
}

}  // namespace

Commands machines_commands() {
  const std::vector<Positional> machines{
      {.name = "MACHINE", .help = "An instance's id, in any region", .many = true}};
  return {
      {.name = "stop",
       .summary = "Stop machines, so that they can be started again",
       .description = "Says what happens to their data, and asks first.",
       .positionals = machines,
       .options = acting_options(),
       .examples = {{"Make room in the booking", "berth stop i-0123456789abcdef0"}},
       .run = change_machines<InstanceAction::stop>},
      {.name = "start",
       .summary = "Start stopped machines",
       .description = "Asks only if a booking's holder charges you a rate, and does not wait. Exits with "
                      "status 4 if there is no room.",
       .positionals = machines,
       .options = acting_options(),
       .run = change_machines<InstanceAction::start>},
      {.name = "terminate",
       .summary = "End machines for good",
       .description = "Says what happens to their data, and asks first. Their bookings stay.",
       .positionals = machines,
       .options = acting_options(),
       .run = change_machines<InstanceAction::terminate>},
  };
}

}  // namespace berth::cli
