#include "api/admin.h"
#include "api/instances.h"
#include "api/session.h"
#include "base/core/text.h"
#include "cli/output/terminal.h"
#include "cli/shared/account_names.h"
#include "cli/shared/api_calls.h"
#include "cli/shared/prices.h"
#include "cli/shared/wait_list.h"

namespace berth::cli {
namespace {

// It confirms the time that was shown, so a clock that leaps again meanwhile is not confirmed unseen.
Result<Exit> confirm_clock(const Arguments& arguments, Time now, const api::MachineClock& clock) {
  if (clock.status != api::ClockStatus::held)
    return fail("the clock is not held, so there is nothing to confirm");
  note(fmt::format(
      "This takes the ledger from {} to {}. Whatever falls due on the way happens and is billed, for good.",
      format_time(now), format_time(clock.machine_time)));
  BERTH_TRY(confirm(arguments, "Is that the right time?"));
  return send_change(arguments, api::kMoveClock, {.confirm = clock.machine_time}, {}, {"berth admin clock"});
}

Result<Exit> move_clock(const Arguments& arguments) {
  const bool moves = arguments.has("--set") || arguments.has("--advance");
  if ((arguments.has("--set") && arguments.has("--advance")) || (moves && arguments.flag("--confirm")))
    return fail("give either --set or --advance, or else --confirm");
  api::ClockMove move{.set = BERTH_TRY(time_if_given(arguments, "--set"))};
  if (arguments.has("--advance")) move.advance = BERTH_TRY(arguments.duration("--advance"));
  if (moves) return send_change(arguments, api::kMoveClock, move, {}, {"berth admin clock"});
  const client::ApiClient server = BERTH_TRY(open_api(arguments));
  const api::Whoami caller = BERTH_TRY(server.call(api::kWhoami));
  const api::MachineClock& clock = caller.clock;
  if (arguments.flag("--confirm")) return confirm_clock(arguments, caller.time, clock);
  json::Object shown{{"time", format_time(caller.time)}};
  if (clock.status != api::ClockStatus::ok) {
    shown["status"] = api::name_of(clock.status);
    shown["machine_time"] = format_time(clock.machine_time);
  }
  return show(arguments, shown);
}

// The name, or the id where the server gives none.
std::string name_or_id(const std::optional<std::string>& name, const std::string& id) {
  return name && !name->empty() ? *name : id;
}

template <typename Record>
std::string account_of(const Record& record) {
  return name_or_id(record.account_name, record.account_id);
}

Result<> describe_revocation(const client::ApiClient& server, const api::NewRevocation& request) {
  const api::Revocation plan = BERTH_TRY(server.call(api::kRevoke, {request.id, request.reason, true}));
  std::string owner;
  if (plan.id.starts_with("i-")) {
    // The server shows no instance that only holds a node, as for a cluster.
    const auto machine = server.call(api::kGetInstance, {}, {plan.id});
    if (machine || machine.error().kind != client::Failure::Kind::refused)
      owner = account_of(BERTH_TRY(machine));
  } else {
    owner = account_of(BERTH_TRY(server.call(api::kGetReservation, {}, {plan.id})));
  }
  const std::string what =
      owner.empty() ? plan.id + " and all work on its node" : fmt::format("{}'s {}", owner, plan.id);
  note(fmt::format("This ends {} now, and refunds {}.", what, describe_price(plan.refund)));
  return {};
}

Result<Exit> cancel_with_refund(const Arguments& arguments) {
  api::NewRevocation request{arguments.text("ID"), arguments.text("--reason"), arguments.flag("--dry-run")};
  if (!request.dry_run) {
    const client::ApiClient server = BERTH_TRY(open_api(arguments));
    std::optional<api::WaitingRequest> waiting;
    if (request.id.starts_with("cr-")) waiting = BERTH_TRY(find_request(server, request.id));
    if (waiting && waiting->state == api::WaitState::waiting) {
      request.only_if_waiting.emplace(true);
      note(
          fmt::format("This takes {}'s request {} off the wait list. If it is filled first, its block stays.",
                      account_of(*waiting), request.id));
    } else {
      BERTH_TRY(describe_revocation(server, request));
    }
    BERTH_TRY(confirm(arguments, "Cancel it?"));
  }
  return send_change(arguments, api::kRevoke, request, {},
                     {.where_to_look = "berth admin audit",
                      .layout = {.table = {{"id"}, {"refund"}}, .amounts = {"refund"}}});
}

// As ls(1) has it: this year's times lose their year, and other years' their hour.
std::string short_time(std::optional<Time> time, std::string_view this_year) {
  if (!time) return "";
  const std::string text = format_time(*time);
  return text.starts_with(this_year) ? text.substr(5, 5) + " " + text.substr(11, 5) : text.substr(0, 10);
}

std::string state_and_trouble(const api::Reservation& reservation) {
  std::string text = api::name_of(reservation.state);
  if (reservation.short_by != 0) text += fmt::format(", {} short", reservation.short_by);
  if (reservation.at_risk != 0) text += fmt::format(", {} at risk", reservation.at_risk);
  return reservation.set_aside ? text + ", set aside" : text;
}

json::Object reservation_row(const api::Reservation& reservation, std::string_view this_year) {
  const std::string& form = api::name_of(reservation.form);
  const std::optional<api::PodTerms>& pods = reservation.pods;
  return {{"id", reservation.id},
          {"account", account_of(reservation)},
          {"form", pods ? form : form.substr(0, form.size() - 1)},
          {"state", state_and_trouble(reservation)},
          {"type", pods ? describe_pod_shape(pods->shape) : reservation.instance_type},
          {"where", pods ? pods->cluster : reservation.zone},
          {"used", fmt::format("{}/{}", reservation.used, reservation.count)},
          {"start", short_time(reservation.start, this_year)},
          {"end", short_time(reservation.end, this_year)}};
}

Result<Exit> list_reservations(const Arguments& arguments) {
  api::ReservationQuery query{.history = arguments.flag("--history"),
                              .account = text_if_given(arguments, "--account"),
                              .all_accounts = !arguments.has("--account")};
  if (const auto form = json::parse_name<api::Form>(arguments.text("--form"))) query.form.emplace(*form);
  if (output_format(arguments) != Format::table) {
    return show_list(arguments, api::kListReservations, query,
                     {.csv = {"id", "account_id", "form", "state", "instance_type", "zone", "count", "used",
                              "short_by", "at_risk", "start", "end", "account_name"}});
  }
  const client::ApiClient server = BERTH_TRY(open_api(arguments));
  const std::string this_year = format_time(BERTH_TRY(server.call(api::kWhoami)).time).substr(0, 4);
  json::Array rows;
  for (const api::Reservation& reservation : BERTH_TRY(server.list(api::kListReservations, query)))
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

// The server abridges a long list of resources, so how many others there were is not counted.
json::Value audit_row(const api::AuditRecord& record, const AccountNames& names) {
  constexpr std::size_t kMostNamed = 2;
  std::vector<std::string> named = record.resources;
  if (named.size() > kMostNamed) named.resize(kMostNamed);
  const std::string account = account_of(record);
  const std::string owner = name_or_id(record.owner_name, account);
  bool owner_is_clear = owner == account;
  for (std::string& resource : named) {
    owner_is_clear = owner_is_clear || (names.contains(resource) && names.at(resource) == owner);
    resource = describe_account(names, resource);
  }
  std::string what = join(named, ", ");
  if (record.resources.size() > named.size()) what += " and others";
  if (!owner_is_clear) what = what.empty() ? owner : fmt::format("{}'s {}", owner, what);
  std::vector<std::string> detail;
  for (const std::string_view word : split(record.detail, ' '))
    detail.push_back(describe_account(names, std::string(word)));
  if (!record.detail.empty()) what += (what.empty() ? "" : ": ") + join(detail, " ");
  return json::Object{{"time", format_time(record.time)}, {"account", account},
                      {"user", record.user.value_or("")}, {"key", name_or_id(record.key_name, record.key_id)},
                      {"action", record.action},          {"what", what}};
}

Result<Exit> list_audit(const Arguments& arguments) {
  const client::ApiClient server = BERTH_TRY(open_api(arguments));
  const api::AuditQuery query{.account = text_if_given(arguments, "--account"),
                              .user = arguments.text("--user")};
  const bool table = output_format(arguments) == Format::table;
  const AccountNames names = table ? read_account_names(server) : AccountNames();
  json::Array records;
  for (const auto& record : BERTH_TRY(fetch_all(server, api::kListAudit, query)))
    records.push_back(table ? audit_row(record, names) : record.document);
  return show(arguments, records,
              {.table = {{"time"}, {"account"}, {"user"}, {"key"}, {"action"}, {"what"}},
               .csv = {"time", "account_id", "key_id", "action", "resources", "detail", "request_id",
                       "account_name", "key_name", "user"}});
}

Result<Exit> back_up(const Arguments& arguments) {
  return send_change(arguments, api::kBackUp, {}, {},
                     {.where_to_look = "berth admin audit",
                      .done = "The folder is on the server and holds its secrets. Copy it somewhere safe; to "
                              "restore, give it to `berth serve --data`."});
}

}  // namespace

Commands admin_commands() {
  return {
      {.name = "admin", .summary = "Manage a running server: its accounts, nodes and settings"},
      {.name = "admin clock",
       .summary = "Show the server's time, confirm a jump in it, or move a sandbox's clock",
       .description = "It returns once everything that falls due has happened. The clock never moves back. "
                      "If the machine's clock leaps ahead, the ledger does not follow until you confirm it.",
       .options =
           Options{{.name = "--set", .value = "TIME", .help = "Move it to this time"},
                   {.name = "--advance", .value = "DURATION", .help = "Move it on by this much"},
                   {.name = "--confirm", .help = "Let the ledger follow a machine's clock that is held"},
                   yes_option()} +
           client_options() + Options{timeout_option("5m")},
       .examples = {{"Two hours later", "berth admin clock --advance 2h"},
                    {"After a long shutdown", "berth admin clock --confirm"}},
       .run = move_clock},
      {.name = "admin reservations",
       .summary = "List every account's reservations, and those that fall short",
       .options = Options{account_option(),
                          {.name = "--form",
                           .value = "FORM",
                           .help = "Only these",
                           .choices = "reservations|blocks|pods|subscriptions"},
                          history_option()} +
                  client_options(),
       .run = list_reservations},
      {.name = "admin cancel",
       .summary = "Cancel anyone's reservation or instance, with a refund",
       .description =
           "Whatever was paid for time that has not passed is refunded. Shows the amount and asks first.",
       .positionals = {{.name = "ID",
                        .help = "A reservation of any form, a waiting request, or an instance"}},
       .options = Options{{.name = "--reason", .value = "TEXT", .help = "Why, for the audit trail"},
                          yes_option(),
                          rehearsal_option()} +
                  client_options(),
       .examples = {{"A block bought by mistake",
                     "berth admin cancel cr-0123456789abcdef0 --reason 'ticket 4711'"}},
       .run = cancel_with_refund},
      {.name = "admin audit",
       .summary = "List who changed what, oldest first",
       .description = "The table shows two of a record's resources.",
       .options = Options{{.name = "--account", .value = "ACCOUNT", .help = "Only what this account did"},
                          {.name = "--user", .value = "USER", .help = "Only what users of this name did"}} +
                  client_options(),
       .run = list_audit},
      {.name = "admin backup",
       .summary = "Copy the database and its key while the server runs",
       .description = "The copy is a new folder under backups/ in the server's data folder.",
       .options = client_options() + Options{timeout_option("1h")},
       .run = back_up},
  };
}

}  // namespace berth::cli
