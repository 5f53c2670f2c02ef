#pragma once

#include <string>
#include <vector>

#include "berth/finder.h"
#include "buyer/finder/accounts.h"

namespace berth::buyer {

struct ListedReservation {
  client::Reservation reservation;
  client::Usability usability;
  Origin origin;
};

struct ListingFilter {
  bool blocks_only = false;  // those that are running or yet to start
  bool without_plain_reservations = false;
  bool active_only = false;
  int min_free = 0;
  bool or_coming = false;  // with `active_only`, keeps those yet to start too
};

// Those that EC2 need list for the filter; empty for all.
std::vector<std::string> states_for(const ListingFilter& filter);

// Judges each and keeps those that match: the most free slots first, or with `blocks_only` the earliest.
std::vector<ListedReservation> list_reservations(const std::vector<client::Reservation>& reservations,
                                                 const client::Viewpoint& viewpoint,
                                                 const ListingFilter& filter);

// The same for all that the accounts list. A reservation that is shared between them comes once.
client::Outcome<client::Survey<ListedReservation>> list_reservations(const Accounts& accounts,
                                                                     const client::ReservationQuery& query,
                                                                     const ListingFilter& filter);

}  // namespace berth::buyer
