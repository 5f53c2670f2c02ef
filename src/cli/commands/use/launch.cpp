#include <algorithm>
#include <thread>

#include "base/core/text.h"
#include "base/os/clock.h"
#include "base/os/file.h"
#include "cli/output/ec2_json.h"
#include "cli/output/output.h"
#include "cli/output/terminal.h"
#include "cli/shared/acting.h"
#include "cli/shared/ids.h"
#include "client/connection.h"
#include "client/sold_terms.h"

namespace berth::cli {
namespace {

using client::Failure;
using client::Reservation;
using Clock = std::chrono::steady_clock;

constexpr std::size_t kMaxUserDataBytes = 16'384;  // EC2's limit

// A reservation as it was last seen.
struct Target {
  Reservation reservation;
  client::Viewpoint viewpoint;

  client::Usability use() const { return client::usability_of(reservation, viewpoint); }
  bool is_over() const { return client::is_over(use().phase); }
  bool takes_launches() const { return use().launch_obstacle.empty(); }

  std::string describe_obstacle() const {
    const bool dated = client::is_coming(use().phase) && reservation.start;
    const bool late = dated && *reservation.start <= viewpoint.now;
    return fmt::format(
        "{} {}{}", reservation.id, use().launch_obstacle,
        dated ? (late ? ", and was to start at " : ", and starts at ") + format_time(*reservation.start)
              : "");
  }
};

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

Result<> aim(client::Launch& launch, const Target& target) {
  const Reservation& reservation = target.reservation;
  launch.instance_type = reservation.instance_type;
  launch.zone = reservation.zone;
  launch.reservation_id = reservation.id;
  launch.placement_group = reservation.placement_group;
  launch.market_type = target.use().market_type;
  if (reservation.tenancy != "default") launch.tenancy = reservation.tenancy;
  // The zone's default subnet is in the region, where the reservation is not.
  if (!reservation.outpost_arn.empty() && launch.subnet_id.empty() && launch.launch_template.empty())
    return fail("{} is on an Outpost: name one of its subnets with --subnet-id", reservation.id);
  return {};
}

Result<Money> reserved_rate(const client::Client& client, const std::string& id) {
  return BERTH_TRY(client::sold_terms(client, id)).highest_rate;
}

std::string describe_cost(const client::Client& client, const Target& target, int count) {
  const Reservation& reservation = target.reservation;
  const std::string extras =
      target.viewpoint.on_berth ? "" : " Disks, traffic and a paid operating system are extra.";
  const bool owner_is_known = !target.viewpoint.account_id.empty();
  if (target.use().is_paid_for && (owner_is_known || reservation.is_block))
    return "Cost: the reservation already pays for the instances." + extras;

  const Result<Money> rate = target.viewpoint.on_berth ? reserved_rate(client, reservation.id)
                                                       : hourly_rate(client, reservation.instance_type,
                                                                     reservation.region, reservation.zone);
  const std::string amount = rate ? fmt::format("{} an hour, {} a day", dollars(rate->scaled(count, 1)),
                                                dollars(rate->scaled(std::int64_t{24} * count, 1)))
                                  : "at a price that is unknown (" + rate.error().message + ")";
  return fmt::format("Cost: {}you pay for the instances while they run, {}.{}",
                     owner_is_known ? "" : "if it is another account's, ", amount, extras);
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
std::optional<Exit> await_room(const client::Region& region, Target& target, int slots,
                               const Patience& patience) {
  const std::string id = target.reservation.id;
  std::string last_trouble;
  while (!target.is_over() && pause(patience)) {
    const auto seen = region.reservation(id);
    std::string trouble = seen ? "" : seen.error().message;
    if (seen && !*seen) trouble = id + " is no longer listed";
    if (!trouble.empty() && trouble != last_trouble) warn("still waiting, but could not look: " + trouble);
    last_trouble = trouble;
    if (!trouble.empty()) continue;
    target.reservation = **seen;
    // A Berth server goes by its own clock, and refuses for itself once a block is closing.
    if (!target.viewpoint.on_berth) target.viewpoint.now = os::wall_time();
    if (target.takes_launches() && target.reservation.available >= slots) return std::nullopt;
  }
  const std::string outcome = "nothing was launched: ";
  if (!last_trouble.empty()) return stop(Exit::failed, outcome + "the last look failed: " + last_trouble);
  if (!target.takes_launches()) return stop(Exit::not_obtained, outcome + target.describe_obstacle());
  return stop(Exit::not_obtained, outcome + id + " did not have room in time");
}

// It tries before it looks for room, since what fills the reservation may be this very launch, repeated.
Result<Exit> run_and_print(const Arguments& arguments, const client::Region& region, Target target,
                           const client::Launch& launch, const Patience& patience) {
  auto instances = region.run_instances(launch);
  for (bool first = true; !instances && patience.waits && !launch.dry_run; first = false) {
    const Failure& refusal = instances.error();
    // AWS may call a block active a little before it accepts launches.
    if (!refusal.no_capacity() && !refusal.code.ends_with("PendingActivation")) break;
    if (first) note(refusal.message + " Waiting.");
    const int slots = refusal.no_capacity() ? launch.count : 0;
    if (const auto gave_up = await_room(region, target, slots, patience)) return *gave_up;
    instances = region.run_instances(launch);
  }
  if (!instances) return report_failure(instances.error(), "berth capacity --regions " + region.name());
  if (launch.dry_run) {
    const int free = target.use().free;
    if (!patience.waits && free < launch.count) {
      return stop(Exit::not_obtained,
                  fmt::format("{} has {} free", launch.reservation_id, count_of(free, "slot")));
    }
    return report_dry_run(arguments,
                          Json::object({{"reservation_id", launch.reservation_id},
                                        {"instance_type", launch.instance_type},
                                        {"availability_zone", launch.zone},
                                        {"instance_count", launch.count}}),
                          patience.waits ? Checked::permission_not_capacity : Checked::permission);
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
  const std::string id = arguments.text("RESERVATION");
  BERTH_TRY(check_reservation_id(
      id, {.for_subscription = "Its nodes go to a Kubernetes cluster, with `berth cluster associate`.",
           .for_pods = "Pods take its slots: `berth export --as kubernetes` writes a job that does."}));
  client::Launch launch = BERTH_TRY(read_launch(arguments));
  const Patience patience = BERTH_TRY(read_patience(arguments));
  const client::Client client = BERTH_TRY(open_client(arguments));
  Target target{BERTH_TRY(locate_reservation(arguments, client, id))};
  target.viewpoint = BERTH_TRY(viewpoint_of(client, target.reservation));
  const client::Region region = client.in(target.reservation.region);
  BERTH_TRY(aim(launch, target));

  if (client::is_coming(target.use().phase) && !patience.waits)
    return fail("{}. Add --wait to launch when it is active.", target.describe_obstacle());
  if (target.is_over() || (!target.takes_launches() && !patience.waits))
    return stop(Exit::not_obtained, target.describe_obstacle());
  if (const int size = target.reservation.size; size > 0 && launch.count > size)
    return stop(Exit::not_obtained, fmt::format("{} holds only {}", id, count_of(size, "instance")));
  note(fmt::format("{} x {} in {}, into {}.", launch.count, launch.instance_type, launch.zone, id));
  note_caveats(id, target.use().caveats);
  if (const std::optional<Time> last = target.use().terminate_at)
    note(fmt::format("They are terminated from {}, unless the block is extended.", format_time(*last)));
  note(describe_cost(client, target, launch.count));
  BERTH_TRY(confirm_unless_dry_run(arguments, "Launch?"));

  if (!target.takes_launches() && !launch.dry_run) {
    BERTH_TRY(check_permission(region, launch));
    note(target.describe_obstacle() + ". Waiting.");
    if (const auto gave_up = await_room(region, target, 0, patience)) return *gave_up;
  }
  return run_and_print(arguments, region, target, launch, patience);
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
          "Takes the type, zone and market type from the reservation. Exits with status 4 if it is over "
          "or ending, or has no room by the end of any wait.",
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
