#pragma once

// A login is one person's sign-in to one account, from one browser or one profile. It holds the provider's
// refresh token, which never leaves the server.
//
// Each has an anchor: a key of its user, whose secret nobody is given. A browser's session rests on it. So
// whatever ends keys, such as removing the user, ends logins too, and none revives under a user of that name.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "server/sso/settings.h"
#include "service/identity/users.h"

namespace berth::server::sso {

// Only ever add to the end: it is stored.
struct Login {
  std::string id;  // random, in hexadecimal
  service::UserId user;
  std::string subject;
  std::string refresh_token;
  std::string secret_digest;  // empty for a browser's
  std::string anchor;
  std::vector<std::string> keys;  // the short-lived ones, oldest first
  Time started_at{};
  Time expires_at{};
  Time confirmed_at{};  // when the provider was asked, not when it answered
  std::string ended;    // why, if the provider's word ended it
};

// What the provider said of someone, and when it was asked.
struct Confirmation {
  Person person;
  std::string refresh_token;
  Time asked_at{};
};

// Adds the person to the account if they are new to it. `secret` is empty for a browser.
ApiResult<Login> open_login(Work& work, const Settings& settings, const Confirmation& confirmation,
                            const api::SsoAccount& account, Duration life, std::string_view secret);

// Refuses one that is over, and says why.
ApiResult<Login> need_login(Work& work, std::string_view id);

// The login that a key is the anchor of, or was issued to.
std::optional<Login> login_of_key(Work& work, const std::string& key_id);

// What a client holds, and the login that it proves.
std::string secret_for(const Login& login, std::string_view secret);
ApiResult<Login> prove_login(Work& work, std::string_view client_secret);

bool is_due(const Login& login, const Settings& settings, Time now);

// Of the logins whose ids start so, ends those that have lost their anchors, and gives those that are due.
std::vector<std::string> sweep_logins(Work& work, const Settings& settings, std::string_view prefix);

// Takes in the provider's answer to a refresh: access is prolonged, changed or ended. Even if there is no
// `person`, the refresh token is kept, since the old one may be spent.
void reconfirm_login(Work& work, const std::string& id, const std::optional<Person>& person,
                     const std::string& refresh_token, Time asked_at);

// A key that lasts as long as the login's present confirmation.
ApiResult<api::LoginKey> issue_login_key(Work& work, const std::string& id);

// With a reason, the client is told it when it next asks for a key.
void end_login(Work& work, Login login, std::string reason = {});

// And with them the access of everyone whom the provider has vouched for.
void end_every_login(Work& work);

}  // namespace berth::server::sso
