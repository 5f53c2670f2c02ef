#include <utility>

#include "api/accounts.h"
#include "base/core/text.h"
#include "cli/shared/budgets.h"

namespace berth::cli {
namespace {

Result<Exit> create_account(const Arguments& arguments) {
  return send_change(
      arguments, api::kCreateAccount, {arguments.text("NAME")}, {},
      {.where_to_look = "berth admin account list", .done = "Keep the secret: it cannot be shown again."});
}

Layout account_layout() {
  return {.table = {{"name"}, {"account_id"}, {"forms"}, {"quotas"}, {"requests_per_second", "RATE LIMIT"}},
          .csv = {"account_id", "name", "forms", "quotas", "requests_per_second"}};
}

// A table or CSV has "instances 3/8", for each quota that has a limit or is in use.
json::Value account_row(const Received<api::Account>& account, Format format) {
  json::Value row = account.document;
  if (format == Format::json || format == Format::yaml) return row;
  if (format == Format::table) {
    row.at("name") = account.name + (account.suspended ? " (suspended)" : "") +
                     (account.idle_exempt ? " (idle-exempt)" : "");
  }
  row.at("quotas") = describe_quotas(account.quotas);
  return row;
}

Result<Exit> list_accounts(const Arguments& arguments) {
  const client::ApiClient server = BERTH_TRY(open_api(arguments));
  json::Array rows;
  for (const auto& account : BERTH_TRY(fetch_all(server, api::kListAccounts)))
    rows.push_back(account_row(account, output_format(arguments)));
  return show(arguments, rows, account_layout());
}

Result<api::QuotaLimits> read_quotas(const Arguments& arguments) {
  api::QuotaLimits quotas;
  for (const std::string& pair : arguments.list("--quota")) {
    const std::vector<std::string_view> parts = split(pair, '=');
    const std::optional<std::int64_t> limit = parse_integer(parts.back());
    if (parts.size() != 2 || (limit ? !std::in_range<int>(*limit) : parts.back() != "default")) {
      return fail("--quota needs NAME=N or NAME=default, not {}", quote(pair));
    }
    quotas[std::string(parts.front())] = limit ? std::optional(static_cast<int>(*limit)) : std::nullopt;
  }
  return quotas;
}

Result<std::vector<api::Form>> read_forms(const Arguments& arguments) {
  std::vector<api::Form> forms;
  if (arguments.text("--forms") == "none") return forms;
  for (const std::string& name : arguments.list("--forms")) {
    const std::optional<api::Form> form = json::parse_name<api::Form>(name);
    if (!form) {
      const auto known = json_names(api::Form{});
      return fail("--forms must be one of {}, not {}", join({known.begin(), known.end()}, ", "), quote(name));
    }
    forms.push_back(*form);
  }
  return forms;
}

Result<api::TermsChange> read_spending_limits(const Arguments& arguments) {
  api::TermsChange terms{.limits = BERTH_TRY(read_budget_limits(arguments))};
  if (arguments.has("--max-owed")) terms.max_owed.emplace(BERTH_TRY(money_or_none(arguments, "--max-owed")));
  if (arguments.has("--over-budget"))
    terms.over_budget.emplace(json::parse_name<api::OverBudget>(arguments.text("--over-budget")));
  return terms;
}

Result<Exit> set_limits(const Arguments& arguments) {
  api::Limits limits{.quotas = BERTH_TRY(read_quotas(arguments))};
  if (arguments.has("--forms")) limits.forms = BERTH_TRY(read_forms(arguments));
  if (arguments.has("--rate-limit")) {
    std::optional<int>& rate = limits.requests_per_second.emplace();
    if (arguments.text("--rate-limit") != "default") rate = BERTH_TRY(arguments.integer("--rate-limit"));
  }
  if (arguments.has("--idle-exempt")) limits.idle_exempt.emplace(arguments.text("--idle-exempt") == "yes");
  const api::TermsChange terms = BERTH_TRY(read_spending_limits(arguments));
  const bool sets_terms = terms.limits || terms.max_owed || terms.over_budget;
  const bool sets_quotas =
      !limits.quotas.empty() || limits.forms || limits.requests_per_second || limits.idle_exempt.has_value();
  if (!sets_terms && !sets_quotas) {
    return fail(
        "say what to change, with --quota, --forms or --rate-limit, or with --gpu-hours, --spend, "
        "--max-owed, --over-budget or --idle-exempt");
  }
  const client::ApiClient server = BERTH_TRY(open_api(arguments));
  const client::ApiRequest::Ids name{arguments.text("ACCOUNT")};
  if (!sets_quotas) return show_terms(arguments, BERTH_TRY(fetch(server, api::kSetTerms, terms, name)));
  // Quotas go first, since only the server can tell whether their names are right.
  const auto account = BERTH_TRY(fetch(server, api::kSetAccountLimits, limits, name));
  const json::Value row = account_row(account, output_format(arguments));
  if (!sets_terms) return show(arguments, row, account_layout());
  const auto changed = BERTH_TRY(fetch(server, api::kSetTerms, terms, name));
  if (output_format(arguments) != Format::table) return show(arguments, row, account_layout());
  json::Object more{{"forms", row.at("forms")},
                    {"quotas", row.at("quotas")},
                    {"rate_limit", row.at("requests_per_second")}};
  if (account.idle_exempt) more["idle_exempt"] = "yes";
  return show_terms(arguments, changed, more);
}

}  // namespace

Commands admin_accounts_commands() {
  return {
      {.name = "admin account", .summary = "Make accounts and set their limits"},
      {.name = "admin account create",
       .summary = "Make an account, and print its first key",
       .positionals = {{.name = "NAME", .help = "The account's name"}},
       .options = client_options(),
       .examples = {{"A tenant", "berth admin account create vision-lab -o json"}},
       .run = create_account},
      {.name = "admin account list",
       .summary = "List accounts, with their limits and what they hold",
       .options = client_options(),
       .run = list_accounts},
      {.name = "admin account limit",
       .summary = "Set an account's budgets and quotas, what it may buy and how often it may call",
       .description =
           "The account keeps what it already holds. A budget limits what it uses in a week or month, and a "
           "quota what it holds at one time. The quotas are instances, block-instances, "
           "spot-instances, subscription-nodes, pod-gpus, and gpus, which counts the GPUs of every form "
           "together. By default only block-instances has a limit, which is the fleet's account_block_limit.",
       .positionals = {{.name = "ACCOUNT", .help = "A name or an id"}},
       .options =
           budget_options() +
           Options{
               {.name = "--max-owed",
                .value = "USD",
                .help = "The most that it may owe, counting what it has booked; or none"},
               {.name = "--over-budget",
                .value = "RULE",
                .help = "What happens to use with no end date when it reaches a budget",
                .choices = "allow|end|default"},
               {.name = "--quota",
                .value = "NAME=N",
                .help = "Set a quota; NAME=default removes it",
                .repeat = Repeat::list},
               {.name = "--forms",
                .value = "FORMS",
                .help =
                    "What it may buy, of on-demand, reservations, blocks, pods and subscriptions; or none",
                .repeat = Repeat::list},
               {.name = "--rate-limit",
                .value = "N",
                .help = "Requests a second; 0 for no limit, or default"},
               {.name = "--idle-exempt",
                .value = "ANSWER",
                .help = "Whether it keeps what is measured as idle",
                .choices = "yes|no"}} +
           client_options(),
       .examples = {{"A budget", "berth admin account limit vision-lab --gpu-hours 5000 --per month"},
                    {"Blocks only, 32 nodes at a time",
                     "berth admin account limit vision-lab --forms blocks --quota block-instances=32"}},
       .run = set_limits},
  };
}

}  // namespace berth::cli
