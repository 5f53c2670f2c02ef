#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/core/instance_type.h"
#include "base/core/text.h"
#include "base/core/zone.h"
#include "buyer/finder/type_filter.h"
#include "cli/output/ec2_json.h"
#include "cli/output/terminal.h"
#include "cli/shared/queries.h"
#include "client/hardware.h"

namespace berth::cli {
namespace {

using client::TypeInRegion;
using FoundTypes = client::Survey<TypeInRegion>;
using Names = std::vector<std::string>;

struct Search {
  Names patterns;
  buyer::TypeFilter filter;
  bool skip_zones = false;
  bool local_zones = false;
};

bool is_bare_word(std::string_view text) {
  return text.find_first_of(".*?[]()+|\\") == std::string_view::npos;
}

Result<Search> read_search(const Arguments& arguments) {
  if (arguments.flag("--local-zones") && arguments.flag("--skip-azs"))
    return fail("give --local-zones or --skip-azs, not both");
  Names accelerators = arguments.list("--accelerator");
  std::erase(accelerators, "");
  return Search{arguments.list("PATTERN"),
                {.accelerators = accelerators,
                 .min_accelerators = BERTH_TRY(arguments.integer("--min-accelerators")),
                 .architecture = arguments.text("--architecture"),
                 .family = arguments.text("--family"),
                 .min_vcpus = BERTH_TRY(arguments.integer("--min-vcpu")),
                 .min_memory_gib = BERTH_TRY(arguments.number("--min-memory")),
                 .nested_virtualization = arguments.flag("--nested-virtualization")},
                arguments.flag("--skip-azs"),
                arguments.flag("--local-zones")};
}

// `find` also takes accelerators or a family by name alone.
Result<Search> read_query(const Arguments& arguments) {
  if (arguments.has("--app")) return fail("Berth leaves out --app; name the hardware with --accelerator");
  Search search = BERTH_TRY(read_search(arguments));
  const std::string query = join(search.patterns, " ");
  if (query.find(' ') == std::string::npos && is_bare_word(query) && !query.empty()) {
    const std::vector<std::string_view> names = split(query, ',');
    if (search.filter.accelerators.empty() && std::ranges::any_of(names, buyer::is_accelerator_name)) {
      search.filter.accelerators = Names(names.begin(), names.end());
      search.patterns.clear();
      return search;
    }
    if (query.find_first_of("0123456789") != std::string::npos) {
      search.patterns.push_back(query + "\\..+");
      return search;
    }
  }
  for (const std::string& word : search.patterns) {
    if (!is_bare_word(word) && word.find(' ') == std::string::npos) continue;
    return fail(
        "Berth leaves out sentence queries such as {}. Give a pattern, a family or an accelerator, and the "
        "rest as options: berth find --accelerator h100 --min-accelerators 8",
        quote(query));
  }
  return search;
}

client::Outcome<> keep_local_zones(const Finder& finder, std::vector<TypeInRegion>& types) {
  const bool has_any = BERTH_TRY(capabilities_of(finder.client)).has_local_zones;
  for (TypeInRegion& type : types) {
    std::erase_if(type.zones,
                  [&](const std::string& zone) { return !has_any || !is_local_zone(zone, type.region); });
  }
  std::erase_if(types, [](const TypeInRegion& type) { return type.zones.empty(); });
  return {};
}

client::Outcome<FoundTypes> run_search(const Finder& finder, Search search) {
  if (search.patterns.empty() && !search.filter.family.empty())
    search.patterns = {search.filter.family + "*"};
  FoundTypes found = BERTH_TRY(client::find_instance_types(finder.client, {finder.regions, search.patterns}));
  std::erase_if(found.items, [&](const TypeInRegion& type) { return !search.filter.accepts(type.hardware); });
  if (search.local_zones) BERTH_TRY(keep_local_zones(finder, found.items));
  if (search.skip_zones) {
    for (TypeInRegion& type : found.items) type.zones.clear();
  }
  return found;
}

// 6, of g6e.xlarge.
std::int64_t generation(const TypeInRegion& type) {
  const std::string family = client::family_of(type.hardware.instance_type);
  const auto first = std::min(family.size(), family.find_first_of("0123456789"));
  return parse_integer(family.substr(first, family.find_first_not_of("0123456789", first) - first))
      .value_or(0);
}

// Keeps the first `limit` types, each in all its regions, and gives how many there were. 0 keeps all.
int keep_first_types(std::vector<TypeInRegion>& types, int limit) {
  std::map<std::string, int> places;
  for (const TypeInRegion& type : types)
    places.emplace(type.hardware.instance_type, static_cast<int>(places.size()));
  std::erase_if(types, [&](const TypeInRegion& type) {
    return limit > 0 && places.at(type.hardware.instance_type) >= limit;
  });
  return static_cast<int>(places.size());
}

void hint_at_mistakes(const Search& search, const std::vector<TypeInRegion>& found) {
  if (found.empty() && search.patterns.size() == 1 && is_bare_word(search.patterns.front())) {
    note(fmt::format("A pattern must match the whole name. Try {}, or --accelerator.",
                     quote(search.patterns.front() + ".*")));
  }
  std::set<std::string> models;
  for (const InstanceType& type : builtin_instance_types()) models.insert(type.accelerator.model);
  for (const std::string& name : search.filter.accelerators) {
    const auto has_it = [&](const TypeInRegion& type) {
      return buyer::has_accelerator(type.hardware, {name});
    };
    if (buyer::is_accelerator_name(name) || std::ranges::any_of(found, has_it)) continue;
    note(fmt::format("Is {} spelt right? EC2's accelerators include {}.", quote(name),
                     join({models.begin(), models.end()}, ", ")));
  }
}

bool shows(const Arguments& arguments, std::string_view name) {
  return arguments.declares(name) && arguments.flag(name);
}

double memory_gib(const client::Hardware& hardware) {
  return static_cast<double>(hardware.memory_mib) / 1024;
}

json::Value ratio(double amount, int count) {
  return count > 0 ? json::Value(std::round(amount / count * 10) / 10) : json::Value();
}

std::string price_in(std::string_view unit, Money hourly) {
  if (unit == "minute") return fmt::format("${:.6f}", as_real(hourly) / 60);
  if (unit == "second") return fmt::format("${:.8f}", as_real(hourly) / 3600);
  return fmt::format("${:.4f}", as_real(hourly));
}

json::Object table_row(const Arguments& arguments, const TypeInRegion& type, std::optional<Money> price) {
  const client::Hardware& hardware = type.hardware;
  const int devices = hardware.accelerators ? hardware.accelerators->count : 0;
  json::Object row = type_json(type);
  row["devices"] = describe_accelerators(hardware);
  row["memory_gib"] = ratio(memory_gib(hardware), 1);
  row["gib_per_vcpu"] = ratio(memory_gib(hardware), hardware.vcpus);
  row["vcpus_per_gpu"] = ratio(hardware.vcpus, devices);
  row["gib_per_gpu"] = ratio(memory_gib(hardware), devices);
  if (price) row["price"] = price_in(arguments.text("--price-unit"), *price);
  return row;
}

json::Object csv_record(const TypeInRegion& type, std::optional<Money> price) {
  json::Object row = type_json(type);
  row["vcpus"] = type.hardware.vcpus;
  row["memory_gib"] = fmt::format("{:.1f}", memory_gib(type.hardware));
  if (price) row["on_demand_price"] = fmt::format("{:.4f}", as_real(*price));
  return row;
}

Layout layout_for(const Arguments& arguments) {
  Layout layout{.table = {{"instance_type"},
                          {"region"},
                          {"devices", "ACCELERATORS"},
                          {"vcpus"},
                          {"memory_gib", "MEMORY (GiB)"},
                          {"architecture"}},
                .csv = {"instance_type", "region", "vcpus", "memory_gib", "architecture"}};
  if (shows(arguments, "--show-real-cores")) layout.table.push_back({"physical_cores", "CORES"});
  if (shows(arguments, "--show-mem-per-cpu")) layout.table.push_back({"gib_per_vcpu", "GiB PER VCPU"});
  if (shows(arguments, "--show-gpu-ratios")) {
    layout.table.push_back({"vcpus_per_gpu"});
    layout.table.push_back({"gib_per_gpu", "GiB PER GPU"});
  }
  if (shows(arguments, "--show-price")) {
    const std::string unit = arguments.text("--price-unit");
    layout.table.push_back({"price", unit == "hour"     ? "PER HOUR"
                                     : unit == "minute" ? "PER MINUTE"
                                                        : "PER SECOND"});
    layout.csv.emplace_back("on_demand_price");
  }
  if (!shows(arguments, "--skip-azs") && !shows(arguments, "--regions-only")) {
    layout.table.push_back({"availability_zones", "ZONES"});
  }
  layout.csv.emplace_back("availability_zones");
  return layout;
}

// Prints what `search`, `find` and `az` found, in the order given.
void print_types(const Arguments& arguments, const Finder& finder, const std::vector<TypeInRegion>& types,
                 const std::string& when_empty) {
  PriceBook prices;
  if (shows(arguments, "--show-price")) {
    std::set<std::string> names;
    for (const TypeInRegion& type : types) names.insert(type.hardware.instance_type);
    prices = look_up_prices(finder, {names.begin(), names.end()});
  }
  const Format format = output_format(arguments);
  json::Array records;
  for (const TypeInRegion& type : types) {
    const auto known = prices.find({type.hardware.instance_type, type.region});
    std::optional<Money> price;
    if (known != prices.end()) price = known->second;
    if (format == Format::table) {
      records.push_back(table_row(arguments, type, price));
    } else {
      records.push_back(format == Format::csv ? csv_record(type, price)
                                              : type_json(type, as_real(price.value_or(Money()))));
    }
  }
  Layout layout = layout_for(arguments);
  layout.when_empty = when_empty;
  print_records(format, records, layout);
}

enum class TypeOrder : std::uint8_t { by_name, newest_first };

Result<Exit> show_search(const Arguments& arguments, const Search& search, TypeOrder order) {
  const int limit = BERTH_TRY(arguments.integer("--limit"));
  const Finder finder = BERTH_TRY(open_finder(arguments));
  if (arguments.flag("--show-quota"))
    warn("--show-quota is for SageMaker's types, which Berth leaves out; see `berth quotas`");
  FoundTypes found = BERTH_TRY(run_search(finder, search));
  const Exit status = BERTH_TRY(report_regions(arguments, found.regions));
  const std::string none = nothing_found("No matching instance types found", found.regions);
  if (order == TypeOrder::newest_first) std::ranges::stable_sort(found.items, std::greater(), generation);

  if (arguments.flag("--pick-first")) {
    print_first(found.items.empty() ? "" : found.items.front().hardware.instance_type, none);
    return status;
  }
  if (order == TypeOrder::by_name && output_format(arguments) == Format::table) {
    std::ranges::stable_sort(found.items, std::greater(), [](const TypeInRegion& type) {
      return std::pair(type.hardware.vcpus, type.hardware.memory_mib);
    });
  }
  std::vector<TypeInRegion> shown = found.items;
  const int types = keep_first_types(shown, limit);
  print_types(arguments, finder, shown, none);
  if (shown.size() < found.items.size())
    note(fmt::format("Listed the first {} of {} types; --limit 0 lists all.", limit, types));
  hint_at_mistakes(search, found.items);
  return status;
}

Result<Exit> search(const Arguments& arguments) {
  return show_search(arguments, BERTH_TRY(read_search(arguments)), TypeOrder::by_name);
}

Result<Exit> find(const Arguments& arguments) {
  return show_search(arguments, BERTH_TRY(read_query(arguments)), TypeOrder::newest_first);
}

Result<Names> regions_holding(const client::Client& client, const Names& zones) {
  Names enabled = BERTH_TRY(client.regions());
  Names regions;
  for (const std::string& zone : zones) {
    const std::string region = region_of_zone(zone, enabled);
    // A fleet may call its zones anything.
    if (region.empty() && BERTH_TRY(capabilities_of(client)).operator_sets_catalog) return enabled;
    if (region.empty()) {
      return fail("{} is not a zone of any enabled region; give a name such as us-east-1a", quote(zone));
    }
    if (std::ranges::count(regions, region) == 0) regions.push_back(region);
  }
  return regions;
}

Result<Exit> az(const Arguments& arguments) {
  const int min_zones = BERTH_TRY(arguments.integer("--min-az-count"));
  const Names& zones = arguments.list("--az");
  if (!zones.empty() && arguments.flag("--all-regions")) return fail("give --all-regions or --az, not both");
  Finder finder = BERTH_TRY(open_finder(arguments));
  if (!zones.empty()) finder.regions = BERTH_TRY(regions_holding(finder.client, zones));
  FoundTypes found =
      BERTH_TRY(client::find_instance_types(finder.client, {finder.regions, arguments.list("PATTERN")}));
  const Exit status = BERTH_TRY(report_regions(arguments, found.regions));
  if (arguments.flag("--local-zones")) BERTH_TRY(keep_local_zones(finder, found.items));

  const auto zone_count = [](const TypeInRegion& type) { return std::ssize(type.zones); };
  for (TypeInRegion& type : found.items) {
    std::erase_if(type.zones, [&](const std::string& zone) {
      return !zones.empty() && std::ranges::count(zones, zone) == 0;
    });
  }
  std::erase_if(found.items,
                [&](const TypeInRegion& type) { return zone_count(type) < std::max(min_zones, 1); });
  std::ranges::stable_sort(found.items, std::greater(), zone_count);
  if (arguments.flag("--regions-only")) {
    for (TypeInRegion& type : found.items) type.zones.clear();
  }
  print_types(arguments, finder, found.items,
              nothing_found("No matching instance types found with specified AZ criteria", found.regions));
  return status;
}

Option local_zones_option() {
  return {.name = "--local-zones", .help = "Only Local and Wavelength Zones"};
}

Options listing_options() {
  return Options{{.name = "--pick-first", .help = "Print only the first type's name"},
                 {.name = "--limit",
                  .value = "N",
                  .help = "List only the first N types; 0 lists all",
                  .fallback = "0"},
                 {.name = "--show-quota", .hidden = true},
                 {.name = "--show-price", .help = "Add the on-demand price"},
                 {.name = "--price-unit",
                  .value = "UNIT",
                  .help = "For the table's prices",
                  .fallback = "hour",
                  .choices = "hour|minute|second"},
                 {.name = "--show-real-cores", .help = "Add physical cores to the table"},
                 {.name = "--show-mem-per-cpu", .help = "Add memory per vCPU to the table"},
                 {.name = "--show-gpu-ratios", .help = "Add vCPUs and memory per accelerator to the table"}} +
         search_options();
}

}  // namespace

Positional search_pattern() {
  return {.name = "PATTERN",
          .help = "A type's name, a glob such as 'p5.*', or a regular expression",
          .optional = true,
          .many = true};
}

Options search_options() {
  const Options options{
      {.name = "--accelerator",
       .value = "MODELS",
       .help = "Only these, such as h100, l4 or trainium",
       .repeat = Repeat::list},
      {.name = "--min-accelerators", .value = "N", .help = "At least N accelerators", .fallback = "0"},
      {.name = "--min-vcpu", .value = "N", .help = "At least N vCPUs", .fallback = "0"},
      {.name = "--min-memory", .value = "GIB", .help = "At least this much memory", .fallback = "0"},
      {.name = "--architecture", .value = "NAME", .help = "Such as x86_64 or arm64"},
      {.name = "--family", .value = "NAME", .help = "Exactly this family, such as p5en"},
      {.name = "--nested-virtualization", .help = "Only types that can run virtual machines"},
      {.name = "--skip-azs", .help = "Leave the zones out of the answer"},
      local_zones_option(),
      service_option()};
  return options + finder_options();
}

Result<FinderQuery<TypeInRegion>> search_query(const Arguments& arguments) {
  const Search wanted = BERTH_TRY(read_search(arguments));
  return [wanted](const Finder& finder) { return run_search(finder, wanted); };
}

Commands search_commands() {
  const Options truffle_only{{.name = "--app", .value = "NAME", .hidden = true},
                             {.name = "--exact", .hidden = true},
                             {.name = "--show-query", .hidden = true}};
  return {
      {.name = "search",
       .summary = "Show instance types, their hardware and where they are sold",
       .description = "A pattern matches the whole name. In a glob, \".*\" needs no dot, so 'p6.*' finds "
                      "p6-b200.48xlarge. That a type is sold in a zone does not mean that any is free.",
       .positionals = {search_pattern()},
       .options = listing_options(),
       .examples = {{"Every P5 type", "berth search 'p5.*'"},
                    {"Nodes of eight H100s or H200s, with prices",
                     "berth search --accelerator h100,h200 --min-accelerators 8 --show-price"}},
       .run = search},
      {.name = "find",
       .summary = "Like search, but takes a word such as h100; newest first",
       .positionals = {{.name = "PATTERN",
                        .help = "As for `berth search`, or one word such as h100 or g6e",
                        .optional = true,
                        .many = true}},
       .options = truffle_only + listing_options(),
       .examples = {{"Types with H100s", "berth find h100"}},
       .run = find},
      {.name = "az",
       .summary = "Rank regions by how many of their zones sell an instance type",
       .description = "That a type is sold in a zone does not mean that any is free.",
       .positionals = {{.name = "PATTERN", .help = "As for `berth search`", .many = true}},
       .options = Options{{.name = "--az",
                           .value = "ZONES",
                           .help = "Only these zones, in place of --regions",
                           .repeat = Repeat::list},
                          {.name = "--min-az-count",
                           .value = "N",
                           .help = "Only where it is sold in N zones or more",
                           .fallback = "0"},
                          local_zones_option(),
                          {.name = "--regions-only", .help = "Leave the zones out of the answer"}} +
                  finder_options(),
       .examples = {{"Regions where L4 inference can span three zones", "berth az 'g6.*' --min-az-count 3"}},
       .run = az},
  };
}

}  // namespace berth::cli
