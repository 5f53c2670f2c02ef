#include <algorithm>

#include "base/core/text.h"
#include "cli/api_calls.h"
#include "cli/output/terminal.h"
#include "cli/shared/acting.h"

namespace berth::cli {
namespace {

// It confirms the time that was shown, so a clock that leaps again meanwhile is not confirmed unseen.
Result<Exit> confirm_clock(const Arguments& arguments, const Json& caller) {
  const Json& clock = caller["clock"];
  if (clock["status"].text() != "held") return fail("the clock is not held, so there is nothing to confirm");
  note(fmt::format(
      "This takes the ledger from {} to {}. Whatever falls due on the way happens and is billed, for good.",
      caller["time"].text(), clock["machine_time"].text()));
  BERTH_TRY(confirm(arguments, "Is that the right time?"));
  return send_change(arguments, {.path = "/v1/admin/clock",
                                 .body = Json::object({{"confirm", clock["machine_time"]}}),
                                 .where_to_look = "berth admin clock"});
}

// The name, or the id where the server gives none.
std::string name_in(const Json& record, std::string_view name, std::string_view id) {
  return record[name].text().empty() ? record[id].text() : record[name].text();
}

Result<Exit> move_clock(const Arguments& arguments) {
  const Json body = BERTH_TRY(body_of(arguments, {"--set", "--advance"}));
  if (body.members().size() + (arguments.flag("--confirm") ? 1 : 0) > 1) {
    return fail("give either --set or --advance, or else --confirm");
  }
  if (!body.members().empty()) {
    return send_change(arguments,
                       {.path = "/v1/admin/clock", .body = body, .where_to_look = "berth admin clock"});
  }
  const client::ApiClient api = BERTH_TRY(open_api(arguments));
  const Json caller = BERTH_TRY(api.get("/v1/whoami"));
  if (arguments.flag("--confirm")) return confirm_clock(arguments, caller);
  Json shown = Json::object({{"time", caller["time"]}});
  if (const Json& clock = caller["clock"]; !clock.is_null() && clock["status"].text() != "ok") {
    shown.set("status", clock["status"]).set("machine_time", clock["machine_time"]);
  }
  return show(arguments, shown);
}

Result<Exit> cancel_with_refund(const Arguments& arguments) {
  constexpr const char* kPath = "/v1/admin/revocations";
  Json body = BERTH_TRY(body_of(arguments, {"--reason"}, {}, {"--dry-run"}));
  body.set("id", arguments.text("ID"));
  if (!arguments.flag("--dry-run")) {
    const client::ApiClient api = BERTH_TRY(open_api(arguments));
    const Json plan = BERTH_TRY(api.post(kPath, Json(body).set("dry_run", true)));
    const std::string& id = plan["id"].text();
    const Json thing = BERTH_TRY(
        api.get((id.starts_with("i-") ? "/v1/instances/" : "/v1/reservations/") + client::path_segment(id)));
    note(fmt::format("This ends {}'s {} now, and refunds {}.", name_in(thing, "account_name", "account_id"),
                     id, in_dollars(plan["refund"])));
    BERTH_TRY(confirm(arguments, "Cancel it?"));
  }
  return send_change(arguments, {.path = kPath, .body = body, .where_to_look = "berth admin audit"},
                     {.table = {{"id"}, {"refund"}}}, {"refund"});
}

// As ls(1) has it: this year's times lose their year, and other years' their hour.
std::string short_time(const Json& time, std::string_view this_year) {
  const std::string& text = time.text();
  if (text.size() < 16) return text;
  return text.starts_with(this_year) ? text.substr(5, 5) + " " + text.substr(11, 5) : text.substr(0, 10);
}

std::string trouble_of(const Json& reservation) {
  std::vector<std::string> parts;
  if (const std::int64_t count = reservation["short_by"].integer())
    parts.push_back(fmt::format("{} short", count));
  if (const std::int64_t count = reservation["at_risk"].integer())
    parts.push_back(fmt::format("{} at risk", count));
  if (!reservation["set_aside"].is_null()) parts.emplace_back("set aside");
  return join(parts, ", ");
}

Json reservation_row(const Json& reservation, std::string_view this_year) {
  const std::string& form = reservation["form"].text();
  const bool pods = form == "pods";
  const std::string trouble = trouble_of(reservation);
  return Json::object(
      {{"id", reservation["id"]},
       {"account", name_in(reservation, "account_name", "account_id")},
       {"form", pods ? form : form.substr(0, form.size() - 1)},
       {"state",
        trouble.empty() ? reservation["state"].text() : reservation["state"].text() + ", " + trouble},
       {"type", pods ? describe_pod_shape(reservation) : reservation["instance_type"].text()},
       {"where", pods ? reservation["pods"]["cluster"] : reservation["zone"]},
       {"used", fmt::format("{}/{}", reservation["used"].integer(), reservation["count"].integer())},
       {"start", short_time(reservation["start"], this_year)},
       {"end", short_time(reservation["end"], this_year)}});
}

Result<Exit> list_reservations(const Arguments& arguments) {
  Query query = query_of(arguments, {"--account", "--form"}, {"--history"});
  if (!arguments.has("--account")) query.emplace_back("all_accounts", "true");
  if (output_format(arguments) != Format::table) {
    return show_list(arguments, "/v1/reservations", query, "reservations",
                     {.csv = {"id", "account_id", "form", "state", "instance_type", "zone", "count", "used",
                              "short_by", "at_risk", "start", "end", "account_name"}});
  }
  const client::ApiClient api = BERTH_TRY(open_api(arguments));
  const std::string this_year = BERTH_TRY(api.get("/v1/whoami"))["time"].text().substr(0, 4);
  Json::Array rows;
  for (const Json& reservation : BERTH_TRY(fetch_all(api, "/v1/reservations", query, "reservations")))
    rows.push_back(reservation_row(reservation, this_year));
  return show(arguments, rows,
              {.table = {{"id"},
                         {"account"},
                         {"form"},
                         {"state"},
                         {"type"},
                         {"where"},
                         {"used"},
                         {"start", "START (UTC)"},
                         {"end"}},
               .when_empty = "No reservations."});
}

// The server notes ten resources at most, so how many others there were is not known.
Json audit_row(const Json& record) {
  constexpr std::size_t kMostNamed = 2;
  const Json::Array& resources = record["resources"].items();
  std::vector<std::string> named;
  for (const Json& resource : resources) {
    if (named.size() < kMostNamed) named.push_back(resource.text());
  }
  std::string what = join(named, ", ");
  if (resources.size() > named.size()) what += " and others";
  const std::string account = name_in(record, "account_name", "account_id");
  const std::string& owner = record["owner_name"].text();
  if (!owner.empty() && owner != account) what += fmt::format(" ({})", owner);
  if (!record["detail"].text().empty()) what += (what.empty() ? "" : ": ") + record["detail"].text();
  return Json::object({{"time", record["time"]},
                       {"account", account},
                       {"key", name_in(record, "key_name", "key_id")},
                       {"action", record["action"]},
                       {"what", what}});
}

Result<Exit> list_audit(const Arguments& arguments) {
  const client::ApiClient api = BERTH_TRY(open_api(arguments));
  Json::Array records =
      BERTH_TRY(fetch_all(api, "/v1/admin/audit", query_of(arguments, {"--account"}), "records"));
  if (output_format(arguments) == Format::table) std::ranges::transform(records, records.begin(), audit_row);
  return show(arguments, records,
              {.table = {{"time"}, {"account"}, {"key"}, {"action"}, {"what"}},
               .csv = {"time", "account_id", "key_id", "action", "resources", "detail", "request_id",
                       "account_name", "key_name"},
               .folds = true});
}

Result<Exit> back_up(const Arguments& arguments) {
  return send_change(arguments,
                     {.path = "/v1/admin/backups",
                      .where_to_look = "berth admin audit",
                      .done = "The folder is on the server and holds its secrets. Copy it somewhere safe; to "
                              "restore, give it to `berth serve --data`."});
}

Options patient(std::string_view timeout) {
  return client_options() + Options{{.name = "--timeout",
                                     .value = "DURATION",
                                     .help = "How long to wait for an answer",
                                     .fallback = timeout}};
}

}  // namespace

Commands admin_commands() {
  return {
      {.name = "admin",
       .summary = "Run a Berth server, with the operator's key",
       .section = Section::provide},
      {.name = "admin clock",
       .summary = "Show the server's time, confirm a leap in it, or move a sandbox's",
       .description = "It returns once everything that falls due has happened. The clock never moves back. "
                      "If the machine's clock leaps ahead, the ledger does not follow until you confirm it.",
       .section = Section::provide,
       .options =
           Options{{.name = "--set", .value = "TIME", .help = "Move it to this time"},
                   {.name = "--advance", .value = "DURATION", .help = "Move it on by this much"},
                   {.name = "--confirm", .help = "Let the ledger follow a machine's clock that is held"},
                   yes_option()} +
           patient("5m"),
       .examples = {{"Two hours later", "berth admin clock --advance 2h"},
                    {"After a long shutdown", "berth admin clock --confirm"}},
       .run = move_clock},
      {.name = "admin reservations",
       .summary = "List every account's reservations, and those that fall short",
       .section = Section::provide,
       .options = Options{account_option(),
                          {.name = "--form",
                           .value = "FORM",
                           .help = "Only these",
                           .choices = "reservations|blocks|pods|subscriptions"},
                          {.name = "--history", .help = "Include those that have ended"}} +
                  client_options(),
       .run = list_reservations},
      {.name = "admin cancel",
       .summary = "Cancel anyone's reservation or instance, with a refund",
       .description =
           "Whatever was paid for time that has not passed is refunded. Shows the amount and asks first.",
       .section = Section::provide,
       .positionals = {{.name = "ID", .help = "A reservation of any form, or an instance"}},
       .options = Options{{.name = "--reason", .value = "TEXT", .help = "Why, for the audit trail"},
                          yes_option(),
                          rehearsal_option()} +
                  client_options(),
       .examples = {{"A block bought by mistake",
                     "berth admin cancel cr-0123456789abcdef0 --reason 'ticket 4711'"}},
       .run = cancel_with_refund},
      {.name = "admin audit",
       .summary = "List who changed what, oldest first",
       .description = "A record names up to ten resources, of which the table shows two.",
       .section = Section::provide,
       .options = Options{{.name = "--account", .value = "ACCOUNT", .help = "Only what this account did"}} +
                  client_options(),
       .run = list_audit},
      {.name = "admin backup",
       .summary = "Copy the database and its key while the server runs",
       .description = "The copy is a new folder under backups/ in the server's data folder.",
       .section = Section::provide,
       .options = patient("1h"),
       .run = back_up},
  };
}

}  // namespace berth::cli
