#include <string>

#include "api/billing.h"
#include "api/session.h"
#include "cli/output/terminal.h"
#include "cli/shared/api_calls.h"

namespace berth::cli {
namespace {

Layout fleet_hours_layout(const api::FleetHours& total) {
  Layout layout{.table = {{"day", "DAY (UTC)"},
                          {"worked"},
                          {"idle"},
                          {"lent"},
                          {"unsold"},
                          {"down"},
                          {"fleet"},
                          {"turned_away", "TURNED AWAY"}},
                .csv = {"day", "worked", "idle", "lent", "unsold", "down", "fleet", "turned_away", "measured",
                        "measured_idle", "busy_percent", "leased"},
                .when_empty = "The fleet has had no hours in that month."};
  layout.hours.assign(layout.csv.begin() + 1, layout.csv.end());
  if (total.leased > 0) layout.table.insert(layout.table.begin() + 4, {"leased"});
  if (total.busy_percent) layout.table.push_back({"busy_percent", "BUSY %"});
  return layout;
}

json::Value fleet_hours_row(const std::string& day, const api::FleetHours& hours) {
  json::Object row{{"day", day}};
  const json::Value figures = json::encode(hours);
  for (const auto& [name, value] : figures.as_object()) row[name] = value;
  return row;
}

void explain_fleet_hours(const api::Usage& report) {
  const api::FleetHours& total = report.gpu_hours;
  note(fmt::format("GPU-hours up to {}. Worked, idle, lent, {}unsold and down sum to the fleet.",
                   format_time(report.as_of), total.leased > 0 ? "leased, " : ""));
  if (total.leased > 0) note("Leased hours were held for a Slurm queue, whether or not it ran jobs in them.");
  if (!total.busy_percent) return note("Use was not measured, so whatever ran counts as worked.");
  note(fmt::format("{:.2f} GPU-hours were measured. {:.2f} of them did no work, and count as idle.",
                   total.measured, total.measured_idle));
}

Result<Exit> show_fleet_hours(const Arguments& arguments) {
  const client::ApiClient server = BERTH_TRY(open_api(arguments));
  api::UsageQuery query{.month = text_if_given(arguments, "--month"),
                        .instance_type = arguments.text("--instance-type"),
                        .zone = arguments.text("--zone")};
  if (!query.month) query.month = format_time(BERTH_TRY(server.call(api::kWhoami)).time).substr(0, 7);
  const auto reply = fetch(server, api::kGetUsage, query);
  if (reply ? !reply->document.as_object().contains("as_of") : reply.error().code == "UnknownParameter")
    return fail("this server is too old to say where its GPU-hours went");
  const auto report = BERTH_TRY(reply);
  json::Array rows;
  for (std::size_t index = 0; index < report.days.size(); ++index) {
    const api::FleetHours& hours = report.daily_gpu_hours.at(index);
    if (hours.fleet > 0 || hours.turned_away > 0)
      rows.push_back(fleet_hours_row(format_time(report.days[index].day).substr(0, 10), hours));
  }
  if (output_format(arguments) == Format::table && !rows.empty()) {
    rows.push_back(fleet_hours_row("Total", report.gpu_hours));
    explain_fleet_hours(report);
  }
  if (report.down_known_from) {
    warn(fmt::format("down time has been kept only since {}; before that it counts as unsold",
                     format_time(*report.down_known_from)));
  }
  return show(arguments, rows, fleet_hours_layout(report.gpu_hours));
}

}  // namespace

Commands admin_usage_commands() {
  return {{
      .name = "admin usage",
      .summary = "Show where the fleet's GPU-hours went, day by day",
      .description = "Worked, booked but idle, lent, leased to Slurm's queue, unsold and down sum to the "
                     "fleet's hours so far. Turned away is what expired on the wait list for want of room, "
                     "and is no part of that sum.",
      .options = Options{{.name = "--month", .value = "YYYY-MM", .help = "In UTC; by default this one"},
                         {.name = "--instance-type", .value = "TYPE", .help = "Only nodes of this type"},
                         {.name = "--zone", .value = "ZONE", .help = "Only nodes in this zone"}} +
                 client_options(),
      .examples = {{"This month so far", "berth admin usage"},
                   {"One type in January, for a spreadsheet",
                    "berth admin usage --month 2027-01 --instance-type p5.48xlarge -o csv"}},
      .run = show_fleet_hours,
  }};
}

}  // namespace berth::cli
