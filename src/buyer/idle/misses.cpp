#include "buyer/idle/misses.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "base/core/text.h"

namespace berth::buyer {
namespace {

using client::Instance;

std::string_view or_default(const std::string& value, std::string_view fallback) {
  return value.empty() ? fallback : std::string_view(value);
}

// p5 and p5en are near enough to be mistaken for each other; m7i and c7i are not.
bool are_related(const std::string& a, const std::string& b) {
  const std::string family = client::quota_family(a);
  if (!family.empty() && family != "Standard") return family == client::quota_family(b);
  return a.substr(0, a.find('.')) == b.substr(0, b.find('.'));
}

bool are_neighbours(const Waste& waste, const Workload& workload) {
  return workload.origin.profile != waste.origin.profile;
}

// The reservation's zone, by the name that the workload's account has for it, or failing that by its id.
std::string zone_for(const Workload& workload, const Waste& waste) {
  const Reservation& reservation = waste.reservation;
  if (!are_neighbours(waste, workload)) return reservation.zone;
  const auto zone = std::ranges::find(workload.zones, reservation.zone_id, &client::Zone::id);
  if (zone != workload.zones.end()) return zone->name;
  return reservation.zone_id.empty() ? "its owner's " + reservation.zone : reservation.zone_id;
}

// Nothing if the instance has no claim on the reservation.
std::optional<std::vector<Mismatch>> mismatches(const Waste& waste, const Workload& workload,
                                                const Instance& instance) {
  const Reservation& reservation = waste.reservation;
  const bool is_neighbour = are_neighbours(waste, workload);
  const bool same_type = instance.instance_type == reservation.instance_type;
  if (is_neighbour && !same_type) return std::nullopt;
  const bool same_zone = instance.zone == zone_for(workload, waste);
  if (!same_type && !(same_zone && are_related(instance.instance_type, reservation.instance_type)))
    return std::nullopt;
  std::vector<Mismatch> causes;
  if (is_neighbour && !workload.visible.contains(reservation.id)) causes.push_back(Mismatch::account);
  // AWS moves running instances into an open reservation once it is shared. A Berth server does not.
  const bool must_be_named = reservation.match_criteria == "targeted" || (is_neighbour && workload.on_berth);
  if (must_be_named || instance.reservation_preference == "none" || !instance.reservation_target.empty()) {
    causes.push_back(Mismatch::preference);
  }
  if (or_default(instance.tenancy, "default") != or_default(reservation.tenancy, "default")) {
    causes.push_back(Mismatch::tenancy);
  }
  if (or_default(instance.platform, kLinux) != reservation.platform) causes.push_back(Mismatch::platform);
  if (!same_zone) causes.push_back(Mismatch::zone);
  if (!same_type) causes.push_back(Mismatch::type);
  if (causes.empty()) causes.push_back(Mismatch::preference);
  return causes;
}

// A wrong type is the weakest sign that the instance was meant for the reservation, and counts the most.
int distance(const std::vector<Mismatch>& causes) {
  int sum = 0;
  for (const Mismatch cause : causes) sum += 1 << static_cast<int>(cause);
  return sum;
}

std::string fix_for(const Waste& waste, const Workload& workload, const std::vector<Mismatch>& causes) {
  const Reservation& reservation = waste.reservation;
  const std::array<std::string, 6> fixes{
      workload.on_berth
          ? fmt::format("run `berth share {} --with {}`", reservation.id, workload.origin.account_id)
          : fmt::format("share it with account {} through AWS RAM", workload.origin.account_id),
      fmt::format("targeting {}{}", reservation.id, reservation.is_block ? " as a capacity-block" : ""),
      fmt::format("with {} tenancy", or_default(reservation.tenancy, "default")),
      fmt::format("from a {} image", reservation.platform),
      "in " + zone_for(workload, waste),
      "as " + reservation.instance_type};
  std::vector<std::string> steps;
  std::vector<std::string> launch;
  for (const Mismatch cause : causes)
    (cause == Mismatch::account ? steps : launch).push_back(fixes.at(static_cast<std::size_t>(cause)));
  if (!launch.empty()) steps.push_back("relaunch " + join(launch, ", "));
  return join(steps, ", then ");
}

}  // namespace

std::string_view to_string(Mismatch mismatch) {
  constexpr std::array kNames{"account", "preference", "tenancy", "platform", "zone", "type"};
  return kNames.at(static_cast<std::size_t>(mismatch));
}

bool can_be_missed(const Waste& waste) {
  return waste.usability.free > 0 && !waste.usability.has(Caveat::Kind::interruptible) &&
         !waste.usability.has(Caveat::Kind::outpost);
}

void explain_idleness(const std::vector<Waste*>& wastes, const std::vector<Workload>& workloads) {
  std::vector<std::tuple<int, bool, std::size_t, const Workload*, const Instance*>> pairs;
  for (std::size_t index = 0; index < wastes.size(); ++index) {
    for (const Workload& workload : workloads) {
      for (const Instance& instance : workload.instances) {
        if (const auto causes = mismatches(*wastes[index], workload, instance))
          pairs.emplace_back(distance(*causes), are_neighbours(*wastes[index], workload), index, &workload,
                             &instance);
      }
    }
  }
  std::ranges::sort(pairs);
  std::set<const Instance*> placed;
  for (const auto& [how_far, is_neighbour, index, workload, instance] : pairs) {
    Waste& waste = *wastes[index];
    if (waste.surplus() == 0 || !placed.insert(instance).second) continue;
    const std::vector<Mismatch> causes = *mismatches(waste, *workload, *instance);
    const Origin origin = is_neighbour ? workload->origin : Origin();
    if (waste.misses.empty() || waste.misses.back().causes != causes ||
        waste.misses.back().origin.profile != origin.profile) {
      waste.misses.push_back({causes, {}, fix_for(waste, *workload, causes), origin});
    }
    waste.misses.back().instance_ids.push_back(instance->id);
  }
}

}  // namespace berth::buyer
