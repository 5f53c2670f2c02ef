#include <algorithm>
#include <future>
#include <set>
#include <tuple>

#include "cli/ec2_json.h"
#include "cli/queries.h"
#include "cli/terminal.h"
#include "core/text.h"

namespace berth::cli {
namespace {

using client::Reservation;
using Reservations = std::vector<Reservation>;

Result<client::Survey<Reservation>> find(const Arguments& arguments, const Finder& finder) {
  const bool blocks = arguments.flag("--blocks");
  const bool active_only = arguments.flag("--active-only") && !blocks;
  const int min_free =
      std::max(BERTH_TRY(arguments.integer("--min-capacity")), arguments.flag("--available-only") ? 1 : 0);
  client::ReservationQuery query{.regions = finder.regions,
                                 .filters = {{"instance-type", arguments.list("--instance-types")}},
                                 .accelerated_only = arguments.flag("--gpu-only")};
  if (active_only) query.filters.push_back({"state", {"active"}});
  client::Survey<Reservation> found = BERTH_TRY(client::find_reservations(finder.client, query));

  std::erase_if(found.items, [&](const Reservation& r) {
    if (r.available < min_free) return true;
    if (blocks)
      return !r.is_block || (r.state != "active" && r.state != "scheduled" && r.state != "payment-pending");
    return r.state == "expired" || r.state == "cancelled" || (active_only && r.state != "active") ||
           (!r.is_block && !arguments.flag("--odcr"));
  });
  if (blocks) {
    std::ranges::stable_sort(found.items, {},
                             [](const Reservation& r) { return std::tie(r.start, r.instance_type); });
  }
  return found;
}

Json::Array records_of(const Arguments& arguments, const Reservations& reservations) {
  Json::Array records;
  for (const Reservation& reservation : reservations) {
    records.push_back(arguments.flag("--blocks") ? owned_block_json(reservation)
                                                 : reservation_json(reservation));
  }
  return records;
}

std::string summary(const Reservations& reservations) {
  std::set<std::string> types;
  std::set<std::string> regions;
  std::set<std::string> zones;
  std::int64_t total = 0;
  std::int64_t free = 0;
  std::int64_t used = 0;
  for (const Reservation& reservation : reservations) {
    types.insert(printable(reservation.instance_type));
    regions.insert(reservation.region);
    zones.insert(reservation.zone);
    total += reservation.total;
    free += reservation.available;
    used += reservation.used;
  }
  const auto share = [&](std::int64_t part) {
    if (total == 0) return std::to_string(part);
    return fmt::format("{} ({:.1f}%)", part, 100.0 * static_cast<double>(part) / static_cast<double>(total));
  };
  const std::vector<std::pair<std::string_view, std::string>> lines{
      {"Reservations", fmt::format("{} ({} active)", reservations.size(),
                                   std::ranges::count(reservations, "active", &Reservation::state))},
      {"Instance types", fmt::format("{} ({})", types.size(), join({types.begin(), types.end()}, ", "))},
      {"Regions", std::to_string(regions.size())},
      {"Zones", std::to_string(zones.size())},
      {"Total capacity", count_of(total, "instance")},
      {"Free", share(free)},
      {"Used", share(used)}};
  std::string text;
  for (const auto& [label, value] : lines)
    text += fmt::format("{}  {}\n", bold(fmt::format("{:14}", label)), value);
  return text + "\n";
}

// `account` is empty if it is not known.
void print_table(Reservations reservations, const std::string& account) {
  print(summary(reservations));
  std::ranges::stable_sort(reservations, {}, &Reservation::instance_type);
  Json::Array rows;
  for (const Reservation& reservation : reservations) {
    std::string kind = reservation.is_block ? "block" : reservation.match_criteria;
    if (!account.empty() && !reservation.owner_id.empty() && reservation.owner_id != account) {
      kind += ", shared by " + reservation.owner_id;
    }
    rows.push_back(reservation_json(reservation).set("kind", kind));
  }
  print_records(Format::table, rows,
                {.table = {{"instance_type"},
                           {"region"},
                           {"availability_zone", "ZONE"},
                           {"total_capacity", "TOTAL"},
                           {"available_capacity", "FREE"},
                           {"used_capacity", "USED"},
                           {"state"},
                           {"reservation_id"},
                           {"kind"}}});
}

Layout block_layout(const std::vector<client::RegionStatus>& regions) {
  return {.table = {{"capacity_block_id", "RESERVATION ID"},
                    {"instance_type"},
                    {"instance_count", "COUNT"},
                    {"availability_zone", "ZONE"},
                    {"start_date", "START"},
                    {"end_date", "END"},
                    {"duration_hours", "HOURS"},
                    {"state"}},
          .when_empty = nothing_found("No capacity blocks found", regions)};
}

Result<Exit> capacity(const Arguments& arguments) {
  const Finder finder = BERTH_TRY(open_finder(arguments));
  const Format format = output_format(arguments);
  const bool blocks = arguments.flag("--blocks");
  std::future<client::Outcome<client::Identity>> identity;
  if (format == Format::table && !blocks) {
    identity = std::async(std::launch::async, [&] { return finder.client.identity(); });
  }
  const client::Survey<Reservation> found = BERTH_TRY(find(arguments, finder));
  const Exit status = BERTH_TRY(report_regions(arguments, found.regions));

  if (blocks) {
    print_records(format, records_of(arguments, found.items), block_layout(found.regions));
  } else if (format == Format::table && !found.items.empty()) {
    const client::Outcome<client::Identity> caller = identity.get();
    if (!caller) warn("shared reservations are not marked: " + caller.error().message);
    print_table(found.items, caller ? caller->account_id : "");
  } else {
    print_records(
        format, records_of(arguments, found.items),
        {.csv = {"instance_type", "region", "availability_zone", "total_capacity", "available_capacity",
                 "used_capacity", "state", "reservation_id", "end_date", "platform"},
         .when_empty = nothing_found("No capacity reservations found matching criteria", found.regions)});
  }
  return status;
}

}  // namespace

Options capacity_options() {
  return Options{
             {.name = "--instance-types",
              .value = "TYPES",
              .help = "Only these; * is a wildcard",
              .repeat = Repeat::list},
             {.name = "--gpu-only",
              .help = "Only types with GPUs, Trainium, Inferentia or another ML accelerator"},
             {.name = "--available-only", .help = "Only reservations with a free instance"},
             {.name = "--min-capacity",
              .value = "N",
              .help = "Only reservations with N free instances",
              .fallback = "0"},
             {.name = "--active-only",
              .help = "With =false, show those yet to start too",
              .fallback = "true"},
             {.name = "--odcr", .help = "With =false, leave out all but blocks", .fallback = "true"},
             {.name = "--blocks", .help = "List your blocks, running or yet to start, with their dates"}} +
         finder_options();
}

Result<Answer> ask_capacity(const Arguments& arguments, const Finder& finder) {
  const client::Survey<Reservation> found = BERTH_TRY(find(arguments, finder));
  return Answer{records_of(arguments, found.items), found.regions};
}

Commands capacity_commands() {
  return {{
      .name = "capacity",
      .summary = "Show your capacity reservations and blocks, in every region",
      .section = Section::find,
      .options = capacity_options(),
      .examples = {{"The accelerators that you have reserved", "berth capacity --gpu-only"},
                   {"Where four H100 nodes could start now",
                    "berth capacity --instance-types p5.48xlarge --min-capacity 4 -o json"},
                   {"Your blocks", "berth capacity --blocks"}},
      .run = capacity,
  }};
}

}  // namespace berth::cli
