#include "model/wishes.h"

#include <algorithm>
#include <tuple>

#include "base/core/text.h"
#include "model/grounds.h"

namespace berth::model {
namespace {

constexpr std::size_t kMoreDatesThanAllowed = 201;

// The island's type, and each of its sizes. A cluster takes only whole nodes that it can get.
std::vector<std::string> types_on(const Scene& scene, const Island& island, const std::string& cluster) {
  if (!cluster.empty())
    return std::vector<std::string>(count_within_reach(scene, island, cluster) > 0 ? 1 : 0,
                                    island.instance_type);
  std::vector<std::string> types{island.instance_type};
  for (const int gpus : island.sizes) types.push_back(size_name(island.instance_type, gpus));
  return types;
}

bool sells_blocks_to(const Island& island, const Caller& caller, const std::string& zone) {
  return island.sells.contains(Form::blocks) && is_in_reach(caller, island.region) &&
         (zone.empty() || zone == island.zone);
}

}  // namespace

Time boundary_from(const Policy& policy, Time time) {
  const bool hourly = policy.block_step == kHour;
  const Duration half = policy.time_zone == kHalfHourZone ? 30 * kMinute : Duration();
  Time boundary =
      std::chrono::floor<std::chrono::days>(time) - kDay + (hourly ? half : policy.block_boundary);
  while (boundary < time) boundary += policy.block_step;
  return boundary;
}

Time soonest_start(const Scene& scene) {
  const Policy& policy = scene.fleet.policy;
  if (policy.block_step == kHour) return boundary_from(policy, scene.now);
  using HalfHours = std::chrono::duration<std::int64_t, std::ratio<1800>>;
  return std::chrono::ceil<HalfHours>(scene.now +
                                      std::max(30 * kMinute, kInterruptionNotice + policy.turnaround));
}

bool is_sold_length(const Policy& policy, Duration length) {
  if (length <= Duration() || length > kLongestBlock || length % policy.block_step != Duration())
    return false;
  return policy.block_step == kHour || policy.any_block_days || length <= 14 * kDay ||
         length % (7 * kDay) == Duration();
}

bool is_too_long(const Policy& policy, Duration length) {
  return policy.max_booking_length && length > *policy.max_booking_length;
}

std::optional<Time> sold_start(const Scene& scene, Time asked) {
  const Policy& policy = scene.fleet.policy;
  if (asked < scene.now - 5 * kMinute || asked > scene.now + policy.booking_horizon) return std::nullopt;
  const Time soonest = soonest_start(scene);
  if (asked == soonest || (asked > soonest && asked == boundary_from(policy, asked))) return asked;
  if (policy.block_step == kHour && asked <= scene.now + kMinute) return scene.now;
  return std::nullopt;
}

std::vector<Span> dates_from(const Policy& policy, const BookBlocks& booking, Time start) {
  std::vector<Span> dates;
  do {
    dates.push_back({start, boundary_from(policy, start + booking.length)});
    start += booking.every_days * kDay;
  } while (booking.every_days > 0 && start < booking.until && dates.size() < kMoreDatesThanAllowed);
  return dates;
}

int gpus_of(const Scene& scene, const std::string& instance_type) {
  return scene.fleet.instance_types.at(instance_type).accelerator.count;
}

bool is_possible(const Scene& scene, const Pick& pick) {
  return std::ranges::any_of(scene.fleet.islands, [&](const Island& it) {
    if (!it.sells.contains(Form::blocks) || !pick.place.has(it)) return false;
    const int per_node = pick.gpus == 0 ? 1 : gpus_of(scene, it.instance_type) / (pick.gpus / pick.count);
    return (std::ssize(it.nodes) - it.spares) * per_node >= pick.count &&
           count_within_reach(scene, it, pick.cluster) * per_node >= pick.count;
  });
}

std::vector<Pick> picks_for(const Scene& scene, const Caller& caller, const std::string& zone, int gpus,
                            const std::string& cluster) {
  std::vector<Pick> all;
  for (const Island& island : scene.fleet.islands) {
    const Accelerator& present = scene.fleet.instance_types.at(island.instance_type).accelerator;
    if (!sells_blocks_to(island, caller, zone) || present.kind != AcceleratorKind::gpu || present.count == 0)
      continue;
    for (const std::string& type : types_on(scene, island, cluster)) {
      Pick pick{.place = {island.zone, type}, .cluster = cluster};
      for (; pick.gpus < gpus; ++pick.count) pick.gpus += gpus_of(scene, type);
      if (pick.count <= scene.fleet.policy.max_block_size) all.push_back(pick);
    }
  }
  const auto grade = [&](const Pick& pick) {
    return std::tuple{!is_possible(scene, pick), pick.count > 1, pick.gpus};
  };
  std::vector<Pick> best;
  for (const Pick& pick : all) {
    const auto beats_it = [&](const Pick& other) {
      return grade(other) < grade(pick) ||
             (grade(other) == grade(pick) && other.place.zone == pick.place.zone && other.count < pick.count);
    };
    if (std::ranges::none_of(all, beats_it)) best.push_back(pick);
  }
  return best;
}

std::vector<Pick> picks_for(const Scene& scene, const BookBlocks& booking) {
  if (booking.gpus) {
    const bool known = booking.accelerator.empty() || to_lower(booking.accelerator) == "h100";
    return known ? picks_for(scene, booking.caller, booking.zone, *booking.gpus, booking.cluster)
                 : std::vector<Pick>();
  }
  std::vector<Pick> picks;
  for (const Island& island : scene.fleet.islands) {
    if (sells_blocks_to(island, booking.caller, booking.zone) &&
        std::ranges::count(types_on(scene, island, booking.cluster), booking.instance_type) > 0)
      picks.push_back({{island.zone, booking.instance_type},
                       booking.count,
                       booking.count * gpus_of(scene, booking.instance_type),
                       booking.cluster});
  }
  return picks;
}

bool plainly_fits(const Scene& scene, const Pick& pick, Span span) {
  const Span hold = hold_for(scene, span);
  if (is_too_late_for_block(scene, pick.place, span.start)) return false;
  if (pick.cluster.empty()) return pick.count <= room_on_one_island(scene, pick.place, Form::blocks, hold);
  return std::ranges::any_of(scene.fleet.islands, [&](const Island& it) {
    return pick.place.has(it) && it.sells.contains(Form::blocks) &&
           pick.count <= std::min(scene.floors.at(it.name).unsold(hold),
                                  room_in_cluster(scene, it, pick.cluster, hold));
  });
}

std::optional<Span> changed_span(const Scene& scene, const Reservation& block, const ChangeBlock& change) {
  const Policy& policy = scene.fleet.policy;
  const bool moves = change.start && change.start != block.span.start;
  if (!moves && !change.length) return block.span;
  const std::optional<Time> start = moves ? sold_start(scene, *change.start) : block.span.start;
  if (!start) return std::nullopt;
  const Duration kept =
      std::max(policy.block_step, block.span.length() - block.span.length() % policy.block_step);
  return Span{*start, boundary_from(policy, *start + change.length.value_or(kept))};
}

}  // namespace berth::model
