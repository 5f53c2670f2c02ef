#pragma once

// The bodies of rows. Defined for Head, Fleet, AuditEntry, and the ledger's Record, Event and Charge.

#include <string>
#include <string_view>

#include "base/core/result.h"
#include "ledger/model/records.h"

namespace berth::store {

template <typename T>
std::string to_row(const T& value);

// `table` is for the error, which says that the database is damaged.
template <typename T>
Result<T> from_row(std::string_view body, std::string_view table);

template <>
std::string to_row(const ledger::Record& value);
template <>
Result<ledger::Record> from_row(std::string_view body, std::string_view table);

// A record's row of any format, in the newest. A damaged one is left as it is, for whoever reads it to
// report.
std::string upgrade_record_row(std::string_view body);

}  // namespace berth::store
