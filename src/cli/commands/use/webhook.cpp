#include "api/events.h"
#include "cli/shared/api_calls.h"

namespace berth::cli {
namespace {

Result<Exit> create_webhook(const Arguments& arguments) {
  const api::NewWebhook webhook{.url = arguments.text("URL"),
                                .types = arguments.list("--type"),
                                .resources = arguments.list("--resource"),
                                .all_accounts = arguments.flag("--all-accounts")};
  return send_change(arguments, api::kCreateWebhook, webhook, {},
                     {.where_to_look = "berth webhook list",
                      .done = "Keep the secret, to check each post's signature: it cannot be shown again.",
                      .layout = {.table = {{"id"}, {"url"}, {"types"}, {"resources"}, {"secret"}}}});
}

Result<Exit> list_webhooks(const Arguments& arguments) {
  return show_list(
      arguments, api::kListWebhooks, {},
      {.table = {{"id"}, {"url"}, {"types"}, {"resources"}, {"delivered"}, {"failures"}, {"last_error"}},
       .when_empty = "No webhooks."});
}

Result<Exit> delete_webhook(const Arguments& arguments) {
  return send_change(arguments, api::kDeleteWebhook, {}, {arguments.text("ID")},
                     {.where_to_look = "berth webhook list", .done = "Deleted."});
}

}  // namespace

Commands webhook_commands() {
  return {
      {.name = "webhook", .summary = "Have a Berth server post your events to a URL"},
      {.name = "webhook create",
       .summary = "Post events to a URL, signed, in order and at least once",
       .description = "The operator's policy lists the hosts that tenants may use.",
       .positionals = {{.name = "URL", .help = "Where to post them"}},
       .options =
           Options{
               {.name = "--type", .value = "NAME", .help = "Only this detail-type", .repeat = Repeat::each},
               {.name = "--resource",
                .value = "ID",
                .help = "Only this reservation or instance",
                .repeat = Repeat::list},
               all_accounts_option()} +
           client_options(),
       .examples = {{"Warnings only",
                     "berth webhook create https://hooks.example.com/gpu --type 'Capacity Block Expiration "
                     "Warning'"}},
       .run = create_webhook},
      {.name = "webhook list",
       .summary = "List webhooks, and how delivery is going",
       .options = client_options(),
       .run = list_webhooks},
      {.name = "webhook delete",
       .summary = "Stop a webhook",
       .positionals = {{.name = "ID", .help = "From `berth webhook list`"}},
       .options = client_options(),
       .run = delete_webhook},
  };
}

}  // namespace berth::cli
