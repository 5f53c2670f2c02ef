#include "buyer/export.h"

#include "cli/output/output.h"
#include "cli/output/terminal.h"
#include "cli/shared/acting.h"
#include "cli/shared/ids.h"

namespace berth::cli {
namespace {

Result<> check_not_over(const std::string& id, const std::string& state) {
  if (!client::is_over(client::phase_of(state))) return {};
  return fail("{} is {}, so nothing can launch into it", id, state);
}

void advise(const std::string& form, const client::Reservation& reservation, const client::Usability& use,
            const buyer::ExportSite& site) {
  note_caveats(reservation.id, use.caveats);
  if (use.phase != client::Phase::active)
    note(fmt::format("{} is {}: launches fail until it is active.", reservation.id, reservation.state));
  if (!use.is_paid_for) note("Instances in it are billed to you while they run.");
  if (!buyer::exports_efa(site)) return;
  if (form == "launch-template" && site.security_group_ids.empty()) {
    note(
        "EFA is on. Its interfaces need a security group that allows all traffic to and from itself: name "
        "one with --security-group-ids, or leave EFA out with --efa=false.");
  }
  if (use.has(client::Caveat::Kind::ultraserver))
    note("An UltraServer's network cards share bandwidth: EC2's guide to EFA says which of them to keep.");
}

void explain_missing_efa(const client::Reservation& reservation, const buyer::ExportSite& site) {
  if (!site.capabilities.has_efa) {
    note("EFA is left out: it is turned on only on AWS, and this is a Berth server.");
  } else if (site.hardware && !site.hardware->efa) {
    note(fmt::format("EFA is left out: {} has none.", reservation.instance_type));
  }
}

Result<Exit> export_configuration(const Arguments& arguments) {
  const std::string id = arguments.text("RESERVATION");
  const std::string form = arguments.text("--as");
  const std::string_view only = form == "kubernetes" ? "" : "Only pods can use it: give --as kubernetes.";
  const std::string_view for_subscription =
      form == "kubernetes" ? "" : "Use `berth launch`, or give --as kubernetes.";
  BERTH_TRY(check_reservation_id(id, {.for_subscription = for_subscription, .for_pods = only}));
  if ((arguments.has("--subnet-id") || arguments.has("--security-group-ids")) && form != "launch-template" &&
      form != "terraform") {
    return fail("--subnet-id and --security-group-ids are for launch-template and terraform");
  }
  const client::Client client = BERTH_TRY(open_client(arguments));
  if (names_pod_reservation(id)) {
    const api::Reservation pods = BERTH_TRY(client::ApiClient(client).call(api::kGetReservation, {}, {id}));
    BERTH_TRY(check_not_over(id, api::name_of(pods.state)));
    print(BERTH_TRY(buyer::export_pod_reservation(pods)));
    return Exit::done;
  }
  const client::Reservation reservation = BERTH_TRY(locate_reservation(arguments, client, id));
  BERTH_TRY(check_not_over(id, reservation.state));
  const auto provider = BERTH_TRY(providers::open(client));
  buyer::ExportSite site{.capabilities = provider->capabilities(),
                         .efa = arguments.flag("--efa"),
                         .subnet_id = arguments.text("--subnet-id"),
                         .security_group_ids = arguments.list("--security-group-ids")};
  site.viewpoint = BERTH_TRY(viewpoint_of(client, reservation));
  const client::Usability use = client::usability_of(reservation, site.viewpoint);
  if (client::is_over(use.phase)) return fail("{} {}", id, use.launch_obstacle);

  if (site.efa || form == "kubernetes") {
    site.hardware = BERTH_TRY(provider->hardware(reservation.region, reservation.instance_type));
    if (!site.hardware)
      warn("EC2 does not describe " + reservation.instance_type + ", so EFA and GPUs are left out");
  }
  const std::string text = BERTH_TRY(buyer::export_reservation(form, reservation, site));
  advise(form, reservation, use, site);
  if (arguments.has("--efa") && site.efa) explain_missing_efa(reservation, site);
  if (const auto terms = BERTH_TRY(provider->sold_terms(id)); terms && terms->guest_rate > Money())
    note(fmt::format("Its holder charges you {} an hour for each instance.", dollars(terms->guest_rate)));
  print(text);
  return Exit::done;
}

}  // namespace

Commands export_commands() {
  return {{
      .name = "export",
      .summary = "Print configuration that launches into a reservation",
      .description =
          "Each format names the reservation, its type, zone and market type, and on AWS turns on EFA. The "
          "launch template is input for `aws ec2 create-launch-template --cli-input-json`, and serves AWS "
          "Batch and EKS node groups.",
      .positionals = {{.name = "RESERVATION",
                       .help = "Its id. Subscriptions and pod reservations have the kubernetes form alone"}},
      .options = Options{{.name = "--as",
                          .value = "FORM",
                          .help = "The tool to write for",
                          .choices = buyer::kExportForms,
                          .required = true},
                         {.name = "--efa", .help = "Turn on EFA where the type has it", .fallback = "true"},
                         {.name = "--subnet-id", .value = "ID", .help = "For a launch template's interfaces"},
                         {.name = "--security-group-ids",
                          .value = "IDS",
                          .help = "For a launch template's interfaces",
                          .repeat = Repeat::list}} +
                 client_options(),
      .examples = {{"For Karpenter", "berth export cr-0123456789abcdef0 --as karpenter"}},
      .run = export_configuration,
  }};
}

}  // namespace berth::cli
