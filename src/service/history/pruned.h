#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "ledger/model/changes.h"
#include "store/history.h"

namespace berth::service {

// What retention has deleted, so that whoever would have read it is told.
struct Pruned {
  struct Mark {
    ledger::Serial serial = 0;
    Time time{};
  };

  // The last entry that went, by account. The empty name stands for every account.
  using Marks = std::map<std::string, Mark>;

  static void note(Marks& marks, const std::string& account, Mark mark);

  // If any of what the page asked for is gone, puts a notice in the place of the last entry that went.
  void mark_gap(const store::Page& page, std::vector<ledger::Event>& found) const;
  void mark_gap(const store::Page& page, std::vector<store::AuditEntry>& found) const;

  Marks events;
  Marks audit;
  std::uint64_t audit_entries = 0;  // how many, sign-ins included
};

}  // namespace berth::service
