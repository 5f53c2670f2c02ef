#include "server/sso/settings.h"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>

#include "base/core/text.h"
#include "server/rest/lookup.h"

namespace berth::server::sso {
namespace {

constexpr std::string_view kSettingsKind = "sso";
constexpr std::string_view kSettingsName = "settings";
constexpr std::string_view kOnMarkName = "on";  // empty, and there whenever the settings are
constexpr std::size_t kMostGroupRules = 2000;

ApiResult<> check_provider(const Settings& settings) {
  if (!oidc::is_confidential(settings.issuer) || settings.issuer.find_first_of("?#") != std::string::npos)
    return rest::invalid(
        fmt::format("issuer must be an https URL with no query, not {}.", quote(settings.issuer)));
  if (std::ranges::count(settings.scopes, "openid") == 0)
    return rest::invalid("scopes must be a list that has openid, such as [openid, profile, offline_access].");
  if (!settings.ca.empty() && (settings.ca.find("-----BEGIN CERTIFICATE-----") == std::string::npos ||
                               settings.ca.find("PRIVATE KEY") != std::string::npos)) {
    return rest::invalid("ca must be certificates in PEM, with no private key.");
  }
  if (settings.name_claim.empty() || settings.email_claim.empty() || settings.groups_claim.empty())
    return rest::invalid("The name of a claim must not be empty.");
  return {};
}

}  // namespace

bool is_on(Work& work) {
  return work.document(kSettingsKind, kOnMarkName).has_value();
}

std::optional<Settings> find_settings(Work& work) {
  const ApiResult<std::string> text = need_settings_text(work);
  if (!text) return std::nullopt;
  return parse_settings(*text);
}

ApiResult<Settings> need_settings(Work& work) {
  return parse_settings(BERTH_TRY(need_settings_text(work)));
}

void save_settings(Work& work, const std::optional<Settings>& settings) {
  if (!settings) {
    work.erase_document(kSettingsKind, kOnMarkName);
    return work.erase_document(kSettingsKind, kSettingsName);
  }
  work.put_document(kSettingsKind, kOnMarkName, "");
  work.put_document(kSettingsKind, kSettingsName, json::compact(json::encode(*settings)));
}

ApiResult<std::string> need_settings_text(Work& work) {
  if (std::optional<std::string> text = work.document(kSettingsKind, kSettingsName)) return *std::move(text);
  return rest::refuse(409, "IncorrectState",
                      "This server has no single sign-on. Ask its operator for a key.");
}

Settings parse_settings(const std::string& text) {
  return json::decode_partial<Settings>(json::parse(text).value()).value();
}

ApiResult<Settings> check_settings(const ledger::State& state, Settings settings) {
  BERTH_TRY(check_provider(settings));
  if (settings.access_lasts < api::kShortestAccess || settings.access_lasts > api::kLongestAccess) {
    return rest::invalid(fmt::format("access_lasts must be from {} to {}.",
                                     format_duration(api::kShortestAccess),
                                     format_duration(api::kLongestAccess)));
  }
  if (settings.groups.size() > kMostGroupRules)
    return rest::invalid(fmt::format("groups may have at most {} entries.", kMostGroupRules));
  for (api::SsoGroup& rule : settings.groups)
    rule.account = BERTH_TRY(rest::find_account(state, rule.account))->name;
  return settings;
}

oidc::Registration registration_of(const Settings& settings) {
  return {settings.issuer, settings.client_id, settings.client_secret.value_or(""), settings.scopes,
          settings.ca};
}

oidc::Asked<Person> identify(oidc::Provider& provider, const Settings& settings, const oidc::Tokens& tokens,
                             const std::string& nonce) {
  const json::Value document = BERTH_TRY(
      provider.claims(tokens, nonce, {settings.name_claim, settings.email_claim, settings.groups_claim}));
  const json::View claims(document);
  const json::View groups = claims[settings.groups_claim];
  const bool is_list =
      groups.value().is_array() && std::ranges::all_of(groups.items(), &json::Value::is_string);
  // Providers leave out an empty list. But they also point elsewhere for a long one, and some name groups
  // only in the ID token, which a refresh may lack.
  const bool has_none =
      groups.is_null() && claims["_claim_names"][settings.groups_claim].is_null() && !tokens.id.empty();
  if (!is_list && !groups.value().is_string() && !has_none) {
    return tl::unexpected(oidc::Failure{
        oidc::Failure::Kind::untrusted,
        fmt::format(
            "The identity provider did not list your groups by name in the claim {}. It may be that you "
            "are in too many: its administrator can have it send only those that Berth needs.",
            quote(settings.groups_claim))});
  }
  const json::View verified = claims["email_verified"];
  Person person{.subject = settings.issuer + " " + claims["sub"].text(),
                .name = claims[settings.name_claim].text(),
                .email = claims[settings.email_claim].text()};
  person.email_is_verified =
      (verified.boolean() || verified.text() == "true") && person.email == claims["email"].text();
  if (groups.value().is_string()) person.groups.push_back(groups.text());
  for (const json::View group : groups.items()) person.groups.push_back(group.text());
  return person;
}

std::vector<api::SsoAccount> accounts_of(const Settings& settings, const Person& person) {
  const std::set<std::string_view> groups(person.groups.begin(), person.groups.end());
  std::map<std::string, api::Role> roles;
  for (const api::SsoGroup& rule : settings.groups) {
    if (groups.contains(rule.group)) roles[rule.account] = std::max(roles[rule.account], rule.role);
  }
  std::vector<api::SsoAccount> accounts;
  accounts.reserve(roles.size());
  for (const auto& [name, role] : roles) accounts.push_back({name, role});
  return accounts;
}

}  // namespace berth::server::sso
