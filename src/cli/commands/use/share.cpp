#include <algorithm>
#include <map>
#include <set>

#include "base/core/text.h"
#include "cli/output/terminal.h"
#include "cli/shared/account_names.h"
#include "cli/shared/api_calls.h"
#include "cli/shared/buying.h"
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

bool is_guest(const api::Reservation& booking, const std::string& account) {
  return std::ranges::count(booking.shared_with, account) > 0;
}

// Only the server knows whose a name is, so one may be any guest's.
Result<> confirm_removal(const Arguments& arguments, const api::Reservation& booking,
                         const api::Names& named) {
  if (booking.shared_with.empty()) {
    warn(fmt::format("{} has no guests, so there is nobody to remove", printable(booking.id)));
    return {};
  }
  const bool are_ids = std::ranges::all_of(named, [&](const auto& it) { return is_guest(booking, it); });
  int at_stake = booking.guests.empty() ? booking.used : 0;  // an older server does not say whose they are
  for (const api::Guest& guest : booking.guests) {
    if (!are_ids || std::ranges::count(named, guest.account_id) > 0) at_stake += guest.used;
  }
  if (at_stake == 0) {
    note("That affects no machine now.");
    return {};
  }
  note(booking.form == api::Form::blocks
           ? "A guest that is removed has its machines in this block ended, after two minutes' notice."
           : "A guest that is removed has its machines here ended, after two minutes' notice, unless the "
             "fleet has "
             "other room. Then they run on at its own cost, and may be interruptible.");
  note(fmt::format("That affects {}{} now.", are_ids && !booking.guests.empty() ? "" : "up to ",
                   count_of(at_stake, "machine")));
  return arguments.flag("--dry-run") ? Result<>() : confirm_if_attended(arguments, "Remove?");
}

// It is no error, since a script may remove a guest twice.
void warn_of_strangers(const api::Names& named, const api::Reservation& before,
                       const api::Reservation& after) {
  std::set<std::string> unsure(named.begin(), named.end());
  std::ptrdiff_t gone_by_name = 0;
  for (const std::string& guest : before.shared_with) {
    if (unsure.erase(guest) == 0 && !is_guest(after, guest)) ++gone_by_name;
  }
  if (before.shared_with.empty() || gone_by_name >= std::ssize(unsure)) return;
  warn(
      printable(fmt::format("not a guest of {}, so not removed: {}{}", before.id,
                            gone_by_name == 0 ? "" : fmt::format("{} of ", std::ssize(unsure) - gone_by_name),
                            join(std::vector(unsure.begin(), unsure.end()), ", "))));
}

// The server tells no account's name to another, but if one was named, it is whoever changed.
AccountNames names_typed(const api::Names& named, const api::Reservation& before,
                         const api::Reservation& after) {
  for (const api::Guest& guest : after.guests) {
    const auto old = std::ranges::find(before.guests, guest.account_id, &api::Guest::account_id);
    const bool is_as_before =
        old != before.guests.end() && old->max_count == guest.max_count && old->rate == guest.rate;
    if (named.size() == 1 && named.front() != guest.account_id && (!is_as_before || after.guests.size() == 1))
      return {{guest.account_id, named.front()}};
  }
  return {};
}

// A table is followed by one of the guests.
Exit show_sharing(const Arguments& arguments, const json::Value& reply, const AccountNames& names = {}) {
  show_change(
      arguments, reply,
      {.layout = {.table = {{"id"}, {"instance_type", "TYPE"}, {"zone"}, {"count"}, {"shared_with"}}}});
  json::Value guests = json::View(reply)["guests"].value();
  if (output_format(arguments) != Format::table || !guests.is_array() || guests.get_array().empty())
    return Exit::done;
  for (json::Value& guest : guests.get_array())
    guest.as_object()["account"] = describe_account(names, json::View(guest)["account_id"].text());
  print("\n");
  return show_amounts(
      arguments, guests,
      {.table = {{"account", "GUEST"}, {"used"}, {"max_count", "AT MOST"}, {"rate", "PER SLOT-HOUR"}},
       .amounts = {"rate"}});
}

Result<Exit> share(const Arguments& arguments) {
  const std::string id = arguments.text("RESERVATION");
  BERTH_TRY(check_reservation_id(id));
  const api::Sharing sharing = BERTH_TRY(read_sharing(arguments));
  const client::ApiClient server = BERTH_TRY(open_api(arguments));
  const auto before = BERTH_TRY(fetch(server, api::kGetReservation, {}, {id}));
  if (!arguments.has("--with") && !arguments.has("--remove")) return show_sharing(arguments, before.document);
  if (!sharing.remove.empty()) {
    api::Sharing trial = sharing;  // so that a refusal comes before the question
    trial.dry_run = true;
    BERTH_TRY(server.call(api::kShareReservation, trial, {id}));
    BERTH_TRY(confirm_removal(arguments, before, sharing.remove));
  }
  const auto reply = fetch(server, api::kShareReservation, sharing, {id});
  if (!reply) return report_failure(reply.error(), "berth share RESERVATION");
  if (!*reply) return show_sharing(arguments, reply->document);
  warn_of_strangers(sharing.remove, before, **reply);
  return show_sharing(arguments, reply->document, names_typed(sharing.add, before, **reply));
}

}  // namespace

Commands share_commands() {
  const Options options{
      {.name = "--with", .value = "ACCOUNT", .help = "Add an account, by name or id", .repeat = Repeat::list},
      {.name = "--max-count",
       .value = "N",
       .help = "The most slots that each of those may use at a time, or none"},
      {.name = "--rate", .value = "USD", .help = "What each of those pays you for a slot, by the hour"},
      {.name = "--remove",
       .value = "ACCOUNT",
       .help = "Remove one, which may end its machines",
       .repeat = Repeat::list},
      yes_option(),
      rehearsal_option()};
  return {{
      .name = "share",
      .summary = "Let other accounts on a Berth server launch into your reservation",
      .description =
          "For capacity reservations and blocks. A guest that is removed has its machines there "
          "ended after two minutes' notice, and at a terminal it asks first. Those in a capacity reservation "
          "run on at the guest's cost if the fleet has other room. Name a guest again to change its cap or "
          "rate "
          "for later launches. With no option, shows whom it is shared with, and on what terms.",
      .positionals = {{.name = "RESERVATION", .help = "Its id"}},
      .options = options + client_options(),
      .examples = {{"With one account", "berth share cr-0123456789abcdef0 --with vision-lab"},
                   {"Sublet two nodes",
                    "berth share cr-0123456789abcdef0 --with vision-lab --max-count 2 --rate 30"}},
      .run = share,
  }};
}

}  // namespace berth::cli
