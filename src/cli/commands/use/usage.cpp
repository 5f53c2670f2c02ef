#include "api/billing.h"
#include "cli/output/terminal.h"
#include "cli/shared/api_calls.h"

namespace berth::cli {
namespace {

Layout usage_layout(const api::GpuHours& report) {
  Layout layout{.table = {{"name", heading_for(report.by)},
                          {"booked_gpu_hours", "BOOKED"},
                          {"used_gpu_hours", "USED"},
                          {"idle_gpu_hours", "IDLE"},
                          {"upcoming_gpu_hours", "UPCOMING"}},
                .csv = {"name", "account", "booked_gpu_hours", "used_gpu_hours", "idle_gpu_hours",
                        "upcoming_gpu_hours", "undelivered_gpu_hours", "lent_gpu_hours"},
                .when_empty = fmt::format(
                    "Nothing was booked or used in {}, unless as a guest in another account's block. "
                    "That counts as its holder's use, and `berth bill` shows what was paid for it.",
                    report.month)};
  layout.hours.assign(layout.csv.begin() + 2, layout.csv.end());
  if (report.total.undelivered_gpu_hours > 0)
    layout.table.push_back({"undelivered_gpu_hours", "NOT DELIVERED"});
  if (report.total.lent_gpu_hours > 0) layout.table.push_back({"lent_gpu_hours", "LENT"});
  if (!report.rows.empty() && report.rows.front().account != report.rows.back().account)
    layout.table.insert(layout.table.begin() + 1, {"account"});
  return layout;
}

Result<Exit> show_gpu_hours(const Arguments& arguments) {
  const api::GpuHoursQuery query{text_if_given(arguments, "--month"), arguments.text("--by"),
                                 text_if_given(arguments, "--account")};
  const auto report = BERTH_TRY(fetch(BERTH_TRY(open_api(arguments)), api::kGetGpuHours, query));
  json::Array rows = report.document.at("rows").as_array();
  if (output_format(arguments) == Format::table && !rows.empty()) {
    for (json::Value& row : rows) {
      if (row.at("name").is_null()) row.at("name") = "(none)";
    }
    rows.emplace_back(report.document.at("total")).at("name") = "Total";
    note(fmt::format("GPU-hours in {} ({}), as of {}. Booked is the sum of used, idle and upcoming.",
                     report.month, report.time_zone, format_time(report.as_of)));
    if (report.total.lent_gpu_hours > 0) note("Lent is the part of idle in which interruptible work ran.");
  }
  if (report.uncounted_hours > 0) {
    warn(fmt::format(
        "{:.2f} hours of nodes or pods are not counted: they have no whole GPU, or an older version "
        "stored them without their number of GPUs",
        report.uncounted_hours));
  }
  return show(arguments, rows, usage_layout(report));
}

}  // namespace

Commands usage_commands() {
  return {{
      .name = "usage",
      .summary = "Show a month's booked, used and idle GPU-hours on a Berth server",
      .description = "Booked is what was used, what was reserved and left idle, and what is reserved for the "
                     "rest of the month. The operator and auditors see every account.",
      .options =
          Options{{.name = "--month",
                   .value = "YYYY-MM",
                   .help = "In the fleet's time zone; by default this one"},
                  {.name = "--by",
                   .value = "WHAT",
                   .help = "Sum by account, user, type or tag:KEY",
                   .fallback = "account"},
                  {.name = "--account", .value = "ACCOUNT", .help = "Only this account, by name or id"}} +
          client_options(),
      .examples = {{"Who has used what this month", "berth usage --by user"},
                   {"January by project, for a spreadsheet",
                    "berth usage --month 2027-01 --by tag:project -o csv"}},
      .run = show_gpu_hours,
  }};
}

}  // namespace berth::cli
