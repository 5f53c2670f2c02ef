#include "buyer/export.h"

#include "cli/acting.h"
#include "cli/terminal.h"

namespace berth::cli {
namespace {

Result<Exit> export_configuration(const Arguments& arguments) {
  const client::Client client = BERTH_TRY(open_client(arguments));
  const client::Reservation reservation =
      BERTH_TRY(locate_reservation(arguments, client, arguments.text("RESERVATION")));
  const std::string& state = reservation.state;
  if (state == "expired" || state == "cancelled" || state == "unsupported" || state.ends_with("failed")) {
    return fail("{} is {}, so nothing can launch into it", reservation.id, state);
  }
  if (state != "active")
    note(fmt::format("{} is {}: launches fail until it is active.", reservation.id, state));
  if (reservation.platform != buyer::kLinux)
    note(fmt::format("Its instances need a {} image.", reservation.platform));

  const std::string form = arguments.text("--as");
  std::optional<client::Accelerators> accelerators;
  if (form == "kubernetes") {
    const auto hardware =
        BERTH_TRY(buyer::hardware_in(client.in(reservation.region), reservation.instance_type));
    if (hardware) accelerators = hardware->accelerators;
  }
  print(BERTH_TRY(
      buyer::export_reservation(form, reservation, accelerators, BERTH_TRY(client.is_berth_server()))));
  return Exit::done;
}

}  // namespace

Commands export_commands() {
  return {{
      .name = "export",
      .summary = "Print configuration that launches into a reservation",
      .description =
          "Each form names the reservation, its type and zone and, for a block, the market type. The launch "
          "template is input for `aws ec2 create-launch-template --cli-input-json`, and serves AWS Batch "
          "and EKS node groups.",
      .section = Section::use,
      .positionals = {{.name = "RESERVATION", .help = "A capacity reservation's or a block's id"}},
      .options = Options{{.name = "--as",
                          .value = "FORM",
                          .help = "The tool to write for",
                          .choices = buyer::kExportForms,
                          .required = true}} +
                 client_options(),
      .examples = {{"For Karpenter", "berth export cr-0123456789abcdef0 --as karpenter"}},
      .run = export_configuration,
  }};
}

}  // namespace berth::cli
