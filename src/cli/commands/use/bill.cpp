#include <algorithm>
#include <array>

#include "api/billing.h"
#include "cli/output/terminal.h"
#include "cli/shared/api_calls.h"
#include "cli/shared/prices.h"

namespace berth::cli {
namespace {

// As a removed guest's last two minutes in a block are: metered outside any reservation, and free.
bool is_nameless_and_free(const api::BillRow& row) {
  return !row.key &&
         std::ranges::all_of(std::array{row.fees, row.usage, row.idle, row.credits, row.prepaid_idle},
                             [](const MoneySum& it) { return it == MoneySum(); });
}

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

  Layout layout{.table = {{"key", heading_for(bill.by)}},
                .when_empty = "Nothing has been charged.",
                .amounts = {"fees", "usage", "idle", "credits", "total", "prepaid_idle"},
                .hours = {"used_gpu_hours", "idle_gpu_hours"}};
  for (const std::string& key : layout.amounts) layout.table.push_back({key});
  // Where all is free the table is of hours, and such a row has some.
  if (format == Format::table && !is_all_free(arguments)) std::erase_if(bill.rows, is_nameless_and_free);
  json::Array rows;
  for (api::BillRow& row : bill.rows) {
    if (format == Format::table && !row.key) row.key = "(none)";
    rows.push_back(json::encode(row));
  }
  if (format == Format::table && !rows.empty()) {
    bill.total.key = "Total";
    rows.push_back(json::encode(bill.total));
    if (hide_free_amounts(arguments, rows, layout)) {
      layout.table.insert(layout.table.end(), {{"used_gpu_hours", "USED"}, {"idle_gpu_hours", "IDLE"}});
      note(fmt::format("GPU-hours, as of {}. Nothing is charged for them.", format_time(bill.as_of)));
    } else {
      note(fmt::format("As of {}. Prepaid idle is the part of the fees that went unused.",
                       format_time(bill.as_of)));
    }
  }
  if (arguments.has("--all-accounts") && (bill.by == "reservation" || bill.by == "user"))
    layout.table.push_back({"accounts"});
  return show(arguments, rows, layout);
}

}  // namespace

Commands bill_commands() {
  return {{
      .name = "bill",
      .summary = "Show what a Berth server has charged, with idle cost apart",
      .description = "Fees are for blocks, extensions, instalments and the operator's charges. Usage and "
                     "idle time are billed by the "
                     "second, up to now. Without --by, -o csv gives every charge in FinOps FOCUS columns.",
      .options =
          Options{{.name = "--month", .value = "YYYY-MM", .help = "One month, in UTC; by default all time"},
                  {.name = "--by",
                   .value = "WHAT",
                   .help = "Sum by reservation (the default), account, user, month, kind or tag:KEY"},
                  account_option(),
                  all_accounts_option()} +
          client_options(),
      .examples = {{"January, by team", "berth bill --month 2027-01 --by tag:team"},
                   {"For a FinOps tool", "berth bill --month 2027-01 -o csv"}},
      .run = show_bill,
  }};
}

}  // namespace berth::cli
