#pragma once

// A list of users, as a spreadsheet saves it.

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/fleet.h"
#include "base/core/result.h"
#include "service/identity/principal.h"

namespace berth::service {

inline constexpr std::size_t kMostRosterBytes = std::size_t{2} << 20;
inline constexpr std::size_t kMostRosterRows = 10'000;

// What is empty was left out, or blank.
struct RosterRow {
  int number = 0;  // as a spreadsheet shows it
  std::string name;
  std::string email;
  std::string account;
  std::optional<Role> role;
  BudgetLimits allowance;
  std::set<BudgetKind> lifted;  // the limits of their own that are to go
  std::string fault;            // if set, the rest may be incomplete
};

struct Roster {
  std::vector<RosterRow> rows;
  std::vector<std::string> notes;  // how it was read
  bool named_by_address = false;   // no column holds user names
};

// With `teams_are_accounts`, a column such as "Team" or "Lab" will do for one that is headed "Account".
Result<Roster> read_roster(std::string_view bytes, bool teams_are_accounts);

}  // namespace berth::service
