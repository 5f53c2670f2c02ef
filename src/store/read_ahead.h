#pragma once

// In a SQLite file the live records lie scattered among history, and a load asks for one page at a time.
// When the file is not cached, as after a reboot, most of the load would be spent waiting for each in turn.

#include <cstdint>
#include <stop_token>
#include <thread>
#include <vector>

#include "store/sql/connection.h"

namespace berth::store {

inline constexpr int kReadAheadShares = 8;

// Reads one of those shares of the live records, in the order of a load. Gives the number of rows.
Result<std::int64_t> read_share(sql::Connection& connection, int share, const std::stop_token& stop = {});

// Brings the live records into the system's cache, with a thread for each share. Dropping them stops it.
[[nodiscard]] std::vector<std::jthread> read_ahead(const sql::Connector& connector);

}  // namespace berth::store
