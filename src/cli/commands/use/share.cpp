#include "cli/output/terminal.h"
#include "cli/shared/api_calls.h"
#include "cli/shared/ids.h"

namespace berth::cli {
namespace {

Result<api::Sharing> read_sharing(const Arguments& arguments) {
  api::Sharing sharing{arguments.list("--with"), arguments.list("--remove"), arguments.flag("--dry-run")};
  if (arguments.has("--max-count")) {
    std::optional<int>& cap = sharing.max_count.emplace();
    if (arguments.text("--max-count") != "none") cap = BERTH_TRY(arguments.integer("--max-count", 1));
  }
  if (arguments.has("--rate")) sharing.rate = BERTH_TRY(arguments.money("--rate"));
  if ((sharing.max_count || sharing.rate) && sharing.add.empty())
    return fail("--max-count and --rate need --with, to say which accounts they are for");
  return sharing;
}

// A table is followed by one of the guests.
Exit show_sharing(const Arguments& arguments, const json::Value& reply) {
  show_change(
      arguments, reply,
      {.layout = {.table = {{"id"}, {"instance_type", "TYPE"}, {"zone"}, {"count"}, {"shared_with"}}}});
  const json::Value& guests = json::View(reply)["guests"].value();
  if (output_format(arguments) != Format::table || !guests.is_array() || guests.get_array().empty())
    return Exit::done;
  print("\n");
  return show_amounts(
      arguments, guests,
      {.table = {{"account_id", "GUEST"}, {"used"}, {"max_count", "AT MOST"}, {"rate", "PER SLOT-HOUR"}},
       .amounts = {"rate"}});
}

Result<Exit> share(const Arguments& arguments) {
  const std::string id = arguments.text("RESERVATION");
  BERTH_TRY(check_reservation_id(id));
  const api::Sharing sharing = BERTH_TRY(read_sharing(arguments));
  const client::ApiClient server = BERTH_TRY(open_api(arguments));
  if (!arguments.has("--with") && !arguments.has("--remove"))
    return show_sharing(arguments, BERTH_TRY(fetch(server, api::kGetReservation, {}, {id})).document);
  const auto reply = fetch(server, api::kShareReservation, sharing, {id});
  if (!reply) return report_failure(reply.error(), "berth share RESERVATION");
  return show_sharing(arguments, reply->document);
}

}  // namespace

Commands share_commands() {
  const Options options{
      {.name = "--with", .value = "ACCOUNT", .help = "Add an account, by name or id", .repeat = Repeat::list},
      {.name = "--max-count",
       .value = "N",
       .help = "The most slots that each of those may use at a time, or none"},
      {.name = "--rate", .value = "USD", .help = "What each of those pays you for a slot, by the hour"},
      {.name = "--remove", .value = "ACCOUNT", .help = "Remove one", .repeat = Repeat::list},
      ignored_yes_option(),
      rehearsal_option()};
  return {{
      .name = "share",
      .summary = "Let other accounts on a Berth server launch into your reservation",
      .description = "For capacity reservations and blocks. An account that is removed has its instances "
                     "displaced. Name a guest again to change its cap or rate for later launches. With no "
                     "option, shows whom it is shared with, and on what terms.",
      .positionals = {{.name = "RESERVATION", .help = "Its id"}},
      .options = options + client_options(),
      .examples = {{"With one account", "berth share cr-0123456789abcdef0 --with vision-lab"},
                   {"Sublet two nodes",
                    "berth share cr-0123456789abcdef0 --with vision-lab --max-count 2 --rate 30"}},
      .run = share,
  }};
}

}  // namespace berth::cli
