#pragma once

// Closed statements, which are written once and then only read.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ledger/reports/statement.h"
#include "service/writer/work.h"

namespace berth::service {

struct StatementSummary {
  std::int64_t number = 0;  // 0 for a draft
  Time month{};             // its start
  std::string account;
  std::string account_name;
  Time closed_at = kForever;
  std::int64_t gpu_seconds = 0;
  MoneySum total;
};

struct Statement {
  StatementSummary summary;
  std::vector<ledger::StatementLine> lines;
};

// Months are closed in order, and within one the accounts in the order in which they were made.
struct ClosingProgress {
  Time month{};                     // the first that is not wholly closed
  ledger::Serial last_account = 0;  // that has its statement for that month
  std::int64_t last_number = 0;
  ledger::Serial earlier_charges = 0;  // stored charges up to this one start before that month
};

ClosingProgress closing_progress(Work& work);
void save_progress(Work& work, const ClosingProgress& progress);

Statement draft_statement(const ledger::Account& account, Time month, const ledger::StatementLines& lines);
void save_statement(Work& work, const Statement& statement);

std::optional<StatementSummary> find_statement(Work& work, std::int64_t number);
std::optional<StatementSummary> find_statement(Work& work, const std::string& account, Time month);
std::vector<StatementSummary> statements_of(Work& work, const std::string& account);  // oldest first
Statement with_lines(Work& work, StatementSummary summary);

}  // namespace berth::service
