#include <algorithm>
#include <array>
#include <thread>

#include "cli/acting.h"
#include "cli/ec2_json.h"
#include "cli/output.h"
#include "cli/terminal.h"
#include "client/connection.h"
#include "core/text.h"
#include "os/file.h"

namespace berth::cli {
namespace {

using client::Failure;
using client::Reservation;
using Clock = std::chrono::steady_clock;

constexpr std::size_t kMaxUserDataBytes = 16'384;  // EC2's limit
constexpr std::array kComingStates{"scheduled", "payment-pending", "pending", "assessing", "delayed"};

struct Patience {
  bool waits = false;
  std::chrono::milliseconds poll{};
  Clock::time_point until = Clock::time_point::max();
};

Result<Patience> read_patience(const Arguments& arguments) {
  Patience patience{arguments.flag("--wait"), BERTH_TRY(read_interval(arguments, "--poll"))};
  if (arguments.has("--max-wait")) {
    if (!patience.waits) return fail("--max-wait needs --wait");
    patience.until = Clock::now() + BERTH_TRY(read_interval(arguments, "--max-wait"));
  }
  return patience;
}

Result<client::Launch> read_launch(const Arguments& arguments) {
  if (!arguments.has("--launch-template") && !arguments.has("--image-id")) {
    return fail("say what to run, with --launch-template or --image-id");
  }
  client::Launch launch{.count = BERTH_TRY(arguments.integer("--count", 1, 1000)),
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

void aim(client::Launch& launch, const Reservation& reservation) {
  launch.instance_type = reservation.instance_type;
  launch.zone = reservation.zone;
  launch.reservation_id = reservation.id;
  launch.placement_group = reservation.placement_group;
  if (reservation.is_block) launch.market_type = "capacity-block";
  if (reservation.tenancy != "default") launch.tenancy = reservation.tenancy;
}

bool is_coming(const Reservation& reservation) {
  return std::ranges::count(kComingStates, reservation.state) > 0;
}

bool is_over(const Reservation& reservation) {
  return !is_coming(reservation) && reservation.state != "active";
}

std::string describe_state(const Reservation& reservation) {
  const bool dated = is_coming(reservation) && reservation.start;
  return fmt::format("{} is {}{}", reservation.id, reservation.state,
                     dated ? ", and starts at " + format_time(*reservation.start) : "");
}

// A wait of days should not end in a missing permission.
Result<> check_permission(const client::Region& region, client::Launch launch) {
  launch.dry_run = true;
  launch.client_token.clear();
  const auto trial = region.run_instances(launch);
  if (!trial &&
      (trial.error().kind == Failure::Kind::denied || trial.error().kind == Failure::Kind::outcome_unknown)) {
    return fail("{}", trial.error().message);
  }
  return {};
}

// False once patience has run out.
bool pause(const Patience& patience) {
  if (!patience.waits || Clock::now() >= patience.until) return false;
  std::this_thread::sleep_until(std::min(Clock::now() + patience.poll, patience.until));
  return true;
}

// Waits until the reservation is active with `slots` free. If that does not come, says what is in the way
// and gives the exit status. A look that fails does not end the wait.
std::optional<Exit> await_room(const client::Region& region, Reservation& reservation, int slots,
                               const Patience& patience) {
  std::string last_trouble;
  while (!is_over(reservation) && pause(patience)) {
    const auto seen = region.reservation(reservation.id);
    const std::string trouble = seen ? "" : seen.error().message;
    if (!trouble.empty() && trouble != last_trouble) warn("still waiting, but could not look: " + trouble);
    last_trouble = trouble;
    if (!seen || !*seen) continue;
    reservation = **seen;
    if (reservation.state == "active" && reservation.available >= slots) return std::nullopt;
  }
  const std::string outcome = "nothing was launched: ";
  if (!last_trouble.empty()) return stop(Exit::failed, outcome + "the last look failed: " + last_trouble);
  if (reservation.state != "active") return stop(Exit::not_obtained, outcome + describe_state(reservation));
  return stop(Exit::not_obtained, outcome + reservation.id + " did not have room in time");
}

// It tries before it looks for room, since what fills the reservation may be this very launch, repeated.
Result<Exit> run_and_print(const Arguments& arguments, const client::Region& region, Reservation reservation,
                           const client::Launch& launch, const Patience& patience) {
  auto instances = region.run_instances(launch);
  for (bool first = true; !instances && patience.waits && !launch.dry_run; first = false) {
    const Failure& refusal = instances.error();
    // AWS may call a block active a little before it accepts launches.
    if (!refusal.no_capacity() && !refusal.code.ends_with("PendingActivation")) break;
    if (first) note(refusal.message + " Waiting.");
    const int slots = refusal.no_capacity() ? launch.count : 0;
    if (const auto gave_up = await_room(region, reservation, slots, patience)) return *gave_up;
    instances = region.run_instances(launch);
  }
  if (!instances) return report_failure(instances.error(), "berth capacity --regions " + region.name());
  if (launch.dry_run) {
    return report_dry_run(arguments, Json::object({{"reservation_id", launch.reservation_id},
                                                   {"instance_type", launch.instance_type},
                                                   {"availability_zone", launch.zone},
                                                   {"instance_count", launch.count}}));
  }
  Json::Array records;
  for (client::Instance& instance : *instances) {
    instance.reservation_id = launch.reservation_id;
    records.push_back(instance_json(instance));
  }
  print_records(output_format(arguments), records);
  return Exit::done;
}

Result<Exit> launch_into(const Arguments& arguments) {
  client::Launch launch = BERTH_TRY(read_launch(arguments));
  const Patience patience = BERTH_TRY(read_patience(arguments));
  const client::Client client = BERTH_TRY(open_client(arguments));
  Reservation reservation = BERTH_TRY(locate_reservation(arguments, client, arguments.text("RESERVATION")));
  const client::Region region = client.in(reservation.region);
  aim(launch, reservation);

  if (is_coming(reservation) && !patience.waits) {
    return fail("{}. Add --wait to launch when it is active.", describe_state(reservation));
  }
  if (is_over(reservation)) return stop(Exit::not_obtained, describe_state(reservation));
  if (reservation.size > 0 && launch.count > reservation.size) {
    return stop(Exit::not_obtained,
                fmt::format("{} holds only {}", reservation.id, count_of(reservation.size, "instance")));
  }
  note(fmt::format("{} x {} in {}, into {}.", launch.count, launch.instance_type, launch.zone,
                   reservation.id));
  note(
      "Cost: the reservation already pays for the instances. Disks, traffic and a paid operating system are "
      "extra.");
  BERTH_TRY(confirm_unless_dry_run(arguments, "Launch?"));

  if (is_coming(reservation) && !launch.dry_run) {
    BERTH_TRY(check_permission(region, launch));
    note(describe_state(reservation) + ". Waiting.");
    if (const auto gave_up = await_room(region, reservation, 0, patience)) return *gave_up;
  }
  return run_and_print(arguments, region, reservation, launch, patience);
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
      .summary = "Launch instances into a reservation or block",
      .description =
          "Takes the type, zone and market type from the reservation. Exits with status 4 if it is over, "
          "or has no room by the end of any wait.",
      .section = Section::use,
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
