#include "buyer/finder/reservations.h"

#include <algorithm>
#include <tuple>

#include "client/states.h"
#include "client/try.h"

namespace berth::buyer {
namespace {

bool matches(const ListedReservation& listed, const ListingFilter& filter) {
  using enum client::ReservationState;
  const auto& [reservation, usability, origin] = listed;
  if (usability.free < filter.min_free) return false;
  if (filter.blocks_only)
    return reservation.is_block && !client::is_over(client::phase_of(reservation.state));
  // One that is cancelling still bills, so it is shown.
  const client::ReservationState state = client::state_of(reservation.state);
  const bool is_current = state == active || (filter.or_coming && client::is_coming(usability.phase));
  return state != expired && state != cancelled && (!filter.active_only || is_current) &&
         (reservation.is_block || !filter.without_plain_reservations);
}

std::vector<ListedReservation> choose_and_sort(std::vector<ListedReservation> rows,
                                               const ListingFilter& filter) {
  std::erase_if(rows, [&](const ListedReservation& row) { return !matches(row, filter); });
  std::ranges::stable_sort(rows, {}, [](const ListedReservation& row) { return -row.usability.free; });
  if (!filter.blocks_only) return rows;
  std::ranges::stable_sort(rows, {}, [](const ListedReservation& row) {
    return std::tie(row.reservation.start, row.reservation.instance_type);
  });
  return rows;
}

}  // namespace

std::vector<std::string> states_for(const ListingFilter& filter) {
  if (!filter.active_only) return {};
  if (!filter.or_coming) return {"active"};
  return {"active", "pending", "assessing", "delayed", "payment-pending", "scheduled"};
}

std::vector<ListedReservation> list_reservations(const std::vector<client::Reservation>& reservations,
                                                 const client::Viewpoint& viewpoint,
                                                 const ListingFilter& filter) {
  std::vector<ListedReservation> rows;
  rows.reserve(reservations.size());
  for (const client::Reservation& reservation : reservations)
    rows.push_back({reservation, client::usability_of(reservation, viewpoint)});
  return choose_and_sort(std::move(rows), filter);
}

client::Outcome<client::Survey<ListedReservation>> list_reservations(const Accounts& accounts,
                                                                     const client::ReservationQuery& query,
                                                                     const ListingFilter& filter) {
  std::vector<std::vector<client::Reservation>> listed(accounts.known.size());
  const auto ask = [&](std::size_t i) -> client::Outcome<std::vector<client::RegionStatus>> {
    auto survey = BERTH_TRY(client::find_reservations(accounts.known[i].client, query));
    listed[i] = std::move(survey.items);
    return survey.regions;
  };
  std::vector<client::RegionStatus> regions = BERTH_TRY(for_each_account(accounts, ask));
  std::vector<ListedReservation> rows;
  for (std::size_t i = 0; i < listed.size(); ++i) {
    const KnownAccount& account = accounts.known[i];
    for (client::Reservation& reservation : listed[i]) {
      client::Usability usability = client::usability_of(reservation, account.viewpoint);
      rows.push_back({std::move(reservation), std::move(usability), account.origin});
    }
  }
  count_once(
      rows, [](const ListedReservation& row) { return row.reservation.id; },
      [](const ListedReservation& row) { return row.origin.account_id == row.reservation.owner_id; });
  return client::Survey<ListedReservation>{choose_and_sort(std::move(rows), filter), std::move(regions)};
}

}  // namespace berth::buyer
