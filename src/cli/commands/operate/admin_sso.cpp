#include <span>

#include "api/sso.h"
#include "cli/output/terminal.h"
#include "cli/shared/api_calls.h"
#include "fleet/file/codecs.h"
#include "fleet/input.h"

namespace berth::cli {
namespace {

constexpr std::size_t kLargestSsoFile = std::size_t{512} << 10;

// The API's settings, and those that the file spells another way.
struct SsoFile : api::SsoSettings {
  std::string secret;
  std::string ca_file;
};

fleet::Codec<api::SsoGroup> sso_group_codec() {
  using enum fleet::Need;
  const std::span<const std::string> roles = json_names(api::Role{});
  const fleet::Fields<api::SsoGroup> fields{
      field("group", &api::SsoGroup::group, fleet::text_codec(1024), required),
      field("account", &api::SsoGroup::account, fleet::text_codec(256), required),
      field("role", &api::SsoGroup::role, fleet::enum_codec(api::Role{}, {roles.begin(), roles.end()}),
            required)};
  return {[fields](const fleet::Yaml& map) { return read_record(map, fields); }};
}

fleet::Parsed<SsoFile> parse_sso_file(std::string_view bytes) {
  using enum fleet::Need;
  using fleet::field;
  using Text = std::string;
  const fleet::Codec<Text> line = fleet::text_codec(2048);
  // Unlike `line`, it does not repeat a value that it refuses.
  const fleet::Codec<Text> unchecked{
      [](const fleet::Yaml& value) -> fleet::Parsed<Text> { return Text(BERTH_TRY(read_scalar(value))); }};
  const fleet::Fields<SsoFile> fields{
      field<SsoFile, Text>("issuer", &SsoFile::issuer, line, required),
      field<SsoFile, Text>("client_id", &SsoFile::client_id, line, required),
      field<SsoFile, Text>("client_secret", &SsoFile::secret, unchecked),
      field<SsoFile, api::Names>("scopes", &SsoFile::scopes, fleet::list_codec<api::Names>(line)),
      field<SsoFile, Text>("name_claim", &SsoFile::name_claim, line),
      field<SsoFile, Text>("email_claim", &SsoFile::email_claim, line),
      field<SsoFile, Text>("groups_claim", &SsoFile::groups_claim, line),
      field<SsoFile, Duration>("access_lasts", &SsoFile::access_lasts,
                               fleet::duration_codec(api::kShortestAccess, api::kLongestAccess)),
      field<SsoFile, Text>("ca", &SsoFile::ca, unchecked),
      field<SsoFile, Text>("ca_file", &SsoFile::ca_file, line),
      field<SsoFile, std::vector<api::SsoGroup>>(
          "groups", &SsoFile::groups, fleet::list_codec<std::vector<api::SsoGroup>>(sso_group_codec()),
          required)};
  const fleet::Yaml::Ref root =
      BERTH_TRY(fleet::parse_yaml(BERTH_TRY(fleet::decode_input(bytes, kLargestSsoFile))));
  SsoFile file = BERTH_TRY(read_record(*root, fields));
  if (!file.ca.empty() && !file.ca_file.empty())
    return fleet::fault(line_of(*root, "ca_file"), "give ca or ca_file, not both");
  return file;
}

Result<api::SsoSettings> load_sso_file(const std::string& path) {
  const fleet::Parsed<SsoFile> file = parse_sso_file(BERTH_TRY(fleet::read_input(path, kLargestSsoFile)));
  if (!file) return tl::unexpected(in_file(fleet::display_name(path), file.error()));
  api::SsoSettings settings = static_cast<const api::SsoSettings&>(*file);
  if (!file->secret.empty()) settings.client_secret = file->secret;
  if (!file->ca_file.empty())
    settings.ca =
        BERTH_TRY(fleet::read_input(BERTH_TRY(fleet::path_beside(path, file->ca_file)), kLargestSsoFile));
  return settings;
}

Exit show_sso(const Arguments& arguments, const json::Value& reply) {
  if (output_format(arguments) != Format::table) return show(arguments, reply);
  json::Object settings = json::View(reply)["settings"].members();
  if (settings.empty()) {
    print("Single sign-on is off.\n");
    return Exit::done;
  }
  const json::Value groups = settings["groups"];
  settings.erase("groups");
  settings["ca"] = json::View(settings["ca"]).text().empty() ? "the system's" : "given";
  settings["client_secret"] = json::View(reply)["has_client_secret"].boolean() ? "given" : "none";
  print_record(Format::table, settings);
  print("\n");
  return show(arguments, groups, {.table = {{"group"}, {"account"}, {"role"}}, .when_empty = "No groups."});
}

Result<Exit> set_sso(const Arguments& arguments) {
  const api::SsoSettings settings = BERTH_TRY(load_sso_file(arguments.text("FILE")));
  const auto reply = fetch(BERTH_TRY(open_api(arguments)), api::kSetSsoSettings, settings);
  if (!reply) return report_failure(reply.error(), "berth admin sso show");
  return show_sso(arguments, reply->document);
}

Result<Exit> print_sso(const Arguments& arguments) {
  return show_sso(arguments, BERTH_TRY(fetch(BERTH_TRY(open_api(arguments)), api::kGetSsoSettings)).document);
}

Result<Exit> turn_sso_off(const Arguments& arguments) {
  const client::ApiClient server = BERTH_TRY(open_api(arguments));
  BERTH_TRY(confirm(arguments, "End the logins of everyone who came by single sign-on?"));
  const auto reply = fetch(server, api::kDeleteSsoSettings);
  if (!reply) return report_failure(reply.error(), "berth admin sso show");
  return show_sso(arguments, reply->document);
}

}  // namespace

Commands admin_sso_commands() {
  return {
      {.name = "admin sso", .summary = "Let people sign in through an OpenID Connect provider"},
      {.name = "admin sso set",
       .summary = "Turn single sign-on on, or replace its settings",
       .description =
           "The file names the provider, and gives its groups roles in accounts: see docs/sign-in.md. "
           "Another issuer or client ends every login.",
       .positionals = {{.name = "FILE", .help = "The settings in YAML, or - for standard input"}},
       .options = client_options(),
       .examples = {{"Apply a file", "berth admin sso set sso.yaml"}},
       .run = set_sso},
      {.name = "admin sso show",
       .summary = "Show the single sign-on settings, without the client secret",
       .options = client_options(),
       .run = print_sso},
      {.name = "admin sso off",
       .summary = "Turn single sign-on off, and end every login",
       .options = Options{yes_option()} + client_options(),
       .run = turn_sso_off},
  };
}

}  // namespace berth::cli
