#include "base/core/text.h"
#include "cli/output/ec2_json.h"
#include "cli/output/output.h"
#include "cli/output/terminal.h"
#include "cli/shared/acting.h"
#include "cli/shared/ids.h"
#include "client/limits.h"

namespace berth::cli {
namespace {

constexpr Instead kInsteadOfSplitting{
    .for_subscription =
        "It cannot be split. `berth lend` and `berth cluster associate` let others use part of it.",
    .for_pods = "It cannot be split. Resize it with `berth pods modify`."};

Result<client::ReservationSplit> read_split(const Arguments& arguments) {
  client::ReservationSplit request{
      .reservation_id = arguments.text("ID"),
      .count = BERTH_TRY(arguments.integer("--count", 1, client::kLargestReservation)),
      .into = arguments.text("--into"),
      .tags = BERTH_TRY(read_tags(arguments)),
      .client_token = arguments.text("--client-token"),
      .dry_run = arguments.flag("--dry-run")};
  BERTH_TRY(check_reservation_id(request.reservation_id, kInsteadOfSplitting));
  BERTH_TRY(check_reservation_id(request.into, kInsteadOfSplitting));
  // A script whose variable is unset must not get a new reservation in place of a move.
  if (arguments.has("--into") && request.into.empty()) return fail("--into needs a reservation's id");
  if (!request.into.empty() && !request.tags.empty())
    return fail("--tag is for a new reservation, not --into");
  return request;
}

void describe_split(const client::Reservation& source, const client::ReservationSplit& request) {
  note(fmt::format("This hands {} of the {} x {} in {} to {}. Nothing is released or bought.", request.count,
                   source.size, source.instance_type, source.id,
                   request.into.empty() ? "a new reservation" : request.into));
  if (request.count > source.size - source.used && request.count <= source.size)
    note("Not that many are idle, so this works only if running instances can go along. None is disturbed.");
  if (request.count == source.size && !request.into.empty())
    note(fmt::format("That leaves {} nothing, so it is cancelled, and any sharing of it ends.", source.id));
}

Result<Exit> split_slots(const Arguments& arguments) {
  const client::ReservationSplit request = BERTH_TRY(read_split(arguments));
  const client::Client client = BERTH_TRY(open_client(arguments));
  const client::Reservation source = BERTH_TRY(locate_reservation(arguments, client, request.reservation_id));
  if (source.is_block) {
    return fail("{} is a Capacity Block, which cannot be split. To let a team use part of it, share it",
                source.id);
  }
  // A retry with a token finds the source already smaller, and is the server's to recognise.
  if (request.count > source.size && request.client_token.empty())
    return fail("{} has only {}", source.id, count_of(source.size, "instance"));
  describe_split(source, request);
  BERTH_TRY(confirm_unless_dry_run(arguments, request.into.empty() ? "Split it?" : "Move them?"));

  const auto parts = client.in(source.region).split_reservation(request);
  if (!parts) return report_failure(parts.error(), "berth capacity --active-only=false");
  if (request.dry_run) {
    const bool is_decided = BERTH_TRY(providers::open(client))->capabilities().dry_run_checks_capacity;
    return report_dry_run(arguments, {{"reservation_id", source.id}, {"instance_count", request.count}},
                          is_decided ? Checked::everything : Checked::permission);
  }
  const Format format = output_format(arguments);
  json::Array records;
  for (const client::Reservation* part : {&parts->destination, &parts->source}) {
    json::Object record = reservation_json(*part);
    // EC2 counts 0 until the start, which to a person reads as a failure.
    if (format == Format::table) record["total_capacity"] = part->state == "cancelled" ? 0 : part->size;
    records.push_back(std::move(record));
  }
  print_records(format, records,
                {.table = {{"reservation_id"},
                           {"instance_type"},
                           {"availability_zone", "ZONE"},
                           {"total_capacity", "TOTAL"},
                           {"used_capacity", "USED"},
                           {"state"}}});
  return Exit::done;
}

}  // namespace

Commands split_commands() {
  const Options options{
      {.name = "--count", .value = "N", .help = "How many instances to hand over", .required = true},
      {.name = "--into", .value = "ID", .help = "Move them to this reservation, instead of a new one"},
      {.name = "--client-token", .value = "TEXT", .help = "Running again with the same token acts only once"},
      tag_option()};
  return {{
      .name = "split",
      .summary = "Move part of a capacity reservation into a new or existing one",
      .description = "Nothing is released in between. Idle slots go first. Prints the reservation that gets "
                     "them, and then the one that gave them, which is cancelled if it has none left.",
      .positionals = {{.name = "ID", .help = "The reservation that gives them, in any region"}},
      .options = options + acting_options(),
      .examples = {{"Four for a team", "berth split cr-0123456789abcdef0 --count 4 --tag team=vision"},
                   {"And back", "berth split cr-0fedcba9876543210 --count 4 --into cr-0123456789abcdef0"}},
      .run = split_slots,
  }};
}

}  // namespace berth::cli
