#include "server/sso/logins.h"

#include <algorithm>
#include <utility>

#include "base/core/text.h"
#include "base/crypto/crypto.h"
#include "net/http/smtp.h"
#include "server/rest/views.h"
#include "service/identity/directory.h"
#include "service/storage/stored.h"
#include "service/writer/memory.h"

namespace berth::store {

BERTH_STORED_FIELDS(server::sso::Login, it.id, it.user, it.subject, it.refresh_token, it.secret_digest,
                    it.anchor, it.keys, it.started_at, it.expires_at, it.confirmed_at, it.ended);

}  // namespace berth::store

namespace berth::server::sso {
namespace {

using service::AccessKey;
using service::User;

constexpr std::string_view kLoginKind = "login";
constexpr std::string_view kLoginKeyPrefix = "login-";
constexpr std::size_t kLoginIdBytes = 8;

// Each has up to four keys, and must leave room for the user's own.
constexpr std::size_t kMostLoginsOfUser = 16;

std::optional<Login> find_login(Work& work, std::string_view id) {
  const std::optional<std::string> stored = work.document(kLoginKind, id);
  if (!stored) return std::nullopt;
  return service::decode_document<Login>(*stored);
}

// These two go past the audit trail, which routine confirmations would flood.
void save_login(Work& work, const Login& login) {
  work.memory().put_document(kLoginKind, login.id, store::encode(login), login.expires_at);
}

void set_confirmed_until(Work& work, const service::UserId& id, Time until) {
  User user = *work.directory().find_user(id);
  user.confirmed_until = until;
  const service::Request routine;
  Work unaudited(work.memory(), routine);
  service::save_user(unaudited, user);
}

bool stands(const Work& work, const Login& login) {
  return work.directory().find_key(login.anchor) != nullptr;
}

tl::unexpected<rest::ApiError> login_over() {
  return rest::unauthenticated("This login is over: it expired or was ended, or its user was removed.");
}

// The user that the person is, or is to be. A name alone never proves anything.
ApiResult<User> user_to_be(const Work& work, const Settings& settings, const Person& person,
                           const std::string& account) {
  for (const User* known : work.directory().users_with_subject(person.subject)) {
    if (known->id.account == account) return *known;
  }
  if (!service::is_user_name(person.name)) {
    return rest::forbidden(
        fmt::format("The identity provider's claim {} is {}, but a user's name is 1 to 64 letters, digits "
                    "and . _ - @ : +. "
                    "The operator can choose another name_claim.",
                    quote(settings.name_claim), person.name.empty() ? "missing" : quote(person.name)));
  }
  const User* namesake = work.directory().find_user_in_any_case({account, person.name});
  if (namesake == nullptr) return User{.id = {account, person.name}};
  const bool was_added = namesake->subject.empty();
  if (was_added && person.email_is_verified && !person.email.empty() &&
      to_lower(person.email) == to_lower(namesake->email)) {
    return *namesake;
  }
  return rest::refuse(
      409, "AlreadyExists", "The account already has a user named {}, who {}", quote(namesake->id.name),
      was_added ? "was added by hand. If that is you, an admin must give that user the e-mail "
                  "address that the identity provider has verified for you."
                : "is someone else to the identity provider. An admin must remove that user first.");
}

ApiResult<> save_confirmed(Work& work, User user, const Person& person, api::Role role, Time until) {
  user.role = rest::to_ledger<service::Role>(role);
  if (smtp::is_address(person.email)) user.email = person.email;
  user.origin = service::Origin::single_sign_on;
  user.subject = person.subject;
  if (work.directory().find_user(user.id) == nullptr) {
    BERTH_TRY(rest::granted(service::add_user(work, user)));
  } else {
    BERTH_TRY(rest::granted(service::change_user(work, user)));
  }
  set_confirmed_until(work, user.id, until);
  return {};
}

void make_room_for_login(Work& work, const service::UserId& user) {
  std::vector<Login> logins;
  for (const AccessKey* key : work.directory().keys_of(user)) {
    std::optional<Login> login = login_of_key(work, key->id);
    if (login && login->anchor == key->id) logins.push_back(*std::move(login));
  }
  if (logins.size() < kMostLoginsOfUser) return;
  end_login(work, *std::ranges::min_element(logins, {}, &Login::started_at),
            fmt::format("This login was your oldest, and you may have {}.", kMostLoginsOfUser));
}

void erase_keys_of(Work& work, const Login& login) {
  std::vector<std::string> ids = login.keys;
  ids.push_back(login.anchor);
  for (const std::string& id : ids) {
    if (work.directory().find_key(id) != nullptr) service::erase_key(work, id);
  }
}

}  // namespace

ApiResult<Login> open_login(Work& work, const Settings& settings, const Confirmation& confirmation,
                            const api::SsoAccount& account, Duration life, std::string_view secret) {
  const Person& person = confirmation.person;
  const User user =
      BERTH_TRY(user_to_be(work, settings, person, work.state().account_named(account.name)->id));
  BERTH_TRY(save_confirmed(work, user, person, account.role, confirmation.asked_at + settings.access_lasts));
  make_room_for_login(work, user.id);
  Login login{.id = to_hex(crypto::random_bytes(kLoginIdBytes)),
              .user = user.id,
              .subject = person.subject,
              .refresh_token = confirmation.refresh_token,
              .secret_digest = secret.empty() ? "" : crypto::sha256(secret),
              .started_at = work.real_time(),
              .expires_at = work.real_time() + life,
              .confirmed_at = confirmation.asked_at};
  const std::string name = std::string(kLoginKeyPrefix) + login.id;
  login.anchor = BERTH_TRY(rest::granted(service::create_user_key(work, user.id, name, login.expires_at))).id;
  save_login(work, login);
  work.audit(service::audit_name(user.id));
  work.audit_as(user.id.account, user.id.name);
  return login;
}

ApiResult<Login> need_login(Work& work, std::string_view id) {
  std::optional<Login> login = find_login(work, id);
  if (login && stands(work, *login)) return *std::move(login);
  return login && !login->ended.empty() ? rest::unauthenticated(login->ended) : login_over();
}

std::optional<Login> login_of_key(Work& work, const std::string& key_id) {
  const AccessKey* key = work.directory().find_key(key_id);
  if (key == nullptr || !key->name.starts_with(kLoginKeyPrefix)) return std::nullopt;
  std::optional<Login> login = find_login(work, key->name.substr(kLoginKeyPrefix.size(), 2 * kLoginIdBytes));
  const bool owns = login && (login->anchor == key_id || std::ranges::count(login->keys, key_id) > 0);
  return owns ? login : std::nullopt;
}

std::string secret_for(const Login& login, std::string_view secret) {
  return fmt::format("{}.{}", login.id, secret);
}

ApiResult<Login> prove_login(Work& work, std::string_view client_secret) {
  const std::vector<std::string_view> parts = split(client_secret, '.');
  std::optional<Login> login = parts.size() == 2 ? find_login(work, parts[0]) : std::nullopt;
  if (!login || !crypto::constant_time_equal(login->secret_digest, crypto::sha256(parts[1])))
    return login_over();
  return *std::move(login);
}

// At half time, which leaves the other half for trying again.
bool is_due(const Login& login, const Settings& settings, Time now) {
  return std::chrono::abs(now - login.confirmed_at) >= settings.access_lasts / 2;
}

std::vector<std::string> sweep_logins(Work& work, const Settings& settings, std::string_view prefix) {
  std::vector<std::string> due;
  for (const std::string& stored : work.documents(kLoginKind, prefix)) {
    const auto login = service::decode_document<Login>(stored);
    if (!login.ended.empty()) continue;
    if (!stands(work, login)) {
      end_login(work, login);
    } else if (is_due(login, settings, work.real_time())) {
      due.push_back(login.id);
    }
  }
  return due;
}

void reconfirm_login(Work& work, const std::string& id, const std::optional<Person>& person,
                     const std::string& refresh_token, Time asked_at) {
  ApiResult<Login> login = need_login(work, id);
  const std::optional<Settings> settings = find_settings(work);
  if (!login || !settings) return;
  if (!refresh_token.empty()) login->refresh_token = refresh_token;
  if (!person) return save_login(work, *login);

  const User user = *work.directory().find_user(login->user);
  const std::string name = work.state().find<ledger::Account>(user.id.account)->name;
  const std::vector<api::SsoAccount> accounts = accounts_of(*settings, *person);
  const auto account = std::ranges::find(accounts, name, &api::SsoAccount::name);
  if (account == accounts.end()) {
    set_confirmed_until(work, user.id, std::min(user.confirmed_until, work.real_time()));
    return end_login(work, *login,
                     fmt::format("You are no longer in a group that has the account {}.", name));
  }
  const ApiResult<> saved =
      save_confirmed(work, user, *person, account->role, asked_at + settings->access_lasts);
  if (!saved) return end_login(work, *login, saved.error().message);
  login->confirmed_at = asked_at;
  save_login(work, *login);
}

ApiResult<api::LoginKey> issue_login_key(Work& work, const std::string& id) {
  Login login = BERTH_TRY(need_login(work, id));
  const Time until =
      std::min(login.confirmed_at + BERTH_TRY(need_settings(work)).access_lasts, login.expires_at);
  std::erase_if(login.keys,
                [&](const std::string& key) { return work.directory().find_key(key) == nullptr; });
  const AccessKey* newest = login.keys.empty() ? nullptr : work.directory().find_key(login.keys.back());
  if (newest != nullptr && newest->expires_at >= until)
    return api::LoginKey{newest->id, newest->secret, until};

  const std::string name =
      fmt::format("{}{}-{}", kLoginKeyPrefix, login.id, until.time_since_epoch().count());
  const AccessKey key = BERTH_TRY(rest::granted(service::create_user_key(work, login.user, name, until)));
  login.keys.push_back(key.id);
  save_login(work, login);
  return api::LoginKey{key.id, key.secret, until};
}

void end_login(Work& work, Login login, std::string reason) {
  erase_keys_of(work, login);
  work.audit(login.user.account);
  work.audit(service::audit_name(login.user), reason);
  if (reason.empty()) return work.erase_document(kLoginKind, login.id);
  login.refresh_token.clear();
  login.ended = std::move(reason);
  save_login(work, login);
}

void end_every_login(Work& work) {
  for (const std::string& stored : work.documents(kLoginKind)) {
    const auto login = service::decode_document<Login>(stored);
    erase_keys_of(work, login);
    work.erase_document(kLoginKind, login.id);
  }
  // People's own keys, feeds and webhooks rest on the provider's word, and not on a login.
  std::vector<service::UserId> confirmed;
  for (const auto& [id, user] : work.directory().users()) {
    if (user.origin == service::Origin::single_sign_on && user.confirmed_until > work.real_time())
      confirmed.push_back(id);
  }
  for (const service::UserId& id : confirmed) set_confirmed_until(work, id, work.real_time());
}

}  // namespace berth::server::sso
