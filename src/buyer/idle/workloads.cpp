#include "buyer/idle/workloads.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include <tuple>

#include "buyer/idle/misses.h"

namespace berth::buyer {
namespace {

using client::RegionStatus;

// A server, as in KnownAccount, and one of its regions. Slots can be shared no further.
using ServerRegion = std::pair<std::string, std::string>;
using WastesByRegion = std::map<ServerRegion, std::vector<Waste*>>;

WastesByRegion missable_by_region(const Accounts& accounts, std::vector<IdleFinding>& findings) {
  std::map<std::string, std::string> servers;
  for (const KnownAccount& account : accounts.known) servers[account.origin.profile] = account.server;
  WastesByRegion missable;
  for (IdleFinding& finding : findings) {
    Waste& waste = finding.waste;
    if (can_be_missed(waste))
      missable[{servers.at(waste.origin.profile), waste.reservation.region}].push_back(&waste);
  }
  return missable;
}

Outcome<Workload> read_workload(const KnownAccount& account, const RegionRef& region,
                                const std::vector<Waste*>& wastes) {
  bool has_own = false;
  std::set<std::string> others_types;
  for (const Waste* waste : wastes) {
    if (waste->origin.profile == account.origin.profile) {
      has_own = true;
    } else {
      others_types.insert(waste->reservation.instance_type);
    }
  }
  // An instance can miss its own account's reservation by its type, so then every type counts.
  std::vector<std::string> types;
  if (!has_own) types.assign(others_types.begin(), others_types.end());
  providers::Provider& provider = *account.provider;
  Workload workload{.instances = BERTH_TRY(provider.live_instances(region, types)),
                    .origin = account.origin,
                    .on_berth = account.viewpoint.on_berth};
  std::erase_if(workload.instances, [](const client::Instance& instance) {
    return !instance.reservation_id.empty() || !instance.lifecycle.empty();
  });
  const auto suits_others = [&](const client::Instance& it) {
    return others_types.contains(it.instance_type);
  };
  if (std::ranges::none_of(workload.instances, suits_others)) return workload;
  workload.zones = BERTH_TRY(provider.all_zones(region));
  for (const Reservation& reservation : BERTH_TRY(provider.reservations(region, {.active_only = true})))
    workload.visible.insert(reservation.id);
  return workload;
}

void add_later_failures(const std::vector<RegionStatus>& later, std::vector<RegionStatus>& statuses) {
  for (const RegionStatus& failed : later) {
    if (!failed.failure) continue;
    const auto earlier = std::ranges::find_if(statuses, [&](const RegionStatus& status) {
      return std::tie(status.profile, status.region) == std::tie(failed.profile, failed.region);
    });
    (earlier == statuses.end() ? statuses.emplace_back() : *earlier) = failed;
  }
}

std::optional<std::string> profile_unasked_about(const Waste& waste,
                                                 const std::vector<RegionStatus>& statuses) {
  std::optional<std::string> neighbour;
  for (const RegionStatus& status : statuses) {
    if (!status.failure || (!status.region.empty() && status.region != waste.reservation.region)) continue;
    if (status.profile == waste.origin.profile) return status.profile;
    if (!neighbour && status.is_gap() && waste.surplus() > 0) neighbour = status.profile;
  }
  return neighbour;
}

}  // namespace

Outcome<> explain_by_workloads(const Accounts& accounts, IdleReport& report) {
  WastesByRegion missable = missable_by_region(accounts, report.findings);
  std::map<ServerRegion, std::vector<Workload>> workloads;
  std::mutex mutex;
  const auto ask = [&](std::size_t i) -> Outcome<std::vector<RegionStatus>> {
    const KnownAccount& account = accounts.known[i];
    std::vector<std::string> regions;
    for (const RegionStatus& status : report.regions) {
      const bool has_answered = status.profile == account.origin.profile && !status.failure;
      if (has_answered && missable.contains({account.server, status.region}))
        regions.push_back(status.region);
    }
    if (regions.empty()) return std::vector<RegionStatus>();
    return account.provider->for_each_region(regions, [&](const RegionRef& region) -> Outcome<> {
      const ServerRegion place{account.server, region.name};
      Workload workload = BERTH_TRY(read_workload(account, region, missable.at(place)));
      const std::scoped_lock lock(mutex);
      workloads[place].push_back(std::move(workload));
      return {};
    });
  };
  add_later_failures(BERTH_TRY(for_each_account(accounts, ask)), report.regions);

  for (auto& [place, wastes] : missable) {
    // The order in which accounts were named or answered must not decide who is told to move, or where.
    std::ranges::stable_sort(wastes, {}, [](const Waste* waste) { return waste->origin.profile; });
    std::ranges::sort(workloads[place], {}, [](const Workload& workload) { return workload.origin.profile; });
    explain_idleness(wastes, workloads[place]);
    for (Waste* waste : wastes) waste->unasked_profile = profile_unasked_about(*waste, report.regions);
  }
  return {};
}

}  // namespace berth::buyer
