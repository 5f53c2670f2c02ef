#pragma once

// What is read from the store and never kept in memory. Every listing is oldest first: to get the next page,
// pass the last serial as `after`.

#include <cstddef>
#include <limits>
#include <string>
#include <vector>

#include "ledger/model/records.h"

namespace berth::store {

struct Page {
  std::string account;  // empty means every account's, and the operator's own events
  ledger::Serial after = 0;
  std::size_t limit = 1000;
  // The last serial to look at. It bounds the work of a listing that matches few rows.
  ledger::Serial through = std::numeric_limits<ledger::Serial>::max();
};

// One request that changed something.
struct AuditEntry {
  ledger::Serial serial = 0;  // counts audit entries alone
  Time time{};                // real, even in a sandbox
  std::string account;        // empty if the server acted by itself
  std::string key_id;
  std::string action;
  std::vector<std::string> resources;
  std::string detail;
  std::string request_id;
  std::string user;  // whose key it was

  bool operator==(const AuditEntry&) const = default;
};

}  // namespace berth::store
