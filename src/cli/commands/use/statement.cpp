#include "api/session.h"
#include "api/statements.h"
#include "cli/output/terminal.h"
#include "cli/shared/api_calls.h"
#include "cli/shared/prices.h"

namespace berth::cli {
namespace {

Result<Exit> list_statements(const Arguments& arguments) {
  const api::StatementQuery query{text_if_given(arguments, "--month"), text_if_given(arguments, "--account"),
                                  arguments.flag("--all-accounts")};
  std::string when_empty = "No statement has been closed. `berth statement show MONTH` gives a draft.";
  if (!query.account && !query.all_accounts && output_format(arguments) == Format::table) {
    const auto caller = BERTH_TRY(fetch(BERTH_TRY(open_api(arguments)), api::kWhoami));
    if (caller.operator_ || caller.auditor)
      when_empty = "No statement has been closed for your own account. --all-accounts lists every account's.";
  }
  return show_list(
      arguments, api::kListStatements, query,
      {.table = {{"number"}, {"month"}, {"account_name", "ACCOUNT"}, {"gpu_hours", "GPU-HOURS"}, {"total"}},
       .csv = {"number", "month", "account_id", "account_name", "closed_at", "gpu_hours", "total"},
       .when_empty = when_empty,
       .amounts = {"total"},
       .hours = {"gpu_hours"}});
}

Exit print_statement(const Arguments& arguments, const api::Statement& statement) {
  const std::string title =
      statement.number ? fmt::format("Statement {}", *statement.number) : "Draft statement";
  print(fmt::format(
      "{}\nAccount  {} ({})\nMonth    {}, in UTC\nClosed   {}\n\n", bold(title),
      printable(statement.account_name), printable(statement.account_id), printable(statement.month),
      statement.closed_at ? format_time(*statement.closed_at) : "not yet, so it may still change"));
  json::Array rows = json::encode(statement.lines).as_array();
  if (!rows.empty()) {
    rows.push_back(json::Object{{"resource", "Total"},
                                {"gpu_hours", statement.gpu_hours},
                                {"amount", json::encode(statement.total)}});
  }
  return show_amounts(arguments, rows,
                      {.table = {{"resource", "FOR"},
                                 {"instance_type", "TYPE"},
                                 {"user"},
                                 {"description"},
                                 {"gpu_hours", "GPU-HOURS"},
                                 {"amount"}},
                       .when_empty = "Nothing has been charged or used.",
                       .amounts = {"amount"},
                       .hours = {"gpu_hours"}});
}

Result<Exit> show_statement(const Arguments& arguments) {
  const client::ApiClient server = BERTH_TRY(open_api(arguments));
  const api::StatementChoice whose{text_if_given(arguments, "--account")};
  const std::string wanted = arguments.text("STATEMENT");
  const Format format = output_format(arguments);
  if (format == Format::csv) {
    const auto request = client::ApiRequest::of(api::kGetStatementCsv, whose, {wanted});
    print(BERTH_TRY(server.get_text(request.path, request.query)));
    return Exit::done;
  }
  const auto statement = BERTH_TRY(fetch(server, api::kGetStatement, whose, {wanted}));
  return format == Format::table ? print_statement(arguments, statement)
                                 : show(arguments, statement.document);
}

}  // namespace

Commands statement_commands() {
  const Option month{.name = "--month", .value = "YYYY-MM", .help = "Only this month's"};
  return {
      {.name = "statement", .summary = "Read a Berth server's numbered monthly statements"},
      {.name = "statement list",
       .summary = "List closed statements, oldest first",
       .description = "An account gets one for each month, in UTC, in which it had any charge or use.",
       .options = Options{month, account_option(), all_accounts_option()} + client_options(),
       .examples = {{"Everyone's for January", "berth statement list --all-accounts --month 2027-01"}},
       .run = list_statements},
      {.name = "statement show",
       .summary = "Show one statement, or the draft of a month that is still open",
       .description = "A closed statement never changes. The table rounds to cents; other formats are exact.",
       .positionals = {{.name = "STATEMENT", .help = "A month such as 2027-01, or a statement's number"}},
       .options = Options{account_option()} + client_options(),
       .examples = {{"To print", "berth statement show 2027-01"},
                    {"For a spreadsheet", "berth statement show 42 -o csv"}},
       .run = show_statement},
  };
}

}  // namespace berth::cli
