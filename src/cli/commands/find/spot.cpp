#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include "base/core/zone.h"
#include "base/os/clock.h"
#include "cli/output/ec2_json.h"
#include "cli/output/terminal.h"
#include "cli/shared/finder.h"
#include "client/survey.h"

namespace berth::cli {
namespace {

using client::Price;
using client::TypeInRegion;
using Prices = std::vector<Price>;
using Types = std::vector<TypeInRegion>;

struct SpotFilter {
  int lookback_hours = 1;
  std::optional<Money> max_price;
  bool local_zones = false;
  bool active_only = false;
};

Result<SpotFilter> read_spot_filter(const Arguments& arguments) {
  SpotFilter filter{.lookback_hours = BERTH_TRY(arguments.integer("--lookback-hours", 1, 90 * 24)),
                    .local_zones = arguments.flag("--local-zones"),
                    .active_only = arguments.flag("--active-only")};
  if (arguments.has("--max-price")) filter.max_price = BERTH_TRY(arguments.money("--max-price"));
  if (filter.max_price == Money()) filter.max_price.reset();  // truffle's "no limit"
  return filter;
}

client::Outcome<Prices> prices_in(const client::Region& region, const Types& types,
                                  const SpotFilter& filter) {
  std::vector<std::string> names;
  std::set<std::pair<std::string, std::string>> on_sale;
  for (const TypeInRegion& type : types) {
    if (type.region != region.name()) continue;
    names.push_back(type.hardware.instance_type);
    for (const std::string& zone : type.zones) on_sale.emplace(names.back(), zone);
  }
  Prices prices = BERTH_TRY(region.spot_prices(names, os::wall_time() - filter.lookback_hours * kHour));
  std::ranges::sort(prices, [](const Price& a, const Price& b) {
    return std::tie(a.instance_type, a.zone, b.since) < std::tie(b.instance_type, b.zone, a.since);
  });
  if (filter.lookback_hours == 1) {
    const auto older =
        std::ranges::unique(prices, {}, [](const Price& p) { return std::tie(p.instance_type, p.zone); });
    prices.erase(older.begin(), older.end());
  }
  std::erase_if(prices, [&](const Price& price) {
    return (filter.max_price && Money{price.hourly_micros} > *filter.max_price) ||
           (!filter.local_zones && is_local_zone(price.zone, price.region)) ||
           (filter.active_only && !on_sale.contains({price.instance_type, price.zone}));
  });
  return prices;
}

// A region's status is that of the step at which it failed, if either.
Result<client::Survey<Price>> find_prices(const Finder& finder, const client::Survey<TypeInRegion>& types,
                                          SpotFilter filter) {
  std::set<std::string> selling;
  for (const TypeInRegion& type : types.items) selling.insert(type.region);
  if (selling.empty()) return client::Survey<Price>{.regions = types.regions};
  filter.local_zones = filter.local_zones || !BERTH_TRY(capabilities_of(finder.client)).has_local_zones;
  client::Survey<Price> found = BERTH_TRY(client::survey<Price>(
      finder.client, {selling.begin(), selling.end()},
      [&](const client::Region& region) { return prices_in(region, types.items, filter); }));
  std::vector<client::RegionStatus> regions = types.regions;
  for (const client::RegionStatus& status : found.regions) {
    if (status.failure) *std::ranges::find(regions, status.region, &client::RegionStatus::region) = status;
  }
  // Regions that sell none of the types must not pass for having answered about their prices.
  if (std::ranges::all_of(found.regions, [](const auto& status) { return status.failure.has_value(); })) {
    std::erase_if(regions, [](const client::RegionStatus& status) { return !status.failure; });
  }
  found.regions = std::move(regions);
  std::ranges::stable_sort(found.items, {},
                           [](const Price& p) { return std::tie(p.instance_type, p.region); });
  return found;
}

json::Object record_of(const Price& price, const PriceBook& book, Format format) {
  const auto known = book.find({price.instance_type, price.region});
  const double spot = as_real({price.hourly_micros});
  const double on_demand = known == book.end() ? 0 : as_real(known->second);
  const double savings = on_demand > 0 ? std::round((1 - spot / on_demand) * 10'000) / 100 : 0;
  json::Object record = fields_of({{"instance_type", price.instance_type},
                                   {"region", price.region},
                                   {"availability_zone", price.zone},
                                   {"spot_price", spot},
                                   {"on_demand_price", unless_empty(on_demand)},
                                   {"savings_percent", unless_empty(savings)},
                                   {"timestamp", format_time(price.since.value_or(os::wall_time()))},
                                   {"product_type", client::kLinux}});
  if (format == Format::table) {
    record["spot_price"] = fmt::format("${:.4f}", spot);
    if (on_demand > 0) record["on_demand_price"] = fmt::format("${:.4f}", on_demand);
  }
  return record;
}

Result<Exit> spot(const Arguments& arguments) {
  const SpotFilter filter = BERTH_TRY(read_spot_filter(arguments));
  const int limit = BERTH_TRY(arguments.integer("--limit"));
  const Finder finder = BERTH_TRY(open_finder(arguments));
  const auto types =
      BERTH_TRY(client::find_instance_types(finder.client, {finder.regions, arguments.list("PATTERN")}));
  client::Survey<Price> found = BERTH_TRY(find_prices(finder, types, filter));
  const Exit status = BERTH_TRY(report_regions(arguments, found.regions));
  const std::string none =
      nothing_found(types.items.empty() ? "No instance types found matching pattern"
                                        : "No Spot pricing data available for the matching instances",
                    found.regions);
  if (arguments.flag("--sort-by-price")) std::ranges::stable_sort(found.items, {}, &Price::hourly_micros);
  if (arguments.flag("--pick-first")) {
    print_first(found.items.empty() ? "" : found.items.front().instance_type, none);
    return status;
  }

  const auto rows = std::ssize(found.items);
  if (limit > 0 && limit < rows) found.items.resize(static_cast<std::size_t>(limit));
  std::set<std::string> names;
  for (const Price& price : found.items) names.insert(price.instance_type);
  const PriceBook book = look_up_prices(finder, {names.begin(), names.end()});
  json::Array records;
  for (const Price& price : found.items) records.push_back(record_of(price, book, output_format(arguments)));
  print_records(output_format(arguments), records,
                {.table = {{"instance_type"},
                           {"region"},
                           {"availability_zone", "ZONE"},
                           {"spot_price", "SPOT"},
                           {"on_demand_price", "ON DEMAND"},
                           {"savings_percent", "SAVING (%)"},
                           {"timestamp", "AS OF"}},
                 .when_empty = none});
  if (std::ssize(found.items) < rows)
    note(fmt::format("Listed the first {} of {} prices; --limit 0 lists all.", limit, rows));
  return status;
}

}  // namespace

Commands spot_commands() {
  const Options options{
      {.name = "--max-price", .value = "USD", .help = "Only prices up to this, for an hour"},
      {.name = "--sort-by-price", .help = "Cheapest first"},
      {.name = "--lookback-hours",
       .value = "N",
       .help = "Above 1, show every change of price in that time",
       .fallback = "1"},
      {.name = "--active-only", .help = "Only zones that sell the type today"},
      {.name = "--local-zones", .help = "Include Local and Wavelength Zones"},
      {.name = "--pick-first", .help = "Print only the first type's name"},
      {.name = "--limit", .value = "N", .help = "List only the first N prices; 0 lists all", .fallback = "0"},
      {.name = "--show-savings", .hidden = true}};
  return {{
      .name = "spot",
      .summary = "Show Spot prices for Linux, beside on-demand prices",
      .positionals = {{.name = "PATTERN", .help = "As for `berth search`", .many = true}},
      .options = options + finder_options(),
      .examples = {{"The cheapest L4 or L40S", "berth spot g6.xlarge g6e.xlarge --sort-by-price"}},
      .run = spot,
  }};
}

}  // namespace berth::cli
