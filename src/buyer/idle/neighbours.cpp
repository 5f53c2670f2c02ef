#include "buyer/idle/neighbours.h"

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
using SurplusByRegion = std::map<ServerRegion, std::vector<Waste*>>;

SurplusByRegion surplus_by_region(const Accounts& accounts, std::vector<IdleFinding>& findings) {
  std::map<std::string, std::string> servers;
  for (const KnownAccount& account : accounts.known) servers[account.origin.profile] = account.server;
  SurplusByRegion surplus;
  for (IdleFinding& finding : findings) {
    Waste& waste = finding.waste;
    if (can_be_missed(waste) && waste.surplus() > 0)
      surplus[{servers.at(waste.origin.profile), waste.reservation.region}].push_back(&waste);
  }
  return surplus;
}

// The types that others have to spare, in each region where the account has answered.
std::map<std::string, std::set<std::string>> types_to_spare(const KnownAccount& account,
                                                            const SurplusByRegion& surplus,
                                                            const std::vector<RegionStatus>& statuses) {
  std::map<std::string, std::set<std::string>> types;
  for (const RegionStatus& status : statuses) {
    const auto spare = surplus.find({account.server, status.region});
    if (status.profile != account.origin.profile || status.failure || spare == surplus.end()) continue;
    for (const Waste* waste : spare->second) {
      if (waste->origin.profile != status.profile)
        types[status.region].insert(waste->reservation.instance_type);
    }
  }
  return types;
}

Outcome<Workload> read_workload(providers::Provider& provider, const KnownAccount& account,
                                const RegionRef& region, const std::set<std::string>& types,
                                const std::set<std::string>& explained) {
  Workload workload{.instances = BERTH_TRY(provider.live_instances(region, {types.begin(), types.end()})),
                    .origin = account.origin,
                    .on_berth = account.viewpoint.on_berth};
  std::erase_if(workload.instances, [&](const client::Instance& instance) {
    return !runs_on_demand(instance) || explained.contains(instance.id);
  });
  if (workload.instances.empty()) return workload;
  workload.zones = BERTH_TRY(provider.all_zones(region));
  for (const Reservation& reservation : BERTH_TRY(provider.reservations(region, {.active_only = true})))
    workload.visible.insert(reservation.id);
  return workload;
}

std::set<std::string> instances_in_misses(const std::vector<IdleFinding>& findings) {
  std::set<std::string> ids;
  for (const IdleFinding& finding : findings) {
    for (const Miss& miss : finding.waste.misses)
      ids.insert(miss.instance_ids.begin(), miss.instance_ids.end());
  }
  return ids;
}

void add_later_gaps(const std::vector<RegionStatus>& later, std::vector<RegionStatus>& statuses) {
  for (const RegionStatus& gap : later) {
    if (!gap.is_gap()) continue;
    std::erase_if(statuses, [&](const RegionStatus& status) {
      return std::tie(status.profile, status.region) == std::tie(gap.profile, gap.region);
    });
    statuses.push_back(gap);
  }
}

std::string unasked_neighbour(const Waste& waste, const std::vector<RegionStatus>& statuses) {
  const auto gap = std::ranges::find_if(statuses, [&](const RegionStatus& status) {
    return status.is_gap() && status.profile != waste.origin.profile &&
           (status.region.empty() || status.region == waste.reservation.region);
  });
  return gap == statuses.end() ? "" : gap->profile;
}

}  // namespace

Outcome<> explain_by_neighbours(const Accounts& accounts, IdleReport& report) {
  const SurplusByRegion surplus = surplus_by_region(accounts, report.findings);
  const std::set<std::string> explained = instances_in_misses(report.findings);
  std::map<ServerRegion, std::vector<Workload>> workloads;
  std::mutex mutex;
  const auto ask = [&](std::size_t i) -> Outcome<std::vector<RegionStatus>> {
    const KnownAccount& account = accounts.known[i];
    const auto types = types_to_spare(account, surplus, report.regions);
    if (types.empty()) return std::vector<RegionStatus>();
    std::vector<std::string> regions;
    regions.reserve(types.size());
    for (const auto& [region, names] : types) regions.push_back(region);
    const auto provider = BERTH_TRY(providers::open(account.client));
    return provider->for_each_region(regions, [&](const RegionRef& region) -> Outcome<> {
      Workload workload =
          BERTH_TRY(read_workload(*provider, account, region, types.at(region.name), explained));
      const std::scoped_lock lock(mutex);
      workloads[{account.server, region.name}].push_back(std::move(workload));
      return {};
    });
  };
  add_later_gaps(BERTH_TRY(for_each_account(accounts, ask)), report.regions);

  for (const auto& [place, wastes] : surplus) {
    // The order in which they answered must not decide which is told to move.
    std::ranges::sort(workloads[place], {}, [](const Workload& workload) { return workload.origin.profile; });
    explain_idleness(wastes, workloads[place]);
    for (Waste* waste : wastes) {
      if (waste->surplus() > 0) waste->unasked_profile = unasked_neighbour(*waste, report.regions);
    }
  }
  return {};
}

}  // namespace berth::buyer
