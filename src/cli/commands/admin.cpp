#include "cli/acting.h"
#include "cli/api_calls.h"
#include "cli/terminal.h"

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
    note(fmt::format("This ends {} now, and refunds {}.", plan["id"].text(), in_dollars(plan["refund"])));
    BERTH_TRY(confirm(arguments, "Cancel it?"));
  }
  return send_change(arguments, {.path = kPath, .body = body, .where_to_look = "berth admin audit"},
                     {.table = {{"id"}, {"refund"}}}, {"refund"});
}

Result<Exit> list_reservations(const Arguments& arguments) {
  Query query = query_of(arguments, {"--account", "--form"}, {"--history"});
  if (!arguments.has("--account")) query.emplace_back("all_accounts", "true");
  return show_list(arguments, "/v1/reservations", query, "reservations",
                   {.table = {{"id"},
                              {"account_id"},
                              {"form"},
                              {"state"},
                              {"instance_type", "TYPE"},
                              {"zone"},
                              {"count"},
                              {"used"},
                              {"short_by", "SHORT"},
                              {"at_risk"},
                              {"start"},
                              {"end"}}});
}

Result<Exit> list_audit(const Arguments& arguments) {
  return show_list(arguments, "/v1/admin/audit", query_of(arguments, {"--account"}), "records",
                   {.table = {{"time"}, {"account_id"}, {"key_id"}, {"action"}, {"resources"}, {"detail"}},
                    .csv = {"time", "account_id", "key_id", "action", "resources", "detail", "request_id"}});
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
