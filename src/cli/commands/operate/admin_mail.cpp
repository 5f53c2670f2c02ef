#include "api/mail.h"
#include "base/core/text.h"
#include "cli/output/terminal.h"
#include "cli/shared/api_calls.h"
#include "cli/shared/option_files.h"

namespace berth::cli {
namespace {

Result<Exit> set_mail_server(const Arguments& arguments) {
  const api::NewMailServer server{.url = arguments.text("URL"),
                                  .from = arguments.text("--from"),
                                  .user = arguments.text("--user"),
                                  .password = BERTH_TRY(read_option_file(arguments, "--password-file")),
                                  .ca = BERTH_TRY(read_option_file(arguments, "--ca-file")),
                                  .no_tls = arguments.flag("--no-tls"),
                                  .console_url = arguments.text("--console-url")};
  return send_change(arguments, api::kSetMailServer, server, {},
                     {.where_to_look = "berth admin mail show",
                      .done = "Set. Try it with `berth admin mail test ADDRESS`."});
}

Result<Exit> show_mail_server(const Arguments& arguments) {
  const auto server = BERTH_TRY(fetch(BERTH_TRY(open_api(arguments)), api::kGetMailServer));
  if (!server.url) note("Mail is off.");
  return show(arguments, server.document);
}

Result<Exit> test_mail_server(const Arguments& arguments) {
  return send_change(arguments, api::kTestMail, {arguments.text("ADDRESS")}, {},
                     {.where_to_look = "berth admin audit", .done = "The SMTP server accepted the message."});
}

Result<Exit> turn_mail_off(const Arguments& arguments) {
  const api::MailServer server = BERTH_TRY(BERTH_TRY(open_api(arguments)).call(api::kGetMailServer));
  if (server.pending > 0) {
    note(fmt::format("This discards {}.", count_of(server.pending, "waiting message")));
    BERTH_TRY(confirm(arguments, "Turn mail off?"));
  }
  return send_change(arguments, api::kDeleteMailServer, {}, {},
                     {.where_to_look = "berth admin mail show", .done = "Mail is off."});
}

}  // namespace

Commands admin_mail_commands() {
  return {
      {.name = "admin mail", .summary = "Send people e-mail through the site's SMTP server"},
      {.name = "admin mail set",
       .summary = "Set the SMTP server, replacing every earlier setting",
       .description = "An smtp:// server must offer STARTTLS, unless it is on loopback and has no --user or "
                      "--ca-file. The password is stored encrypted, and never shown again.",
       .positionals = {{.name = "URL", .help = "smtp://HOST[:PORT] or smtps://HOST[:PORT]"}},
       .options =
           Options{
               {.name = "--from", .value = "ADDRESS", .help = "The sender", .required = true},
               {.name = "--user", .value = "NAME", .help = "To sign in to the SMTP server as"},
               {.name = "--password-file", .value = "FILE", .help = "Holds the password; - is stdin"},
               {.name = "--ca-file", .value = "FILE", .help = "Trust these authorities, not the system's"},
               {.name = "--no-tls", .help = "Do without STARTTLS, so that mail travels in the clear"},
               {.name = "--console-url", .value = "URL", .help = "The console's address, for links"}} +
           client_options(),
       .examples = {{"With a password",
                     "berth admin mail set smtp://mail.example.org:587 --from gpus@example.org --user berth "
                     "--password-file password.txt"}},
       .run = set_mail_server},
      {.name = "admin mail show",
       .summary = "Show the SMTP server, unsent mail and the last error",
       .options = client_options(),
       .run = show_mail_server},
      {.name = "admin mail test",
       .summary = "Send one message now, and say how it went",
       .positionals = {{.name = "ADDRESS", .help = "Whom to send it to"}},
       .options = client_options() + Options{timeout_option("2m")},
       .run = test_mail_server},
      {.name = "admin mail off",
       .summary = "Forget the SMTP server, and discard unsent mail",
       .options = Options{yes_option()} + client_options(),
       .run = turn_mail_off},
  };
}

}  // namespace berth::cli
