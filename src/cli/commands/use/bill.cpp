#include "api/billing.h"
#include "cli/output/terminal.h"
#include "cli/shared/api_calls.h"

namespace berth::cli {
namespace {

Result<Exit> show_bill(const Arguments& arguments) {
  const client::ApiClient server = BERTH_TRY(open_api(arguments));
  const api::BillQuery query{text_if_given(arguments, "--month"), text_if_given(arguments, "--by"),
                             text_if_given(arguments, "--account"), arguments.flag("--all-accounts")};
  const Format format = output_format(arguments);
  if (format == Format::csv && !query.by) {
    const auto request =
        client::ApiRequest::of(api::kGetFocusBill, {query.month, query.account, query.all_accounts});
    print(BERTH_TRY(server.get_text(request.path, request.query)));
    return Exit::done;
  }
  auto bill = BERTH_TRY(fetch(server, api::kGetBill, query));
  if (format == Format::json || format == Format::yaml) return show(arguments, bill.document);

  std::string heading = bill.by;
  for (char& letter : heading)
    letter = letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
  Layout layout{.table = {{"key", printable(heading)}},
                .when_empty = "Nothing has been charged.",
                .amounts = {"fees", "usage", "idle", "credits", "total", "prepaid_idle"}};
  for (const std::string& key : layout.amounts) layout.table.push_back({key});
  if (arguments.has("--all-accounts") && bill.by == "reservation") layout.table.push_back({"accounts"});
  json::Array rows;
  for (api::BillRow& row : bill.rows) {
    if (format == Format::table && !row.key) row.key = "(none)";
    rows.push_back(json::encode(row));
  }
  if (format == Format::table && !rows.empty()) {
    bill.total.key = "Total";
    rows.push_back(json::encode(bill.total));
    note(fmt::format("As of {}. Prepaid idle is the part of the fees that went unused.",
                     format_time(bill.as_of)));
  }
  return show(arguments, rows, layout);
}

}  // namespace

Commands bill_commands() {
  return {{
      .name = "bill",
      .summary = "Show what a Berth server has charged, with idle cost apart",
      .description = "Fees are for blocks, extensions and instalments. Usage and idle time are billed by the "
                     "second, up to now. Without --by, -o csv gives every charge in FinOps FOCUS columns.",
      .options =
          Options{{.name = "--month", .value = "YYYY-MM", .help = "One month, in UTC; by default all time"},
                  {.name = "--by",
                   .value = "WHAT",
                   .help = "Sum by reservation (the default), account, month, kind or tag:KEY"},
                  account_option(),
                  all_accounts_option()} +
          client_options(),
      .examples = {{"January, by team", "berth bill --month 2027-01 --by tag:team"},
                   {"For a FinOps tool", "berth bill --month 2027-01 -o csv"}},
      .run = show_bill,
  }};
}

}  // namespace berth::cli
