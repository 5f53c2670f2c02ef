#include "cli/shared/api_calls.h"
#include "cli/shared/ids.h"

namespace berth::cli {
namespace {

Result<Exit> share(const Arguments& arguments) {
  const std::string id = arguments.text("RESERVATION");
  BERTH_TRY(check_reservation_id(id));
  const Layout layout{.table = {{"id"}, {"instance_type", "TYPE"}, {"zone"}, {"count"}, {"shared_with"}}};
  const api::Sharing sharing{arguments.list("--with"), arguments.list("--remove"),
                             arguments.flag("--dry-run")};
  if (arguments.has("--with") || arguments.has("--remove"))
    return send_change(arguments, api::kShareReservation, sharing, {id},
                       {.where_to_look = "berth share RESERVATION", .layout = layout});
  const client::ApiClient server = BERTH_TRY(open_api(arguments));
  return show(arguments, BERTH_TRY(fetch(server, api::kGetReservation, {}, {id})).document, layout);
}

}  // namespace

Commands share_commands() {
  return {{
      .name = "share",
      .summary = "Let other accounts on a Berth server launch into your reservation",
      .description = "For capacity reservations and blocks. An account that is removed has its instances "
                     "displaced. With neither option, shows whom it is shared with.",
      .positionals = {{.name = "RESERVATION", .help = "Its id"}},
      .options =
          Options{{.name = "--with",
                   .value = "ACCOUNT",
                   .help = "Add an account, by name or id",
                   .repeat = Repeat::list},
                  {.name = "--remove", .value = "ACCOUNT", .help = "Remove one", .repeat = Repeat::list},
                  rehearsal_option()} +
          client_options(),
      .examples = {{"With one account", "berth share cr-0123456789abcdef0 --with vision-lab"}},
      .run = share,
  }};
}

}  // namespace berth::cli
