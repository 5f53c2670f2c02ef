#include <algorithm>
#include <future>
#include <mutex>
#include <set>
#include <tuple>

#include "base/core/text.h"
#include "base/os/clock.h"
#include "cli/output/ec2_json.h"
#include "cli/output/table.h"
#include "cli/output/terminal.h"
#include "cli/shared/queries.h"

namespace berth::cli {
namespace {

using client::Caveat;
using client::Phase;
using client::Reservation;

using Listed = buyer::ListedReservation;
using Rows = std::vector<Listed>;

struct Listing : client::Survey<Listed> {
  std::string warning;  // why it is not known which are another account's; empty if it is
};

Result<buyer::ListingFilter> read_listing_filter(const Arguments& arguments) {
  const int min_free = BERTH_TRY(arguments.integer("--min-capacity"));
  return buyer::ListingFilter{.blocks_only = arguments.flag("--blocks"),
                              .without_plain_reservations = !arguments.flag("--odcr"),
                              .active_only = arguments.flag("--active-only") && !arguments.flag("--blocks"),
                              .min_free = std::max(min_free, arguments.flag("--available-only") ? 1 : 0)};
}

client::Outcome<Listing> find_capacity(const Arguments& arguments, const Finder& finder,
                                       const buyer::ListingFilter& filter) {
  client::ReservationQuery query{.regions = finder.regions,
                                 .filters = {{"instance-type", arguments.list("--instance-types")}},
                                 .accelerated_only = arguments.flag("--gpu-only")};
  if (filter.active_only) query.filters.push_back({"state", buyer::states_for(filter)});
  if (!finder.profiles.empty()) {
    const buyer::Accounts accounts = BERTH_TRY(identify_accounts(finder));
    return Listing{BERTH_TRY(buyer::list_reservations(accounts, query, filter))};
  }
  // Who is asking is found out meanwhile, once the list of regions has shown whose server this is.
  const bool in_all_regions = finder.regions.empty();
  if (in_all_regions) BERTH_TRY(finder.client.regions());
  auto asking = std::async(in_all_regions ? std::launch::async : std::launch::deferred,
                           [&] { return finder.client.viewpoint(); });
  const client::Survey<Reservation> survey = BERTH_TRY(client::find_reservations(finder.client, query));
  Listing found{{.regions = survey.regions}};
  if (survey.items.empty()) return found;

  client::Outcome<client::Viewpoint> viewpoint = asking.get();
  if (!viewpoint) {
    if (BERTH_TRY(capabilities_of(finder.client)).keeps_own_clock) return viewpoint.error();
    found.warning = "shared reservations are not marked: " + viewpoint.error().message;
    viewpoint = client::Viewpoint{.now = os::wall_time()};
  }
  found.items = buyer::list_reservations(survey.items, *viewpoint, filter);
  return found;
}

std::string summary(const Rows& rows) {
  std::set<std::string> profiles;
  std::set<std::string> types;
  std::set<std::string> regions;
  std::set<std::string> zones;
  std::int64_t total = 0;
  std::int64_t free = 0;
  std::int64_t used = 0;
  std::int64_t to_come = 0;
  int active = 0;
  for (const auto& [reservation, usability, origin] : rows) {
    active += client::phase_of(reservation.state) == Phase::active ? 1 : 0;
    to_come += client::is_coming(usability.phase) ? reservation.size - reservation.total : 0;
    types.insert(printable(reservation.instance_type));
    regions.insert(reservation.region);
    if (!origin.profile.empty()) profiles.insert(origin.profile);
    // Accounts may call one zone by different names.
    zones.insert(origin.profile.empty() || reservation.zone_id.empty() ? reservation.zone
                                                                       : reservation.zone_id);
    total += reservation.total;
    free += usability.free;
    used += reservation.used;
  }
  const auto share = [&](std::int64_t part) {
    if (total == 0) return std::to_string(part);
    return fmt::format("{} ({:.1f}%)", part, 100.0 * static_cast<double>(part) / static_cast<double>(total));
  };
  std::vector<std::pair<std::string_view, std::string>> lines{
      {"Reservations", fmt::format("{} ({} active)", rows.size(), active)},
      {"Instance types", fmt::format("{} ({})", types.size(), join({types.begin(), types.end()}, ", "))},
      {"Regions", std::to_string(regions.size())},
      {"Zones", std::to_string(zones.size())},
      {"Total capacity",
       count_of(total, "instance") + (to_come > 0 ? fmt::format(", and {} to come", to_come) : "")},
      {"Free", share(free)},
      {"Used", share(used)}};
  if (!profiles.empty()) lines.insert(lines.begin() + 1, {"Accounts", std::to_string(profiles.size())});
  std::string text;
  for (const auto& [label, value] : lines)
    text += fmt::format("{}  {}\n", bold(fmt::format("{:14}", label)), wrap_for_terminal(value, 16));
  return text + "\n";
}

std::string kind_of(const Listed& row) {
  std::vector<std::string> words{row.reservation.is_block ? "block" : row.reservation.match_criteria};
  for (const Caveat& caveat : row.usability.caveats) {
    words.emplace_back(to_string(caveat.kind));
    if (caveat.kind == Caveat::Kind::shared) words.back() += " by " + row.reservation.owner_id;
    if (caveat.kind == Caveat::Kind::platform) words.back() = row.reservation.platform;
  }
  return join(words, ", ");
}

// A table's first column names the account, where there may be several.
void print_with_accounts(json::Array records, const Rows& rows, Layout layout) {
  if (!rows.empty() && !rows.front().origin.profile.empty()) {
    for (std::size_t i = 0; i < rows.size(); ++i)
      records[i].get_object()["account"] = describe_origin(rows[i].origin);
    layout.table.insert(layout.table.begin(), {"account"});
  }
  print_records(Format::table, records, layout);
}

void print_table(Rows rows) {
  print(summary(rows));
  std::ranges::stable_sort(rows, {},
                           [](const Listed& row) { return std::tie(row.reservation.instance_type); });
  json::Array records;
  for (const Listed& row : rows) {
    json::Object& record =
        records.emplace_back(reservation_json(row.reservation, &row.usability)).get_object();
    record["kind"] = kind_of(row);
    if (client::is_coming(row.usability.phase)) record["total_capacity"] = row.reservation.size;
  }
  Layout layout{.table = {{"instance_type"},
                          {"region"},
                          {"availability_zone", "ZONE"},
                          {"total_capacity", "TOTAL"},
                          {"available_capacity", "FREE"},
                          {"used_capacity", "USED"},
                          {"state"}}};
  if (std::ranges::any_of(rows, [](const Listed& row) { return client::is_coming(row.usability.phase); }))
    layout.table.push_back({"start_date", "START"});
  layout.table.insert(layout.table.end(), {{"reservation_id"}, {"kind"}});
  print_with_accounts(std::move(records), rows, std::move(layout));
}

Layout block_layout(const Listing& found, Format format) {
  Layout layout{.table = {{"capacity_block_id", "RESERVATION ID"},
                          {"instance_type"},
                          {"instance_count", "COUNT"},
                          {"availability_zone", "ZONE"},
                          {"start_date", "START"},
                          {"end_date", "END"},
                          {"duration_hours", "HOURS"},
                          {"state"}},
                .when_empty = nothing_found("No capacity blocks found", found.regions)};
  const auto has_caveats = [](const Listed& row) { return !row.usability.caveats.empty(); };
  if (format == Format::table && std::ranges::any_of(found.items, has_caveats))
    layout.table.push_back({"caveats"});
  for (const Column& column : layout.table) layout.csv.push_back(column.key);
  return layout;
}

Layout reservation_layout(const Listing& found) {
  return {.csv = {"instance_type", "region", "availability_zone", "total_capacity", "available_capacity",
                  "used_capacity", "state", "reservation_id", "end_date", "platform"},
          .when_empty = nothing_found("No capacity reservations found matching criteria", found.regions)};
}

// A table names each caveat, so only the gravest are spelled out. CSV has truffle's columns, and names none.
void spell_out_caveats(Format format, const Rows& rows) {
  for (const auto& [reservation, usability, origin] : rows) {
    for (const Caveat& caveat : usability.caveats) {
      if (format == Format::csv || (format == Format::table && caveat.text == usability.planning_obstacle))
        note(printable(fmt::format("{} {}.", reservation.id, caveat.text)));
    }
  }
}

Result<Exit> capacity(const Arguments& arguments) {
  const Finder finder = BERTH_TRY(open_finder(arguments));
  const Format format = output_format(arguments);
  buyer::ListingFilter filter = BERTH_TRY(read_listing_filter(arguments));
  filter.or_coming = true;
  Listing found = BERTH_TRY(find_capacity(arguments, finder, filter));
  const auto left_out = static_cast<std::int64_t>(std::erase_if(found.items, [&](const Listed& row) {
    return filter.active_only && client::is_coming(row.usability.phase);
  }));
  const Exit status = BERTH_TRY(report_regions(arguments, found.regions));
  if (!found.warning.empty()) warn(found.warning);

  json::Array records;
  for (const Listed& row : found.items) records.push_back(capacity_json(arguments, row));
  Layout layout = arguments.flag("--blocks") ? block_layout(found, format) : reservation_layout(found);
  if (!finder.profiles.empty()) layout.csv.insert(layout.csv.end(), {"account_id", "profile"});
  if (format != Format::table || found.items.empty()) {
    print_records(format, records, layout);
  } else if (arguments.flag("--blocks")) {
    print_with_accounts(std::move(records), found.items, std::move(layout));
  } else {
    print_table(found.items);
  }
  spell_out_caveats(format, found.items);
  if (left_out > 0) {
    note(fmt::format("This leaves out {} yet to start: add --active-only=false.",
                     count_of(left_out, "reservation")));
  }
  if (format == Format::table && found.items.empty()) note_what_ec2_omits(finder, found.regions);
  return status;
}

}  // namespace

Options capacity_options() {
  return Options{{.name = "--instance-types",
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
                 {.name = "--blocks", .help = "List your blocks, running or yet to start, with their dates"},
                 profiles_option()} +
         finder_options();
}

Result<FinderQuery<Listed>> capacity_query(const Arguments& arguments) {
  const buyer::ListingFilter filter = BERTH_TRY(read_listing_filter(arguments));
  return [&arguments, filter](const Finder& finder) -> client::Outcome<client::Survey<Listed>> {
    const Listing found = BERTH_TRY(find_capacity(arguments, finder, filter));
    static std::once_flag warned;  // A watch asks again and again.
    if (!found.warning.empty()) std::call_once(warned, warn, found.warning);
    return found;
  };
}

json::Object capacity_json(const Arguments& arguments, const Listed& listed) {
  const auto& [reservation, usability, origin] = listed;
  json::Object record = arguments.flag("--blocks") ? owned_block_json(reservation, usability)
                                                   : reservation_json(reservation, &usability);
  if (!origin.profile.empty() && !reservation.zone_id.empty())
    record["availability_zone_id"] = reservation.zone_id;
  return with_origin(std::move(record), origin);
}

Commands capacity_commands() {
  return {{
      .name = "capacity",
      .summary = "Show the reservations and blocks you hold, in every region",
      .options = capacity_options(),
      .examples = {{"The accelerators that you have reserved", "berth capacity --gpu-only"},
                   {"Where four H100 nodes could start now",
                    "berth capacity --instance-types p5.48xlarge --min-capacity 4 -o json"},
                   {"Your blocks", "berth capacity --blocks"},
                   {"Three accounts at once", "berth capacity --gpu-only --profiles research,prod,staging"}},
      .run = capacity,
  }};
}

}  // namespace berth::cli
