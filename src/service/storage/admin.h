#pragma once

// What an operator does to a ledger as a whole. An empty `database_url` means the folder's SQLite file.

#include <cstdint>
#include <stop_token>
#include <string>
#include <vector>

#include "base/core/result.h"
#include "base/core/time.h"

namespace berth::service {

// Makes a data folder under `folder`/backups, whole or not at all, and gives its path.
Result<std::string> back_up(const std::string& folder, const std::string& database_url, Time now,
                            const std::stop_token& stop = {});

// Moves a stopped server's ledger into an empty PostgreSQL database, and gives the number of rows. The SQLite
// file is renamed, so that it cannot be served by mistake. Running it again finishes a move that was cut
// short; no rows means that there was nothing left to copy.
Result<std::int64_t> migrate(const std::string& folder, const std::string& database_url);

struct Verification {
  std::int64_t live_records = 0;
  std::int64_t past_reservations = 0;
  std::int64_t past_instances = 0;
  std::int64_t past_requests = 0;
  std::int64_t events = 0;
  std::int64_t charges = 0;
  std::int64_t audit_entries = 0;
  std::vector<std::string> problems;
};

// Reads one instant of the whole ledger, even while it is served, and recomputes every invariant. An error
// means that it could not look.
Result<Verification> verify(const std::string& folder, const std::string& database_url);

}  // namespace berth::service
