#include <algorithm>
#include <set>
#include <tuple>

#include "client/hardware.h"
#include "client/survey.h"

namespace berth::client {
namespace {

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
