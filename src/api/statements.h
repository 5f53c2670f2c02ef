#pragma once

// An account's bill for one month in UTC, numbered and fixed once the month is over.

#include "api/common.h"

namespace berth::api {

struct StatementQuery {
  Omittable<std::string> month;
  Omittable<std::string> account;
  bool all_accounts = false;
  std::string after;
  int limit = kDefaultPageSize;
  static constexpr std::array kRules{kPageSizeRule};
};
BERTH_REQUEST(StatementQuery, month, account, all_accounts, after, limit)

// A closed statement, without its lines.
struct StatementSummary {
  std::int64_t number = 0;  // From 1, with no gaps, across all accounts.
  std::string month;        // Such as 2027-01.
  std::string account_id;
  std::string account_name;
  Time closed_at;
  double gpu_hours = 0;
  MoneySum total;
  static constexpr std::string_view kListKey = "statements";
};
BERTH_REPLY(StatementSummary, number, month, account_id, account_name, closed_at, gpu_hours, total)

struct StatementChoice {
  Omittable<std::string> account;  // Whose month it is; by default the caller's. A number needs none.
};
BERTH_REQUEST(StatementChoice, account)

// One kind of charge for one booking or machine and one user, or one adjustment.
struct StatementLine {
  // A reservation's id, a machine's, or the namespace of pods that had no reservation.
  std::optional<std::string> resource;
  std::optional<std::string> instance_type;  // For pods, the GPU model.
  std::optional<std::string> user;
  std::string kind;         // Of charge, as the bill names it.
  std::string description;  // For an adjustment, its reason.
  double gpu_hours = 0;     // Used or left idle. A fee has none: its hours are on the lines for their use.
  MoneySum amount;          // Negative for credits and refunds.
};
BERTH_REPLY(StatementLine, resource, instance_type, user, kind, description, gpu_hours, amount)

struct Statement {
  std::optional<std::int64_t> number;  // Null for a draft, which may still change.
  std::string month;
  std::string account_id;
  std::string account_name;
  std::optional<Time> closed_at;  // Null for a draft.
  double gpu_hours = 0;           // The sum of the lines', as is the total.
  MoneySum total;
  std::vector<StatementLine> lines;
};
BERTH_REPLY(Statement, number, month, account_id, account_name, closed_at, gpu_hours, total, lines)

inline constexpr Operation<StatementQuery, Page<StatementSummary>> kListStatements{"GET", "/v1/statements",
                                                                                   "listStatements"};

// {statement} is a number, or a month such as 2027-01.
inline constexpr Operation<StatementChoice, Statement> kGetStatement{"GET", "/v1/statements/{statement}",
                                                                     "getStatement"};
inline constexpr Operation<StatementChoice, Text> kGetStatementCsv{"GET", "/v1/statements/{statement}/csv",
                                                                   "getStatementCsv"};

}  // namespace berth::api
