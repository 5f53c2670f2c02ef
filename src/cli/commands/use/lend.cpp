#include "base/core/text.h"
#include "cli/output/terminal.h"
#include "cli/shared/api_calls.h"
#include "cli/shared/bookings.h"
#include "cli/shared/ids.h"

namespace berth::cli {
namespace {

void describe_loan(const Arguments& arguments, const std::string& id, const api::Lending& lending) {
  if (lending.count == 0)
    return note(
        fmt::format("{} lends nothing now. Any work that had borrowed it has two minutes' notice.", id));
  note(fmt::format(
      "{} lends {} to interruptible work. Your own launch takes a slot back, after two minutes' notice.", id,
      lending.count ? "up to " + count_of(*lending.count, "idle slot") : "all its idle slots"));
  if (!is_all_free(arguments))
    note(fmt::format("You are credited {:g}% of what that work pays.", lending.credit_percent));
}

Result<Exit> lend(const Arguments& arguments) {
  const std::string id = arguments.text("ID");
  BERTH_TRY(check_reservation_id(id));
  api::LendingChange change{.dry_run = arguments.flag("--dry-run")};
  if (arguments.has("--count")) change.count = BERTH_TRY(arguments.integer("--count"));
  const client::ApiClient server(BERTH_TRY(
      open_berth_server(arguments, "On AWS, `berth idle` finds idle slots, and can give them up.")));
  const auto lent = server.call(api::kLendReservation, change, {id});
  if (!lent) return report_failure(lent.error(), "berth ls");
  if (!*lent) return show_rehearsal(arguments, json::Array(1, json::Object{{"reservation_id", id}}));

  const api::Reservation& booking = **lent;
  if (!booking.lending) return fail("the server does not say what {} lends", id);
  describe_loan(arguments, id, *booking.lending);
  if (booking.lending->count != 0 && (booking.no_show_at || booking.reclaim_idle_after_seconds))
    note("Lending is not use: if you run nothing in it yourself, it may still be taken back.");
  if (output_format(arguments) == Format::table) return Exit::done;
  json::Object row = booking_json(booking);
  row["lent_count"] = booking.lending->count.value_or(booking.count);
  row["credit_percent"] = booking.lending->credit_percent;
  row["borrowed_gpus"] = booking.lending->borrowed_gpus;
  return show(arguments, json::Array(1, row));
}

}  // namespace

Commands lend_commands() {
  return {{
      .name = "lend",
      .summary = "Lend idle reserved GPUs to Spot work on a Berth server, for credit",
      .description =
          "For capacity reservations, blocks and subscriptions. The slots stay yours: when you launch, "
          "a borrower gets two minutes' notice. You are credited a share of what borrowers pay.",
      .positionals = {{.name = "ID", .help = "From `berth ls`"}},
      .options =
          Options{
              {.name = "--count", .value = "N", .help = "The most slots to lend, by default all; 0 ends it"},
              ignored_yes_option(),
              rehearsal_option()} +
          client_options(),
      .examples = {{"Whatever is idle", "berth lend cr-0123456789abcdef0"},
                   {"No more", "berth lend cr-0123456789abcdef0 --count 0"}},
      .run = lend,
  }};
}

}  // namespace berth::cli
