#include <algorithm>
#include <set>
#include <tuple>

#include "client/connection.h"
#include "client/hardware.h"
#include "client/parallel.h"
#include "client/survey.h"
#include "core/text.h"

namespace berth::client {
namespace {

constexpr std::size_t kRegionsAtOnce = 64;

Outcome<> keep_accelerated(const Client& client, const Region& region,
                           std::vector<Reservation>& reservations) {
  // A fleet's own types may have any name, so only on AWS does the name settle it.
  const bool on_berth = BERTH_TRY(client.is_berth_server());
  const auto known = [&](const std::string& type) {
    return on_berth ? std::nullopt : known_to_be_accelerated(type);
  };
  std::set<std::string> unknown;
  for (const Reservation& reservation : reservations) {
    if (!known(reservation.instance_type)) unknown.insert(reservation.instance_type);
  }
  const HardwareByType hardware = BERTH_TRY(describe_types(region, {unknown.begin(), unknown.end()}));
  std::erase_if(reservations, [&](const Reservation& reservation) {
    const auto described = hardware.find(reservation.instance_type);
    // A type that nothing describes stays: hiding a reservation is the worse mistake.
    return described != hardware.end() ? !described->second.accelerators
                                       : !known(reservation.instance_type).value_or(true);
  });
  return {};
}

}  // namespace

Outcome<std::vector<RegionStatus>> for_each_region(const Client& client,
                                                   const std::vector<std::string>& regions,
                                                   const std::function<Outcome<>(const Region&)>& ask) {
  // Without credentials there is one thing to say, not one for each region.
  if (const auto credentials = Connection::of(client)->session().credentials(); !credentials) {
    return Failure{Failure::Kind::denied, "", credentials.error().message};
  }
  std::vector<RegionStatus> statuses;
  for (const std::string& name : regions.empty() ? BERTH_TRY(client.regions()) : regions)
    statuses.push_back({name});
  in_parallel(statuses.size(), kRegionsAtOnce, [&](std::size_t i) {
    const Outcome<> outcome = ask(client.in(statuses[i].region).with_one_deadline());
    if (!outcome) statuses[i].failure = outcome.error();
  });
  // A Berth server answers for any region, so a misspelt one would read as empty.
  if (!regions.empty() && Connection::of(client)->known_to_be_berth() == true) {
    const Outcome<std::vector<std::string>> listed = client.regions();
    const std::vector<std::string>& known = listed ? *listed : regions;
    for (RegionStatus& status : statuses) {
      if (std::ranges::count(known, status.region) > 0) continue;
      status.failure = Failure{Failure::Kind::refused, "", "this server's regions are " + join(known, ", ")};
    }
  }
  return statuses;
}

Outcome<Survey<Reservation>> find_reservations(const Client& client, const ReservationQuery& query) {
  Survey<Reservation> found = BERTH_TRY(survey<Reservation>(
      client, query.regions, [&](const Region& region) -> Outcome<std::vector<Reservation>> {
        std::vector<Reservation> reservations = BERTH_TRY(region.reservations(query.filters));
        if (query.accelerated_only) BERTH_TRY(keep_accelerated(client, region, reservations));
        return reservations;
      }));
  std::ranges::sort(found.items, [](const Reservation& a, const Reservation& b) {
    return std::tie(b.available, a.instance_type, a.region, a.zone, a.id) <
           std::tie(a.available, b.instance_type, b.region, b.zone, b.id);
  });
  return found;
}

}  // namespace berth::client
