#include <algorithm>
#include <cmath>

#include "base/core/text.h"
#include "cli/output/terminal.h"
#include "cli/shared/budgets.h"
#include "cli/shared/times.h"

namespace berth::cli {
namespace {

std::string to_tenths(double hours) {
  return fmt::format("{:.10g}", std::round(hours * 10) / 10);
}

json::Object budget_row(const api::Budget& budget, const std::string& account, const TimeZone& zone) {
  json::Object row{{"for", budget.user.value_or("all of " + account)},
                   {"per", json::name_of(budget.per)},
                   {"gpu_hours", to_tenths(budget.gpu_hours)},
                   {"spend", dollars(budget.spend)},
                   {"renews", zone.format(budget.renews_at)}};
  std::vector<std::string> left;
  if (const auto limit = budget.gpu_hours_limit)
    left.push_back(fmt::format("{} of {}", to_tenths(std::max(0.0, *limit - budget.gpu_hours)),
                               count_of(*limit, "GPU-hour")));
  if (const auto limit = budget.spend_limit)
    left.push_back(fmt::format("{} of {}", dollars(std::max(MoneySum(), MoneySum(*limit) - budget.spend)),
                               dollars(*limit)));
  row["left"] = left.empty() ? "no limit" : join(left, ", ");
  return row;
}

Result<Exit> show_budgets(const Arguments& arguments) {
  const client::ApiClient server = BERTH_TRY(open_api(arguments));
  const FleetClock clock = BERTH_TRY(fleet_clock(arguments));
  api::BudgetQuery query{text_if_given(arguments, "--account"), text_if_given(arguments, "--user"),
                         arguments.flag("--all-users")};
  if (arguments.has("--at")) query.at = BERTH_TRY(read_time(arguments, "--at", clock));
  const auto budgets = BERTH_TRY(fetch_all(server, api::kListBudgets, query));
  json::Array rows;
  if (output_format(arguments) != Format::table) {
    for (const auto& budget : budgets) rows.push_back(budget.document);
    return show(arguments, rows);
  }
  const auto terms = BERTH_TRY(fetch(server, api::kGetTerms, {query.account}));
  Layout layout{.table = {{"for"}, {"per"}, {"gpu_hours", "GPU-HOURS USED"}, {"left"}, {"renews"}}};
  if (std::ranges::any_of(budgets, [](const api::Budget& it) { return it.spend != MoneySum(); }))
    layout.table.insert(layout.table.begin() + 3, {"spend"});
  for (const api::Budget& budget : budgets) rows.push_back(budget_row(budget, terms.name, clock.zone));
  show(arguments, rows, layout);
  note("These count what has been used, and what is booked until the budget renews.");
  if (terms.max_owed)
    note(fmt::format("The account owes {}, and may owe {}.", dollars(terms.owed), dollars(*terms.max_owed)));
  if (terms.suspension) note(printable("The account is suspended. " + terms.suspension->reason));
  return Exit::done;
}

Result<Exit> set_allowance(const Arguments& arguments) {
  if (arguments.has("NAME") == arguments.flag("--each")) return fail("name a user, or give --each");
  const auto limits = BERTH_TRY(read_budget_limits(arguments));
  if (!limits) return fail("say what to change, with --gpu-hours or --spend");
  const client::ApiClient server = BERTH_TRY(open_api(arguments));
  const auto changed =
      fetch(server, api::kSetAllowance,
            {text_if_given(arguments, "--account"), text_if_given(arguments, "NAME"), *limits});
  if (!changed) return report_failure(changed.error(), "berth budget --all-users");
  const auto terms = fetch(server, api::kGetTerms, {text_if_given(arguments, "--account")});
  if (terms && terms->over_budget == api::OverBudget::allow)
    note(
        "Use with no end date will run on past this, unless the operator sets the account's --over-budget to "
        "end.");
  if (output_format(arguments) != Format::table) return show(arguments, changed->document);
  return show(arguments, json::Object{{"user", arguments.has("NAME") ? arguments.text("NAME") : "each user"},
                                      {"budget", describe_limits(*changed)}});
}

}  // namespace

Commands budget_commands() {
  return {
      {.name = "budget",
       .summary = "Show what is left of your budgets, and when they renew",
       .options = Options{{.name = "--user", .value = "NAME", .help = "Someone else's, in place of yours"},
                          {.name = "--all-users", .help = "Everyone's in the account"},
                          {.name = "--at", .value = "TIME", .help = "A later week and month"},
                          account_option()} +
                  client_options(),
       .examples = {{"Next week's", "berth budget --at \"in 7d\""}},
       .run = show_budgets},
      {.name = "user limit",
       .summary = "Set one user's budget, or the default for every user",
       .description = "A user's own budget replaces the one of the same kind for each user, and none removes "
                      "it. What they already hold is kept.",
       .positionals = {{.name = "NAME", .help = "The user", .optional = true}},
       .options =
           budget_options() +
           Options{{.name = "--each", .help = "For each user who has none of their own, now and to come"},
                   account_option()} +
           client_options(),
       .examples = {{"For everyone", "berth user limit --each --gpu-hours 40 --per week"},
                    {"More for one", "berth user limit ada --gpu-hours 200 --per week"}},
       .run = set_allowance},
  };
}

}  // namespace berth::cli
