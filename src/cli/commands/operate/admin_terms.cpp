// The terms on which an account buys: its prices, suspension, and credits, charges and payments.

#include "base/core/dollar_text.h"
#include "base/core/text.h"
#include "cli/output/terminal.h"
#include "cli/shared/budgets.h"

namespace berth::cli {
namespace {

template <typename Operation>
Result<Exit> change_terms(const Arguments& arguments, const Operation& operation,
                          const typename Operation::Request& fields) {
  const auto terms = fetch(BERTH_TRY(open_api(arguments)), operation, fields, {arguments.text("ACCOUNT")});
  if (!terms) return report_failure(terms.error(), "berth admin audit");
  return show_terms(arguments, *terms);
}

Result<Exit> show_account(const Arguments& arguments) {
  const client::ApiClient server = BERTH_TRY(open_api(arguments));
  const auto terms = BERTH_TRY(fetch(server, api::kGetTerms, {arguments.text("ACCOUNT")}));
  json::Object more;
  if (output_format(arguments) == Format::table) {
    const api::QuotaQuery query{.account = text_if_given(arguments, "ACCOUNT")};
    more["quotas"] = describe_quotas(BERTH_TRY(server.list(api::kListQuotas, query)));
  }
  return show_terms(arguments, terms, more);
}

Result<Exit> set_rates(const Arguments& arguments) {
  api::TermsChange change;
  if (arguments.has("--discount"))
    change.discount_percent.emplace(BERTH_TRY(arguments.integer("--discount", 0, 100)));
  for (const std::string& pair : arguments.list("--price")) {
    const std::vector<std::string_view> parts = split(pair, '=');
    if (parts.size() != 2) return fail("--price needs TYPE=USD or TYPE=default, not {}", quote(pair));
    api::OwnPrice& own = change.prices.emplace_back(api::OwnPrice{std::string(parts[0])});
    if (parts[1] != "default") own.price = BERTH_TRY(parse_money(parts[1]));
  }
  if (!change.discount_percent && change.prices.empty())
    return fail("say what to change, with --discount or --price");
  return change_terms(arguments, api::kSetTerms, change);
}

Result<Exit> suspend_account(const Arguments& arguments) {
  return change_terms(arguments, api::kSuspendAccount, {arguments.text("--reason")});
}

Result<Exit> resume_account(const Arguments& arguments) {
  return change_terms(arguments, api::kResumeAccount, {});
}

template <api::AdjustmentKind kKind>
Result<Exit> adjust_account(const Arguments& arguments) {
  const bool undoes = arguments.declares("--undo") && arguments.flag("--undo");
  const api::Adjustment line{undoes ? api::AdjustmentKind::payment_reversal : kKind,
                             BERTH_TRY(arguments.money("USD")), arguments.text("--reason")};
  const auto terms =
      fetch(BERTH_TRY(open_api(arguments)), api::kAdjustAccount, line, {arguments.text("ACCOUNT")});
  if (!terms) return report_failure(terms.error(), "berth admin audit");
  const Exit status = show_terms(arguments, *terms);
  note(fmt::format("Entered a {} of {}.", json::name_of(line.kind), dollar_text(line.amount)));
  if (line.kind == api::AdjustmentKind::payment && terms->owed < MoneySum())
    warn(
        "the account has now paid more than it was charged. If this was entered twice, repeat it with "
        "--undo.");
  return status;
}

}  // namespace

Commands admin_terms_commands() {
  using enum api::AdjustmentKind;
  const Positional account{.name = "ACCOUNT", .help = "A name or an id"};
  const Positional amount{.name = "USD", .help = "The amount, such as 120.50"};
  const Option stated{
      .name = "--reason", .value = "TEXT", .help = "Why, for the statement", .required = true};
  const Options common = client_options() + Options{ignored_yes_option()};
  return {
      {.name = "admin account show",
       .summary = "Show an account's budgets, quotas, prices and what it owes",
       .positionals = {account},
       .options = client_options(),
       .run = show_account},
      {.name = "admin account rates",
       .summary = "Give an account its own prices",
       .description = "The rates of blocks, pods and subscriptions follow from these prices, as they do from "
                      "the fleet's. What the "
                      "account already holds keeps the price that it was sold at.",
       .positionals = {account},
       .options = Options{{.name = "--discount",
                           .value = "PERCENT",
                           .help = "Off the fleet's price of each type that has no --price"},
                          {.name = "--price",
                           .value = "TYPE=USD",
                           .help = "Per hour, for a whole node; TYPE=default removes it",
                           .repeat = Repeat::list}} +
                  common,
       .examples = {{"A fifth off", "berth admin account rates vision-lab --discount 20"}},
       .run = set_rates},
      {.name = "admin account suspend",
       .summary = "Stop an account's purchases and launches",
       .description = "Nothing is cancelled or terminated. The account can still read, and end what it has.",
       .positionals = {account},
       .options =
           Options{{.name = "--reason", .value = "TEXT", .help = "Why; the account's users see it"}} + common,
       .run = suspend_account},
      {.name = "admin account resume",
       .summary = "Let a suspended account buy and launch again",
       .positionals = {account},
       .options = common,
       .run = resume_account},
      {.name = "admin account credit",
       .summary = "Take an amount off an account's bill",
       .positionals = {account, amount},
       .options = Options{stated} + common,
       .examples = {{"Goodwill",
                     "berth admin account credit vision-lab 250 --reason \"Slow storage on 12 January\""}},
       .run = adjust_account<credit>},
      {.name = "admin account charge",
       .summary = "Add an amount to an account's bill",
       .positionals = {account, amount},
       .options = Options{stated} + common,
       .run = adjust_account<charge>},
      {.name = "admin account paid",
       .summary = "Note that an account has paid, so that it owes less",
       .description = "Berth takes no payments. This makes room under the account's --max-owed, and leaves "
                      "its bill as it is.",
       .positionals = {account, amount},
       .options = Options{{.name = "--reason", .value = "TEXT", .help = "A reference, for the audit trail"},
                          {.name = "--undo", .help = "Take back a payment that was noted in error"}} +
                  common,
       .run = adjust_account<payment>},
  };
}

}  // namespace berth::cli
