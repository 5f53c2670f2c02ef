#include "cli/output/type_listing.h"

#include <cmath>
#include <set>

#include "cli/output/ec2_json.h"

namespace berth::cli {
namespace {

using client::TypeInRegion;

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

}  // namespace

Options type_listing_options() {
  return {{.name = "--show-price", .help = "Add the on-demand price"},
          {.name = "--price-unit",
           .value = "UNIT",
           .help = "For the table's prices",
           .fallback = "hour",
           .choices = "hour|minute|second"},
          {.name = "--show-real-cores", .help = "Add physical cores to the table"},
          {.name = "--show-mem-per-cpu", .help = "Add memory per vCPU to the table"},
          {.name = "--show-gpu-ratios", .help = "Add vCPUs and memory per accelerator to the table"}};
}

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

}  // namespace berth::cli
