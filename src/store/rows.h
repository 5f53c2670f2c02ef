#pragma once

// The bodies of rows. Defined for Head, Fleet, AuditEntry, and the ledger's Record, Event and Charge.

#include <string>
#include <string_view>

#include "base/core/result.h"

namespace berth::store {

template <typename T>
std::string to_row(const T& value);

// `table` is for the error, which says that the database is damaged.
template <typename T>
Result<T> from_row(std::string_view body, std::string_view table);

}  // namespace berth::store
