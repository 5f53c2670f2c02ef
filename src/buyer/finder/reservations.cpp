#include "buyer/finder/reservations.h"

#include <algorithm>
#include <tuple>

#include "client/states.h"

namespace berth::buyer {
namespace {

bool matches(const ListedReservation& listed, const ListingFilter& filter) {
  using enum client::ReservationState;
  const auto& [reservation, usability] = listed;
  if (usability.free < filter.min_free) return false;
  if (filter.blocks_only)
    return reservation.is_block && !client::is_over(client::phase_of(reservation.state));
  // One that is cancelling still bills, so it is shown.
  const client::ReservationState state = client::state_of(reservation.state);
  return state != expired && state != cancelled && (!filter.active_only || state == active) &&
         (reservation.is_block || !filter.without_plain_reservations);
}

}  // namespace

std::vector<ListedReservation> list_reservations(const std::vector<client::Reservation>& reservations,
                                                 const client::Viewpoint& viewpoint,
                                                 const ListingFilter& filter) {
  std::vector<ListedReservation> rows;
  for (const client::Reservation& reservation : reservations) {
    ListedReservation row{reservation, client::usability_of(reservation, viewpoint)};
    if (matches(row, filter)) rows.push_back(std::move(row));
  }
  std::ranges::stable_sort(rows, {}, [](const ListedReservation& row) { return -row.usability.free; });
  if (!filter.blocks_only) return rows;
  std::ranges::stable_sort(rows, {}, [](const ListedReservation& row) {
    return std::tie(row.reservation.start, row.reservation.instance_type);
  });
  return rows;
}

}  // namespace berth::buyer
