#pragma once

#include <optional>
#include <string>

#include "api/reservations.h"
#include "server/rest/route.h"

namespace berth::server::rest {

// An account with which it is only shared sees none of the owner's tags, payments, clusters or other guests.
api::Reservation view_for(const Exchange& exchange, const Work& work, const ledger::Reservation& reservation);

std::optional<api::ChangeTerms> view_change_terms(const ledger::ChangeTerms& terms);

// The ledger forgets a date once it is history, yet its id should still name its series. This gives the id of
// a date that the ledger has, or else the same id.
std::string date_of_series(const Exchange& exchange, Work& work, const std::string& id);

}  // namespace berth::server::rest
