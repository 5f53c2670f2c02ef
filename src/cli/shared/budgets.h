#pragma once

// What the commands for budgets and for an account's terms share.

#include "api/accounts.h"
#include "api/budgets.h"
#include "cli/shared/api_calls.h"

namespace berth::cli {

// --gpu-hours, --spend and --per.
Options budget_options();

// Empty if they were not typed.
Result<json::Omittable<api::BudgetLimits>> read_budget_limits(const Arguments& arguments);

Result<std::optional<Money>> money_or_none(const Arguments& arguments, std::string_view option);

// "40 GPU-hours a week, $500.00 a month", or "none".
std::string describe_limits(const api::BudgetLimits& limits);

// A table ends with the lines in `more`.
Exit show_terms(const Arguments& arguments, const Received<api::AccountTerms>& terms,
                const json::Object& more = {});

// "instances 3/8", for each quota that has a limit or is in use.
json::Array describe_quotas(const std::vector<api::Quota>& quotas);

}  // namespace berth::cli
