#include "base/core/text.h"
#include "cli/api_calls.h"

namespace berth::cli {
namespace {

Result<Exit> create_account(const Arguments& arguments) {
  return send_change(arguments, {.path = "/v1/admin/accounts",
                                 .body = Json::object({{"name", arguments.text("NAME")}}),
                                 .where_to_look = "berth admin account list",
                                 .done = "Keep the secret: it cannot be shown again."});
}

// For tables: "instances 3/8", for each quota that has a limit or is in use.
Json with_short_quotas(Json account) {
  Json::Array quotas;
  for (const Json& quota : account["quotas"].items()) {
    if (quota["limit"].is_null() && quota["used"].integer() == 0) continue;
    quotas.emplace_back(fmt::format("{} {}{}", quota["name"].text(), quota["used"].integer(),
                                    quota["limit"].is_null() ? "" : "/" + quota["limit"].compact()));
  }
  return account.set("quotas", std::move(quotas));
}

Exit show_accounts(const Arguments& arguments, const Json& value) {
  const Layout layout{
      .table = {{"account_id"}, {"name"}, {"forms"}, {"quotas"}, {"requests_per_second", "RATE LIMIT"}}};
  const Format format = output_format(arguments);
  if (format == Format::json || format == Format::yaml) return show(arguments, value);
  if (value.kind() == Json::Kind::object) return show(arguments, with_short_quotas(value), layout);
  Json::Array rows;
  for (const Json& account : value.items()) rows.push_back(with_short_quotas(account));
  return show(arguments, rows, layout);
}

Result<Exit> list_accounts(const Arguments& arguments) {
  const client::ApiClient api = BERTH_TRY(open_api(arguments));
  return show_accounts(arguments, BERTH_TRY(fetch_all(api, "/v1/admin/accounts", {}, "accounts")));
}

Result<Json> read_quotas(const Arguments& arguments) {
  Json quotas = Json::object();
  for (const std::string& pair : arguments.list("--quota")) {
    const std::vector<std::string_view> parts = split(pair, '=');
    const std::optional<std::int64_t> limit = parse_integer(parts.back());
    if (parts.size() != 2 || (!limit && parts.back() != "default")) {
      return fail("--quota needs NAME=N or NAME=default, not {}", quote(pair));
    }
    quotas.set(parts.front(), limit ? Json(*limit) : Json());
  }
  return quotas;
}

Result<Exit> set_limits(const Arguments& arguments) {
  Json body = Json::object();
  body.set_unless_empty("quotas", BERTH_TRY(read_quotas(arguments)));
  if (arguments.has("--forms")) {
    body.set("forms",
             arguments.text("--forms") == "none" ? Json(Json::Array()) : Json(arguments.list("--forms")));
  }
  if (arguments.has("--rate-limit")) {
    const std::string rate = arguments.text("--rate-limit");
    body.set("requests_per_second", Json());
    if (rate != "default") body.set("requests_per_second", BERTH_TRY(arguments.integer("--rate-limit")));
  }
  if (body.members().empty()) return fail("say what to change, with --quota, --forms or --rate-limit");
  const client::ApiClient api = BERTH_TRY(open_api(arguments));
  return show_accounts(
      arguments,
      BERTH_TRY(api.call("PATCH", path_to("/v1/admin/accounts/", arguments, "ACCOUNT"), {}, body)));
}

}  // namespace

Commands admin_accounts_commands() {
  return {
      {.name = "admin account", .summary = "Make accounts and set their limits", .section = Section::provide},
      {.name = "admin account create",
       .summary = "Make an account, and print its first key",
       .section = Section::provide,
       .positionals = {{.name = "NAME", .help = "The account's name"}},
       .options = client_options(),
       .examples = {{"A tenant", "berth admin account create vision-lab -o json"}},
       .run = create_account},
      {.name = "admin account list",
       .summary = "List accounts, with their limits and what they hold",
       .section = Section::provide,
       .options = client_options(),
       .run = list_accounts},
      {.name = "admin account limit",
       .summary = "Set an account's quotas, what it may buy and how often it may call",
       .description =
           "The account keeps what it already holds. The quotas are instances, block-instances, "
           "spot-instances, subscription-nodes and pod-gpus. By default only block-instances has a "
           "limit, which is the fleet's account_block_limit.",
       .section = Section::provide,
       .positionals = {{.name = "ACCOUNT", .help = "A name or an id"}},
       .options =
           Options{
               {.name = "--quota",
                .value = "NAME=N",
                .help = "Set a quota; NAME=default removes it",
                .repeat = Repeat::list},
               {.name = "--forms",
                .value = "FORMS",
                .help =
                    "What it may buy, of on-demand, reservations, blocks, pods and subscriptions; or none",
                .repeat = Repeat::list},
               {.name = "--rate-limit",
                .value = "N",
                .help = "Requests a second; 0 for no limit, or default"}} +
           client_options(),
       .examples = {{"Blocks only, 32 nodes at a time",
                     "berth admin account limit vision-lab --forms blocks --quota block-instances=32"}},
       .run = set_limits},
  };
}

}  // namespace berth::cli
