#pragma once

// What an account and its users may spend, and the terms on which the account buys.

#include "api/common.h"

namespace berth::api {

BERTH_ENUM(BudgetPeriod, week, month)
BERTH_ENUM(OverBudget, allow, end)
BERTH_ENUM(AdjustmentKind, credit, charge, payment, payment_reversal)

inline constexpr std::int64_t kMostGpuHours = 1'000'000'000;

// In a change, null removes a limit, and one that is left out stays as it is. In a reply, null is no limit.
struct BudgetLimits {
  Omittable<std::optional<int>> gpu_hours_per_week;
  Omittable<std::optional<int>> gpu_hours_per_month;
  Omittable<std::optional<Money>> spend_per_week;
  Omittable<std::optional<Money>> spend_per_month;
  static constexpr std::array kRules{between("gpu_hours_per_week", 0, kMostGpuHours),
                                     between("gpu_hours_per_month", 0, kMostGpuHours)};
};
BERTH_REQUEST(BudgetLimits, gpu_hours_per_week, gpu_hours_per_month, spend_per_week, spend_per_month)

struct BudgetQuery {
  Omittable<std::string> account;
  Omittable<std::string> user;  // By default the caller.
  bool all_users = false;
  Omittable<Time> at;  // A time in a later week or month than this one.
};
BERTH_REQUEST(BudgetQuery, account, user, all_users, at)

// One week or month, of the account or of one of its users.
struct Budget {
  std::optional<std::string> user;  // Null for the whole account.
  BudgetPeriod per{};
  Time start;
  Time renews_at;
  double gpu_hours = 0;  // Used so far, and booked for the rest of it.
  std::optional<int> gpu_hours_limit;
  MoneySum spend;  // The price of those hours.
  std::optional<Money> spend_limit;
  static constexpr std::string_view kListKey = "budgets";
};
BERTH_REPLY(Budget, user, per, start, renews_at, gpu_hours, gpu_hours_limit, spend, spend_limit)

struct AllowanceChange {
  Omittable<std::string> account;  // For the operator.
  Omittable<std::string> user;     // Left out, the limits are for each user who has none of their own.
  BudgetLimits limits;
  static constexpr std::array kRules{required("limits")};
};
BERTH_REQUEST(AllowanceChange, account, user, limits)

struct OwnPrice {
  std::string instance_type;   // Of a whole node. Its sizes and pods cost their share.
  std::optional<Money> price;  // Per hour. In a change, null goes back to the fleet's.
  static constexpr std::array kRules{required("instance_type")};
};
BERTH_REQUEST(OwnPrice, instance_type, price)

struct Suspension {
  Time since;
  std::string reason;
};
BERTH_REPLY(Suspension, since, reason)

struct AccountTerms {
  std::string account_id;
  std::string name;
  BudgetLimits limits;
  BudgetLimits each_user;
  OverBudget over_budget{};  // What happens to use with no end date when it reaches a budget.
  // All that it has been charged or has booked, less the payments that the operator has noted.
  MoneySum owed;
  std::optional<Money> max_owed;
  int discount_percent = 0;  // On every type that is not in `prices`.
  std::vector<OwnPrice> prices;
  std::optional<Suspension> suspension;
};
BERTH_REPLY(AccountTerms, account_id, name, limits, each_user, over_budget, owed, max_owed, discount_percent,
            prices, suspension)

struct TermsQuery {
  Omittable<std::string> account;
};
BERTH_REQUEST(TermsQuery, account)

// What is left out stays as it is.
struct TermsChange {
  Omittable<BudgetLimits> limits;
  Omittable<std::optional<OverBudget>> over_budget;  // Null goes back to the fleet's rule.
  Omittable<std::optional<Money>> max_owed;
  Omittable<int> discount_percent;
  std::vector<OwnPrice> prices;
  static constexpr std::array kRules{between("discount_percent", 0, 100)};
};
BERTH_REQUEST(TermsChange, limits, over_budget, max_owed, discount_percent, prices)

// A credit or a charge goes on the bill, with its reason. A payment only lowers what the account owes.
struct Adjustment {
  AdjustmentKind kind{};
  Money amount;
  std::string reason;
  static constexpr std::array kRules{required("kind"), required("amount")};
};
BERTH_REQUEST(Adjustment, kind, amount, reason)

inline constexpr Operation<BudgetQuery, List<Budget>> kListBudgets{"GET", "/v1/budgets", "listBudgets"};
inline constexpr Operation<AllowanceChange, BudgetLimits> kSetAllowance{"PATCH", "/v1/allowances",
                                                                        "setAllowance"};
inline constexpr Operation<TermsQuery, AccountTerms> kGetTerms{"GET", "/v1/terms", "getTerms"};
inline constexpr Operation<TermsChange, AccountTerms> kSetTerms{"PATCH", "/v1/admin/accounts/{account}/terms",
                                                                "setTerms"};
inline constexpr Operation<Reason, AccountTerms> kSuspendAccount{
    "POST", "/v1/admin/accounts/{account}/suspension", "suspendAccount"};
inline constexpr Operation<Empty, AccountTerms> kResumeAccount{
    "DELETE", "/v1/admin/accounts/{account}/suspension", "resumeAccount"};
inline constexpr Operation<Adjustment, AccountTerms> kAdjustAccount{
    "POST", "/v1/admin/accounts/{account}/adjustments", "adjustAccount"};

}  // namespace berth::api
