#include "cli/api_calls.h"
#include "cli/output/terminal.h"

namespace berth::cli {
namespace {

Result<Exit> show_bill(const Arguments& arguments) {
  const client::ApiClient api = BERTH_TRY(open_api(arguments));
  const Query query = query_of(arguments, {"--month", "--by", "--account"}, {"--all-accounts"});
  const Format format = output_format(arguments);
  if (format == Format::csv && !arguments.has("--by")) {
    print(BERTH_TRY(api.get_text("/v1/bill/focus", query)));
    return Exit::done;
  }
  const Json bill = BERTH_TRY(api.get("/v1/bill", query));
  if (format == Format::json || format == Format::yaml) return show(arguments, bill);

  std::string heading = bill["by"].text();
  for (char& letter : heading)
    letter = letter >= 'a' && letter <= 'z' ? static_cast<char>(letter - 'a' + 'A') : letter;
  Layout layout{.table = {{"key", printable(heading)},
                          {"fees"},
                          {"usage"},
                          {"idle"},
                          {"credits"},
                          {"total"},
                          {"prepaid_idle"}},
                .when_empty = "Nothing has been charged."};
  if (arguments.has("--all-accounts") && bill["by"].text() == "reservation")
    layout.table.push_back({"accounts"});
  Json::Array rows = bill["rows"].items();
  if (format == Format::table && !rows.empty()) {
    for (Json& row : rows) {
      if (row["key"].is_null()) row.set("key", "(none)");
    }
    rows.push_back(Json(bill["total"]).set("key", "Total"));
    note(fmt::format("As of {}. Prepaid idle is the part of the fees that went unused.",
                     bill["as_of"].text()));
  }
  return show(arguments, rows, layout, {"fees", "usage", "idle", "credits", "total", "prepaid_idle"});
}

}  // namespace

Commands bill_commands() {
  return {{
      .name = "bill",
      .summary = "Show what a Berth server has charged, with idle cost apart",
      .description = "Fees are for blocks, extensions and instalments. Usage and idle time are billed by the "
                     "second, up to now. Without --by, -o csv gives every charge in FinOps FOCUS columns.",
      .section = Section::use,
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
