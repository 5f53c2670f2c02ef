#pragma once

// The settings of single sign-on, and what they make of a person.

#include <optional>
#include <string>
#include <vector>

#include "api/sso.h"
#include "net/oidc/provider.h"
#include "server/rest/errors.h"
#include "service/writer/work.h"

namespace berth::server::sso {

using rest::ApiResult;
using service::Work;
using Settings = api::SsoSettings;

// Costs the same however many groups there are.
bool is_on(Work& work);

// Nothing while single sign-on is off.
std::optional<Settings> find_settings(Work& work);
ApiResult<Settings> need_settings(Work& work);
void save_settings(Work& work, const std::optional<Settings>& settings);

// Parsing many groups takes milliseconds, for which a stranger must not hold the writer. These two steps let
// it be done elsewhere.
ApiResult<std::string> need_settings_text(Work& work);
Settings parse_settings(const std::string& text);

// Gives them with every account under its name.
ApiResult<Settings> check_settings(const ledger::State& state, Settings settings);

oidc::Registration registration_of(const Settings& settings);

// Who someone is, by the provider's word.
struct Person {
  std::string subject;  // with the issuer, since it is unique only there
  std::string name;
  std::string email;
  bool email_is_verified = false;
  std::vector<std::string> groups;
};

// The person whom the tokens are for.
oidc::Asked<Person> identify(oidc::Provider& provider, const Settings& settings, const oidc::Tokens& tokens,
                             const std::string& nonce = {});

// Each account that the person's groups reach, by name, with the highest role that any gives.
std::vector<api::SsoAccount> accounts_of(const Settings& settings, const Person& person);

}  // namespace berth::server::sso
