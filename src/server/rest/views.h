#pragma once

// How values appear in replies.

#include <set>
#include <string>
#include <type_traits>

#include "base/json/tree.h"
#include "ledger/engine/state.h"
#include "ledger/model/names.h"

namespace berth::server::rest {

Json view(Time time);  // null for kForever
Json view(Money amount);
Json view(const ledger::Tags& pairs);
Json view(const std::set<std::string>& names);
Json view(const std::set<Form>& forms);
Json view(const ledger::PodShape& shape);
Json view(const std::vector<ledger::Instalment>& instalments);
Json view(const ledger::SetAside& mark);  // null if there is none

template <typename Enum>
  requires std::is_enum_v<Enum>
Json view(Enum value) {
  return ledger::name_of(value);
}

Json or_null(const std::string& text);

// Null for no account.
Json account_name(const ledger::State& state, const std::string& id);

Json view_quotas(const ledger::State& state, const ledger::Account& account);

// An account with which it is only shared sees none of the owner's tags, payments, clusters or other guests.
Json view_reservation(const ledger::State& state, const ledger::Reservation& reservation, bool as_owner);

}  // namespace berth::server::rest
