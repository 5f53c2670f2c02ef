#include "buyer/launch/launch.h"
#include "base/core/text.h"
#include "base/os/file.h"
#include "buyer/shell/workplace.h"
#include "cli/output/ec2_json.h"
#include "cli/output/output.h"
#include "cli/output/terminal.h"
#include "cli/shared/acting.h"
#include "cli/shared/idle_terms.h"
#include "cli/shared/ids.h"
#include "cli/shared/prices.h"
#include "client/api_client.h"
#include "client/connection.h"

namespace berth::cli {
namespace {

constexpr std::size_t kMaxUserDataBytes = 16'384;  // EC2's limit

Result<buyer::WaitOptions> read_wait_options(const Arguments& arguments, const providers::Clock& clock) {
  buyer::WaitOptions options{arguments.flag("--wait"), BERTH_TRY(read_interval(arguments, "--poll"))};
  if (arguments.has("--max-wait")) {
    if (!options.wait) return fail("--max-wait needs --wait");
    options.deadline = clock.elapsed() + BERTH_TRY(read_interval(arguments, "--max-wait"));
  }
  options.on_wait = [](const std::string& reason) { note(reason + " Waiting."); };
  options.on_failed_poll = [](const std::string& reason) {
    warn("still waiting, but could not look: " + reason);
  };
  return options;
}

Result<client::Launch> read_launch(const Arguments& arguments) {
  if (!arguments.has("--launch-template") && !arguments.has("--image-id")) {
    return fail("say what to run, with --launch-template or --image-id");
  }
  client::Launch launch{.count = BERTH_TRY(arguments.integer("--count", 1, client::kLargestReservation)),
                        .launch_template = arguments.text("--launch-template"),
                        .launch_template_version = arguments.text("--launch-template-version"),
                        .image_id = arguments.text("--image-id"),
                        .subnet_id = arguments.text("--subnet-id"),
                        .security_group_ids = arguments.list("--security-group-ids"),
                        .key_name = arguments.text("--key-name"),
                        .instance_profile = arguments.text("--instance-profile"),
                        .tags = BERTH_TRY(read_tags(arguments)),
                        .client_token = arguments.text("--client-token"),
                        .dry_run = arguments.flag("--dry-run")};
  // One token for every try, so that they launch once between them.
  if (launch.client_token.empty()) launch.client_token = client::random_token();
  if (arguments.has("--user-data")) {
    launch.user_data = BERTH_TRY(os::read_file(arguments.text("--user-data"), kMaxUserDataBytes));
  }
  return launch;
}

Result<Money> instance_rate(providers::Provider& provider, const client::Reservation& reservation,
                            const std::optional<providers::SoldTerms>& terms) {
  if (terms) return terms->guest_rate + (reservation.is_block ? Money() : terms->highest_rate);
  return provider.hourly_rate(reservation.instance_type, reservation.region, reservation.zone);
}

std::string describe_launch_cost(const Arguments& arguments, providers::Provider& provider,
                                 const buyer::LaunchTarget& target,
                                 const std::optional<providers::SoldTerms>& terms, int count) {
  const Money to_holder = terms ? terms->guest_rate.scaled(count, 1) : Money();
  const std::string extras =
      provider.capabilities().bills_extras ? " Disks, traffic and a paid operating system are extra." : "";
  const bool owner_is_known = !target.viewpoint.account_id.empty();
  if (to_holder == Money() && target.usability().is_paid_for &&
      (owner_is_known || target.reservation.is_block))
    return "Cost: the reservation already pays for the instances." + extras;

  const Result<Money> rate = instance_rate(provider, target.reservation, terms);
  if (rate && *rate == Money()) {
    const std::int64_t daily = gpu_seconds_of(arguments, target.reservation.instance_type, count, kDay);
    return fmt::format("Cost: {} a day, while they run.", describe_price({}, daily));
  }
  const std::string amount = rate ? fmt::format("{} an hour, {} a day", dollars(rate->scaled(count, 1)),
                                                dollars(rate->scaled(std::int64_t{24} * count, 1)))
                                  : "at a price that is unknown (" + rate.error().message + ")";
  return fmt::format(
      "Cost: {}you pay for the instances while they run, {}.{}{}",
      owner_is_known ? "" : "if it is another account's, ", amount, extras,
      to_holder > Money() ? fmt::format(" Its holder gets {} an hour of that.", dollars(to_holder)) : "");
}

// EC2's protocol says only that it is cancelled. The launch fails whether or not this can say more.
void note_why_it_ended(const client::Client& client, const std::string& id) {
  const auto booking = client::ApiClient(client).call(api::kGetReservation, {}, {id});
  if (const auto why = booking ? describe_taking_back(*booking) : std::nullopt) note(*why);
}

Exit show_launch(const Arguments& arguments, const client::Launch& launch,
                 std::vector<client::Instance> instances) {
  if (launch.dry_run) {
    return report_dry_run(arguments,
                          {{"reservation_id", launch.reservation_id},
                           {"instance_type", launch.instance_type},
                           {"availability_zone", launch.zone},
                           {"instance_count", launch.count}},
                          arguments.flag("--wait") ? Checked::permission_not_capacity : Checked::permission);
  }
  json::Array records;
  for (client::Instance& instance : instances) {
    instance.reservation_id = launch.reservation_id;
    records.push_back(instance_json(instance));
  }
  return show(arguments, records);
}

Result<Exit> launch_into(const Arguments& arguments) {
  const std::string id = arguments.text("RESERVATION");
  BERTH_TRY(check_reservation_id(
      id, {.for_pods = "Pods take its slots: `berth export --as kubernetes` writes a job that does."}));
  client::Launch launch = BERTH_TRY(read_launch(arguments));
  providers::Clock& clock = providers::system_clock();
  const buyer::WaitOptions options = BERTH_TRY(read_wait_options(arguments, clock));
  const client::Client client = BERTH_TRY(open_client(arguments));
  buyer::LaunchTarget target{BERTH_TRY(locate_reservation(arguments, client, id))};
  target.viewpoint = BERTH_TRY(viewpoint_of(client, target.reservation));
  const auto provider = BERTH_TRY(providers::open(client));
  BERTH_TRY(target.aim(launch));

  if (!target.is_over() && provider->capabilities().has_json_api) {
    const api::Reservation booking =
        BERTH_TRY(client::ApiClient(client).call(api::kGetReservation, {}, {id}));
    if (const auto batch = buyer::describe_batch_use(booking)) return stop(Exit::not_obtained, *batch);
  }
  if (client::is_coming(target.usability().phase) && !options.wait)
    return fail("{}. Add --wait to launch when it is active.", target.describe_obstacle());
  if (target.is_over() && provider->capabilities().has_json_api) note_why_it_ended(client, id);
  if (target.is_over() || (!target.takes_launches() && !options.wait))
    return stop(Exit::not_obtained, target.describe_obstacle());
  if (const int size = target.reservation.size; size > 0 && launch.count > size)
    return stop(Exit::not_obtained, fmt::format("{} holds only {}", id, count_of(size, "instance")));
  note(fmt::format("{} x {} in {}, into {}.", launch.count, launch.instance_type, launch.zone, id));
  note_caveats(id, target.usability().caveats);
  if (const std::optional<Time> last = target.usability().terminate_at)
    note(fmt::format("They are terminated from {}, unless the block is extended.", format_time(*last)));
  const std::optional<providers::SoldTerms> terms = BERTH_TRY(provider->sold_terms(id));
  note(describe_launch_cost(arguments, *provider, target, terms, launch.count));
  // The rate that was shown binds the server, even if it is 0, and however long the wait.
  if (terms && terms->has_guest_terms) launch.max_sublet_rate = format_money(terms->guest_rate);
  BERTH_TRY(confirm_unless_dry_run(arguments, "Launch?"));

  const auto instances = buyer::launch_when_ready(*provider, clock, target, launch, options);
  if (!instances)
    return report_failure(instances.error(), "berth capacity --regions " + target.reservation.region);
  return show_launch(arguments, launch, *instances);
}

}  // namespace

Commands launch_commands() {
  const Options options{
      {.name = "--count", .value = "N", .help = "How many instances; all or none start", .fallback = "1"},
      {.name = "--launch-template", .value = "TEMPLATE", .help = "Its id or name"},
      {.name = "--launch-template-version", .value = "VERSION", .help = "In place of the template's default"},
      {.name = "--image-id", .value = "AMI", .help = "The image to run", .alias = "--image"},
      {.name = "--subnet-id",
       .value = "ID",
       .help = "A subnet in the reservation's zone",
       .alias = "--subnet"},
      {.name = "--security-group-ids", .value = "IDS", .help = "Security groups", .repeat = Repeat::list},
      {.name = "--key-name", .value = "NAME", .help = "An SSH key pair", .alias = "--key"},
      {.name = "--instance-profile",
       .value = "NAME",
       .help = "The role's instance profile, or its ARN",
       .alias = "--role"},
      {.name = "--user-data", .value = "FILE", .help = "A script to run at first boot"},
      tag_option(),
      {.name = "--client-token",
       .value = "TEXT",
       .help = "Running again with the same token launches only once"},
      {.name = "--wait", .help = "Hold until the reservation or block is active and has room"},
      {.name = "--max-wait", .value = "DURATION", .help = "Give up waiting after this long"},
      {.name = "--poll", .value = "DURATION", .help = "How often to look while waiting", .fallback = "5s"}};
  return {{
      .name = "launch",
      .summary = "Launch instances into a reservation, block or subscription",
      .description =
          "Takes the type, zone and market type from the reservation. Exits with status 4 if it is over "
          "or ending, or has no room by the end of any wait.",
      .positionals = {{.name = "RESERVATION", .help = "Its id, in any region"}},
      .options = options + acting_options(),
      .examples = {{"Fill a block the moment it starts",
                    "berth launch cr-0123456789abcdef0 --count 16 --launch-template training --wait"},
                   {"One instance, with no template",
                    "berth launch cr-0123456789abcdef0 --image-id ami-0123456789abcdef0 --key-name laptop"}},
      .run = launch_into,
  }};
}

}  // namespace berth::cli
