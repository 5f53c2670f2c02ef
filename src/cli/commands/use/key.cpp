#include "api/keys.h"
#include "api/session.h"
#include "buyer/shell/ssh_keys.h"
#include "cli/output/terminal.h"
#include "cli/shared/account_names.h"
#include "cli/shared/api_calls.h"

namespace berth::cli {
namespace {

Result<Exit> create_key(const Arguments& arguments) {
  api::NewKey key{arguments.text("NAME"), text_if_given(arguments, "--account"),
                  text_if_given(arguments, "--cluster"), text_if_given(arguments, "--user")};
  if (arguments.has("--expires-in")) key.expires_in = BERTH_TRY(arguments.duration("--expires-in"));
  const client::ApiClient server = BERTH_TRY(open_api(arguments));
  auto made = fetch(server, api::kCreateKey, key);
  if (!made) return report_failure(made.error(), "berth key list");
  if (output_format(arguments) == Format::table) name_account(read_account_names(server), made->document);
  return show_change(arguments, made->document, {.done = "Keep the secret: it cannot be shown again."});
}

Result<Exit> list_keys(const Arguments& arguments) {
  const client::ApiClient server = BERTH_TRY(open_api(arguments));
  const api::KeyQuery query{text_if_given(arguments, "--account"), arguments.flag("--all-accounts"),
                            text_if_given(arguments, "--user")};
  json::Array keys;
  for (auto& key : BERTH_TRY(fetch_all(server, api::kListKeys, query)))
    keys.push_back(std::move(key.document));
  if (output_format(arguments) == Format::table) {
    const AccountNames names = read_account_names(server);
    for (json::Value& key : keys) name_account(names, key);
  }
  return show(arguments, keys,
              {.table = {{"name"},
                         {"access_key_id"},
                         {"account"},
                         {"account_id"},
                         {"user"},
                         {"cluster"},
                         {"created_at"},
                         {"made_by"},
                         {"expires_at"}},
               .csv = {"access_key_id", "account_id", "name", "cluster", "created_at", "user", "made_by",
                       "expires_at"}});
}

Result<Exit> revoke_key(const Arguments& arguments) {
  return send_change(arguments, api::kRevokeKey, {}, {arguments.text("KEY")},
                     {.where_to_look = "berth key list", .done = "Revoked."});
}

Result<Exit> import_key(const Arguments& arguments) {
  if (arguments.has("FILE") && arguments.has("--identity")) return fail("give FILE or --identity, not both");
  const buyer::SshKey key =
      BERTH_TRY(buyer::find_ssh_keys(arguments.text("FILE") + arguments.text("--identity"))).front();
  const client::Client client = BERTH_TRY(open_client(arguments));
  const client::Region region = client.in(BERTH_TRY(acting_region(arguments, client)));
  const std::string name = BERTH_TRY(buyer::ensure_key_pair(region, key, arguments.text("--name")));
  return show(arguments, json::Object{{"key_name", name}, {"region", region.name()}, {"file", key.file}});
}

Result<Exit> print_sign_in_link(const Arguments& arguments) {
  const client::ApiClient server = BERTH_TRY(open_api(arguments));
  const auto link = BERTH_TRY(fetch(server, api::kCreateSignInLink));
  if (output_format(arguments) != Format::table) return show(arguments, link.document);
  note(fmt::format("This link signs one browser in as you. It works once, until {}.",
                   format_time(link.expires_at)));
  print(printable(link.url) + "\n");
  return Exit::done;
}

}  // namespace

Commands key_commands() {
  return {
      {.name = "key", .summary = "Make and revoke your keys on a Berth server, and import SSH keys"},
      {.name = "key create",
       .summary = "Make a key, and print its secret once",
       .positionals = {{.name = "NAME", .help = "What the key is for"}},
       .options = Options{account_option(),
                          {.name = "--cluster",
                           .value = "CLUSTER",
                           .help = "For the operator: a key that only speaks for this cluster"},
                          {.name = "--user", .value = "USER", .help = "For an admin: whose key it is to be"},
                          {.name = "--expires-in",
                           .value = "DURATION",
                           .help = "By default it lasts until it is revoked"}} +
                  client_options(),
       .examples = {{"A key for a pipeline", "berth key create nightly-training -o json"}},
       .run = create_key},
      {.name = "key import",
       .summary = "Import your public SSH key as a key pair, on a Berth server or on AWS",
       .description = "Prints the name to give to `berth launch --key-name`. Importing a key again changes "
                      "nothing. `berth ssh` does this by itself.",
       .positionals = {{.name = "FILE", .help = "The same as --identity", .optional = true}},
       .options = Options{identity_option(),
                          {.name = "--name", .value = "NAME", .help = "By default, one made from the key"}} +
                  client_options(),
       .examples = {{"Under a name of your own", "berth key import ~/.ssh/id_ed25519.pub --name laptop"}},
       .run = import_key},
      {.name = "key list",
       .summary = "List your keys or, for an admin, the account's",
       .options = Options{account_option(),
                          all_accounts_option(),
                          {.name = "--user", .value = "USER", .help = "Only this user's"}} +
                  client_options(),
       .run = list_keys},
      {.name = "key revoke",
       .summary = "Revoke a key at once, with its sessions and streams",
       .positionals = {{.name = "KEY", .help = "An access key id"}},
       .options = client_options(),
       .run = revoke_key},
      {.name = "console",
       .summary = "Print a link that signs you in to a Berth server's console",
       .options = client_options(),
       .run = print_sign_in_link},
  };
}

}  // namespace berth::cli
