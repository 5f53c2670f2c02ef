#pragma once

// An account's bill and GPU-hours, and what the fleet has sold and earned.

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
  // An account's name, a user's, a reservation's id, a month, a kind of charge or a tag's value.
  std::optional<std::string> key;
  MoneySum fees;          // Blocks, extensions, instalments and the operator's charges.
  MoneySum usage;         // Billed by the second, while in use.
  MoneySum idle;          // Billed by the second, while reserved and unused.
  MoneySum credits;       // Credits and refunds, negative.
  MoneySum total;         // The sum of those four.
  MoneySum prepaid_idle;  // The part of fees that went unused; not owed again.
  Names accounts;         // The names of those that were charged.
  MoneySum adjustments;   // The part of fees and credits that the operator made by hand.
  double used_gpu_hours = 0;
  double idle_gpu_hours = 0;
  Omittable<MoneySum> reserved_use;  // The part of fees and usage that paid for reserved time that was used.
  static constexpr std::array kAddedLater{"accounts", "adjustments", "used_gpu_hours", "idle_gpu_hours"};
};
BERTH_REPLY(BillRow, key, fees, usage, idle, credits, total, prepaid_idle, accounts, adjustments,
            used_gpu_hours, idle_gpu_hours, reserved_use)

// The sums of the rows.
struct BillTotal {
  std::optional<std::string> key;  // Always null.
  MoneySum fees;
  MoneySum usage;
  MoneySum idle;
  MoneySum credits;
  MoneySum total;
  MoneySum prepaid_idle;
  MoneySum adjustments;
  double used_gpu_hours = 0;
  double idle_gpu_hours = 0;
  Omittable<MoneySum> reserved_use;
  static constexpr std::array kAddedLater{"adjustments", "used_gpu_hours", "idle_gpu_hours"};
};
BERTH_REPLY(BillTotal, key, fees, usage, idle, credits, total, prepaid_idle, adjustments, used_gpu_hours,
            idle_gpu_hours, reserved_use)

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

struct GpuHoursQuery {
  Omittable<std::string> month;  // In the fleet's time zone; by default this one.
  std::string by = "account";    // Or user, type or tag:KEY.
  // By default the caller's or, for the operator and auditors, all of them.
  Omittable<std::string> account;
};
BERTH_REQUEST(GpuHoursQuery, month, by, account)

struct GpuHoursRow {
  // An account's or a user's name, an instance type, the GPU model of pods or a tag's value. Null for what
  // has no user or no such tag, and in the total.
  std::optional<std::string> name;
  std::optional<std::string> account;  // The name of a user's account; null in other rows.
  double booked_gpu_hours = 0;         // The sum of the next three.
  double used_gpu_hours = 0;
  double idle_gpu_hours = 0;
  double upcoming_gpu_hours = 0;     // Reserved for the rest of the month.
  double undelivered_gpu_hours = 0;  // Reserved and not delivered, and so not counted as booked.
  double lent_gpu_hours = 0;         // The part of idle that was borrowed. It is used time of the borrower's.
};
BERTH_REPLY(GpuHoursRow, name, account, booked_gpu_hours, used_gpu_hours, idle_gpu_hours, upcoming_gpu_hours,
            undelivered_gpu_hours, lent_gpu_hours)

struct GpuHours {
  std::string month;
  std::string by;
  std::string time_zone;
  Time as_of;
  std::vector<GpuHoursRow> rows;
  GpuHoursRow total;
  // Hours of nodes or pods that count for nothing: they have no whole GPU, or an older version stored them
  // without their number of GPUs.
  double uncounted_hours = 0;
};
BERTH_REPLY(GpuHours, month, by, time_zone, as_of, rows, total, uncounted_hours)

struct UsageQuery {
  Omittable<std::string> month;
  std::optional<Time> from;
  Omittable<int> days;
  std::string instance_type;
  std::string zone;
  static constexpr std::array kRules{between("days", 1, 366)};
};
BERTH_REQUEST(UsageQuery, month, from, days, instance_type, zone)

// Where the fleet's time has gone, in GPU-hours. Time still to come is in none of these.
struct FleetHours {
  double fleet = 0;   // The sum of the next five, and leased.
  double worked = 0;  // By holders, guests, on-demand machines, and interruptible work on unsold GPUs.
  double idle = 0;    // Booked with nothing running, or running and measured as idle.
  double lent = 0;    // Booked, and borrowed by interruptible work.
  double unsold = 0;  // Spares too, and nodes between two holders.
  double down = 0;    // Failed, or in maintenance.
  // No part of the sum: what requests asked for that expired on the wait list for want of room.
  double turned_away = 0;
  double measured = 0;                 // Of GPUs that something ran on.
  double measured_idle = 0;            // The part of `idle` that only measurement shows.
  std::optional<double> busy_percent;  // The average over `measured`; null if nothing was.
  double leased = 0;                   // Held for a Slurm queue, whether or not it ran jobs.
  static constexpr std::array kAddedLater{"leased"};
};
BERTH_REPLY(FleetHours, fleet, worked, idle, lent, unsold, down, turned_away, measured, measured_idle,
            busy_percent, leased)

struct UsageDay {
  Time day;
  // In node-hours, as are the next six; of the nodes that the fleet had then.
  double capacity_hours = 0;
  double sold_hours = 0;  // Used, idle and undelivered so far; for time to come, what is booked.
  double used_hours = 0;  // A pod counts by its share of its node's GPUs.
  double idle_hours = 0;
  double undelivered_hours = 0;  // Booked, but short, or taken back for the next holder.
  double unsold_hours = 0;       // Including those of interruptible work and of Slurm's queue.
  double spot_hours = 0;         // Of interruptible work, on unsold nodes.
  double pod_hours = 0;          // In hours of one pod.
  MoneySum billed;               // Fees count when charged.
  MoneySum earned;               // Fees count as their time passes.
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
  std::vector<FleetHours> daily_gpu_hours;  // One for each of `days`.
  FleetHours gpu_hours;                     // Of them all.
  Time as_of;                               // Where those end.
  // Set if these days begin before the server kept down time. Until then, it counts as unsold.
  std::optional<Time> down_known_from;
  static constexpr std::array kAddedLater{"daily_gpu_hours", "gpu_hours", "as_of", "down_known_from"};
};
BERTH_REPLY(Usage, days, total, daily_gpu_hours, gpu_hours, as_of, down_known_from)

inline constexpr Operation<BillQuery, Bill> kGetBill{"GET", "/v1/bill", "getBill"};
inline constexpr Operation<FocusQuery, Text> kGetFocusBill{"GET", "/v1/bill/focus", "getFocusBill"};
inline constexpr Operation<GpuHoursQuery, GpuHours> kGetGpuHours{"GET", "/v1/gpu-hours", "getGpuHours"};
inline constexpr Operation<UsageQuery, Usage> kGetUsage{"GET", "/v1/admin/usage", "getUsage"};

}  // namespace berth::api
