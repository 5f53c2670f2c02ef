#include "cli/shared/api_calls.h"

#include "base/core/text.h"
#include "cli/output/terminal.h"
#include "cli/shared/times.h"

namespace berth::cli {

Option account_option() {
  return {
      .name = "--account", .value = "ACCOUNT", .help = "For the operator: another account, by name or id"};
}

Option all_accounts_option() {
  return {.name = "--all-accounts", .help = "For the operator: every account"};
}

Option history_option() {
  return {.name = "--history", .help = "Include those that have ended"};
}

Option rehearsal_option() {
  return {.name = "--dry-run", .help = "Say whether it would succeed, and change nothing"};
}

json::Omittable<std::string> text_if_given(const Arguments& arguments, std::string_view option) {
  if (!arguments.has(option)) return {};
  return arguments.text(option);
}

Result<json::Omittable<Time>> time_if_given(const Arguments& arguments, std::string_view option) {
  json::Omittable<Time> time;
  if (arguments.has(option)) time = BERTH_TRY(read_time(arguments, option));
  return time;
}

Options reservation_list_options() {
  return Options{history_option(), account_option(), all_accounts_option()} + client_options();
}

Result<Exit> show_reservations(const Arguments& arguments, api::Form form, Layout layout) {
  const api::ReservationQuery query{.form = form,
                                    .history = arguments.flag("--history"),
                                    .account = text_if_given(arguments, "--account"),
                                    .all_accounts = arguments.flag("--all-accounts")};
  if (query.all_accounts && output_format(arguments) == Format::table)
    layout.table.insert(layout.table.begin() + 1, {"account_name", "ACCOUNT"});
  return show_list(arguments, api::kListReservations, query, layout);
}

Exit show_change(const Arguments& arguments, const json::Value& reply, const ChangeReport& report) {
  // Any change may be rehearsed, and its reply then holds this flag, alone or in its record.
  const bool rehearsed = json::View(reply)["dry_run"].boolean();
  if (rehearsed) note("Dry run: this would succeed. Nothing was changed.");
  if (!rehearsed && !report.done.empty()) note(report.done);
  const bool has_record = json::View(reply).members().size() > (rehearsed ? 1U : 0U);
  if (has_record) return show_amounts(arguments, reply, report.layout);
  return output_format(arguments) == Format::table ? Exit::done : show(arguments, reply);
}

std::string describe_pod_shape(const api::PodShape& shape) {
  return fmt::format("{} x {}", shape.gpus, shape.accelerator);
}

std::string describe_pod_cancellation(const api::Reservation& reservation) {
  return fmt::format("This gives up {}, {} of them in use.{}", count_of(reservation.count, "slot"),
                     reservation.used,
                     reservation.used > 0 ? " It does not stop their pods, or their bill." : "");
}

}  // namespace berth::cli
