#pragma once

// An account's bill, and what the fleet has sold and earned.

#include "api/common.h"

namespace berth::api {

struct BillQuery {
  Omittable<std::string> month;
  Omittable<std::string> by;
  Omittable<std::string> account;
  bool all_accounts = false;
};
BERTH_REQUEST(BillQuery, month, by, account, all_accounts)

struct BillRow {
  // An account's name, a reservation's id, a month, a kind of charge or a tag's value.
  std::optional<std::string> key;
  MoneySum fees;          // Blocks, extensions and instalments.
  MoneySum usage;         // Billed by the second, while in use.
  MoneySum idle;          // Billed by the second, while reserved and unused.
  MoneySum credits;       // Credits and refunds, negative.
  MoneySum total;         // The sum of those four.
  MoneySum prepaid_idle;  // The part of fees that went unused; not owed again.
  Names accounts;         // The names of those that were charged.
  static constexpr std::array kAddedLater{"accounts"};
};
BERTH_REPLY(BillRow, key, fees, usage, idle, credits, total, prepaid_idle, accounts)

// The sums of the rows.
struct BillTotal {
  std::optional<std::string> key;  // Always null.
  MoneySum fees;
  MoneySum usage;
  MoneySum idle;
  MoneySum credits;
  MoneySum total;
  MoneySum prepaid_idle;
};
BERTH_REPLY(BillTotal, key, fees, usage, idle, credits, total, prepaid_idle)

struct Bill {
  std::string by;
  Time as_of;
  std::vector<BillRow> rows;
  BillTotal total;
};
BERTH_REPLY(Bill, by, as_of, rows, total)

struct FocusQuery {
  Omittable<std::string> month;
  Omittable<std::string> account;
  bool all_accounts = false;
};
BERTH_REQUEST(FocusQuery, month, account, all_accounts)

struct UsageQuery {
  Omittable<std::string> month;
  std::optional<Time> from;
  Omittable<int> days;
  std::string instance_type;
  std::string zone;
  static constexpr std::array kRules{between("days", 1, 366)};
};
BERTH_REQUEST(UsageQuery, month, from, days, instance_type, zone)

struct UsageDay {
  Time day;
  // In node-hours, as are the next six; of the nodes that the fleet had then.
  double capacity_hours = 0;
  double sold_hours = 0;  // Used, idle and undelivered so far; for time to come, what is booked.
  double used_hours = 0;  // A pod counts by its share of its node's GPUs.
  double idle_hours = 0;
  double undelivered_hours = 0;  // Booked, but short, or taken back for the next holder.
  double unsold_hours = 0;
  double spot_hours = 0;  // Of interruptible work, on unsold nodes.
  double pod_hours = 0;   // In hours of one pod.
  MoneySum billed;        // Fees count when charged.
  MoneySum earned;        // Fees count as their time passes.
};
BERTH_REPLY(UsageDay, day, capacity_hours, sold_hours, used_hours, idle_hours, undelivered_hours,
            unsold_hours, spot_hours, pod_hours, billed, earned)

// The sums of the days.
struct UsageTotal {
  double capacity_hours = 0;
  double sold_hours = 0;
  double used_hours = 0;
  double idle_hours = 0;
  double undelivered_hours = 0;
  double unsold_hours = 0;
  double spot_hours = 0;
  double pod_hours = 0;
  MoneySum billed;
  MoneySum earned;
};
BERTH_REPLY(UsageTotal, capacity_hours, sold_hours, used_hours, idle_hours, undelivered_hours, unsold_hours,
            spot_hours, pod_hours, billed, earned)

struct Usage {
  std::vector<UsageDay> days;
  UsageTotal total;
};
BERTH_REPLY(Usage, days, total)

inline constexpr Operation<BillQuery, Bill> kGetBill{"GET", "/v1/bill", "getBill"};
inline constexpr Operation<FocusQuery, Text> kGetFocusBill{"GET", "/v1/bill/focus", "getFocusBill"};
inline constexpr Operation<UsageQuery, Usage> kGetUsage{"GET", "/v1/admin/usage", "getUsage"};

}  // namespace berth::api
