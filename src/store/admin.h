#pragma once

// Work on a whole database, beside its writer or without one.

#include <cstdint>
#include <optional>
#include <stop_token>

#include "store/sql/connection.h"
#include "store/store.h"

namespace berth::store {

// A connection on which everything reads as it was at the first read.
Result<std::unique_ptr<sql::Connection>> open_snapshot(const sql::Connector& connector);

// Copies one instant of a ledger into a database that has none, all or nothing. Gives the number of rows.
// A `ticket` is added to the copy, which then also replaces any earlier one that still has that ticket.
Result<std::int64_t> copy_database(const sql::Connector& from, const sql::Connector& to,
                                   const std::stop_token& stop = {},
                                   const std::optional<Document>& ticket = {});

// Has SQLite check its pages and indexes. PostgreSQL is left to its own tools.
Result<> check_structure(sql::Connection& connection);

}  // namespace berth::store
