#include "buyer/finder/shapes.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "base/core/instance_type.h"
#include "base/core/text.h"
#include "buyer/finder/type_filter.h"
#include "client/hardware.h"
#include "client/ultraserver.h"

namespace berth::buyer {
namespace {

using client::Hardware;
using client::Outcome;
using Names = std::vector<std::string>;

Outcome<std::vector<Hardware>> candidates_for(providers::Provider& provider,
                                              const providers::RegionRef& region, const Wanted& wanted) {
  std::vector<Hardware> types;
  for (const std::string& type : wanted.instance_types) {
    if (const auto hardware = BERTH_TRY(provider.hardware(region, type))) types.push_back(*hardware);
  }
  if (!wanted.instance_types.empty()) return types;
  for (const Hardware& hardware : BERTH_TRY(provider.accelerated_types(region))) {
    if (!has_accelerator(hardware, wanted.accelerators)) continue;
    // Code for a GPU runs on no other kind of accelerator, so those are given only by name. So are racks.
    const bool is_usual =
        hardware.accelerators->is_gpu && client::find_ultraserver(hardware.instance_type) == nullptr;
    if (is_usual || !wanted.accelerators.empty()) types.push_back(hardware);
  }
  std::ranges::sort(types, {}, &Hardware::instance_type);
  return types;
}

Shape shape_for(const Hardware& hardware, int gpus) {
  const int each = hardware.accelerators->count;
  return {hardware, (gpus + each - 1) / each};
}

Outcome<std::vector<Shape>> shapes_in(providers::Provider& provider, const providers::RegionRef& region,
                                      const Wanted& wanted) {
  std::vector<Shape> shapes;
  for (const Hardware& hardware : BERTH_TRY(candidates_for(provider, region, wanted))) {
    if (wanted.gpus == 0) shapes.push_back({hardware, wanted.count});
    if (wanted.gpus > 0 && Shape{hardware}.gpus_each() > 0)
      shapes.push_back(shape_for(hardware, wanted.gpus));
  }
  return shapes;
}

bool is_better_size(const Shape& a, const Shape& b) {
  const auto family = [](const Shape& shape) {
    return std::pair(client::family_of(shape.hardware.instance_type), shape.hardware.accelerators->model);
  };
  return std::pair(a.count, a.gpus()) < std::pair(b.count, b.gpus()) && family(a) == family(b);
}

// Judged over all regions and all that AWS is known to sell, so that a region with only small machines does
// not offer a hundred of them.
void keep_best_sizes(SoldShapes& sold, const std::map<std::string, Shape>& by_type, int gpus, bool is_aws) {
  std::vector<Shape> rivals;
  for (const auto& [type, shape] : by_type) rivals.push_back(shape);
  for (const InstanceType& type : builtin_instance_types()) {
    const client::Accelerators devices{.model = type.accelerator.model, .count = type.accelerator.count};
    if (is_aws && devices.count > 0)
      rivals.push_back(shape_for({.instance_type = type.name, .accelerators = devices}, gpus));
  }
  Names left_out;
  for (const auto& type : by_type) {
    if (std::ranges::any_of(rivals, [&](const Shape& rival) { return is_better_size(rival, type.second); }))
      left_out.push_back(type.first);
  }
  for (auto& [region, shapes] : sold.by_region)
    std::erase_if(
        shapes, [&](const Shape& it) { return std::ranges::count(left_out, it.hardware.instance_type) > 0; });
  if (left_out.empty()) return;
  constexpr std::size_t kMostNamed = 4;
  const std::size_t others = left_out.size() - std::min(left_out.size(), kMostNamed);
  left_out.resize(left_out.size() - others);
  sold.other_sizes = fmt::format(
      "Only the machine sizes that fit best were searched. To search another, name it with --instance-type: "
      "{}{}.",
      join(left_out, ", "), others > 0 ? fmt::format(" and {} more", others) : "");
}

Names names_not_sold(const Wanted& wanted, const std::map<std::string, Shape>& by_type) {
  Names names = wanted.instance_types.empty() ? wanted.accelerators : wanted.instance_types;
  if (names.empty() && by_type.empty()) return {"a GPU"};
  std::erase_if(names, [&](const std::string& name) {
    if (!wanted.instance_types.empty()) return by_type.contains(name);
    return std::ranges::any_of(by_type,
                               [&](const auto& it) { return has_accelerator(it.second.hardware, {name}); });
  });
  return names;
}

std::string describe_not_sold(const Wanted& wanted, const Names& names, const Names& regions) {
  const bool needs_gpus = wanted.gpus > 0 && !wanted.instance_types.empty();
  std::string text =
      fmt::format("{} is not sold{} in {}", join(names, " or "), needs_gpus ? " with whole GPUs" : "",
                  regions.empty() ? "any region" : join(regions, " or "));
  for (const std::string& name : names) {
    if (const std::string advice = client::ultraserver_advice(name); !advice.empty()) text += ". " + advice;
  }
  return text;
}

}  // namespace

std::string describe(const Wanted& wanted) {
  const std::string types = join(wanted.instance_types, " or ");
  if (wanted.gpus == 0) return fmt::format("{} x {}", wanted.count, types);
  if (!types.empty()) return fmt::format("{} on {}", count_of(wanted.gpus, "GPU"), types);
  return count_of(wanted.gpus,
                  wanted.accelerators.empty() ? "GPU" : join(wanted.accelerators, " or ") + " GPU");
}

Outcome<SoldShapes> find_shapes(providers::Provider& provider, const Names& regions, const Wanted& wanted) {
  SoldShapes sold;
  std::map<std::string, Shape> by_type;
  std::mutex mutex;
  sold.regions =
      BERTH_TRY(provider.for_each_region(regions, [&](const providers::RegionRef& region) -> Outcome<> {
        const std::vector<Shape> shapes = BERTH_TRY(shapes_in(provider, region, wanted));
        const std::scoped_lock lock(mutex);
        sold.by_region[region.name] = shapes;
        for (const Shape& shape : shapes) by_type.emplace(shape.hardware.instance_type, shape);
        return {};
      }));
  if (wanted.instance_types.empty())
    keep_best_sizes(sold, by_type, wanted.gpus, !provider.capabilities().operator_sets_catalog);
  const Names missing = names_not_sold(wanted, by_type);
  if (missing.empty() || std::ranges::any_of(sold.regions, &client::RegionStatus::is_gap)) return sold;
  sold.not_sold = describe_not_sold(wanted, missing, regions);
  if (by_type.empty()) return client::Failure{client::Failure::Kind::refused, "", sold.not_sold};
  return sold;
}

std::optional<Money> per_gpu_hour(Money cost, std::int64_t gpu_seconds) {
  return gpu_seconds > 0 ? std::optional(cost.scaled(kHour.count(), gpu_seconds)) : std::nullopt;
}

std::optional<Money> highest_cost(std::optional<Money> per_gpu_hour, std::int64_t gpu_seconds) {
  if (!per_gpu_hour) return std::nullopt;
  constexpr Money kBeyondAnyFee{std::int64_t{1} << 62};
  return std::min(MoneySum::scaled(*per_gpu_hour, gpu_seconds, kHour.count()), MoneySum(kBeyondAnyFee))
      .amount();
}

Outcome<Places> find_zones(providers::Provider& provider, const Names& regions, const Names& zones) {
  std::map<std::string, std::pair<std::string, std::string>> known;  // by name and by id: its region and name
  std::mutex mutex;
  const auto statuses =
      BERTH_TRY(provider.for_each_region(regions, [&](const providers::RegionRef& region) -> Outcome<> {
        const std::vector<client::Zone> listed = BERTH_TRY(provider.all_zones(region));
        const std::scoped_lock lock(mutex);
        for (const client::Zone& zone : listed) known[zone.name] = known[zone.id] = {region.name, zone.name};
        return {};
      }));
  std::set<std::string> found_regions;
  std::set<std::string> found_zones;
  for (const std::string& zone : zones) {
    if (const auto found = known.find(zone); found != known.end() && !zone.empty()) {
      found_regions.insert(found->second.first);
      found_zones.insert(found->second.second);
      continue;
    }
    // A zone's name starts with its region's, and the search will report a region that does not answer.
    const auto silent = std::ranges::find_if(statuses, [&](const client::RegionStatus& status) {
      return status.failure && zone.starts_with(status.region);
    });
    if (silent != statuses.end()) {
      found_regions.insert(silent->region);
      found_zones.insert(zone);
      continue;
    }
    Names names;
    for (const auto& [key, place] : known) names.push_back(key);
    const std::optional<std::string> meant = closest_match(zone, names);
    const auto gap = std::ranges::find_if(statuses, &client::RegionStatus::is_gap);
    return client::Failure{
        client::Failure::Kind::refused, "",
        fmt::format("there is no zone {} in {}{}{}", quote(zone),
                    regions.empty() ? "any region" : join(regions, " or "),
                    gap == statuses.end() ? ""
                                          : fmt::format(", though {} could not be asked: {}", gap->region,
                                                        gap->failure->message),
                    meant ? fmt::format(". Did you mean {}?", *meant) : "")};
  }
  return Places{{found_regions.begin(), found_regions.end()}, {found_zones.begin(), found_zones.end()}};
}

}  // namespace berth::buyer
