#include "api/keys.h"

#include <algorithm>
#include <tuple>

#include "base/core/text.h"
#include "server/rest/lookup.h"
#include "server/rest/user_views.h"
#include "server/sso/logins.h"

namespace berth::server::rest {
namespace {

using service::AccessKey;
using service::UserId;

constexpr Duration kLongestSignedOnKey = 30 * kDay;

// With no account it is everyone's, and with no user the whole account's.
ApiResult<> gather_keys(Reader& reader, const std::string& account, const std::optional<std::string>& user,
                        std::vector<api::Key>& keys) {
  UserId next{account, user.value_or("")};
  return reader.in_turns([&](Work& work, Turn<>& turn) -> ApiResult<> {
    const auto& owners = work.directory().keys_by_owner();
    for (auto entry = owners.lower_bound(next); entry != owners.end(); ++entry) {
      next = entry->first;
      const bool is_other = user && next.name != *user;
      if (!account.empty() && (next.account != account || is_other)) break;
      if (!turn.has_time()) break;
      if (is_other) continue;
      for (const AccessKey* key : work.directory().keys_of(next)) keys.push_back(view_key(work, *key));
    }
    return {};
  });
}

ApiResult<api::List<api::Key>> list_keys(const Exchange& exchange, const api::KeyQuery& query,
                                         Reader& reader) {
  const service::Principal& principal = exchange.principal;
  std::optional<std::string> user = query.user;
  if (!principal.is_admin() && !principal.sees_all()) {
    if (user && *user != principal.user) return forbidden("Only an admin can see another user's keys.");
    user = principal.user;
  }
  BERTH_TRY(reader.leave_writer());
  const std::string account =
      BERTH_TRY(chosen_account(exchange, reader, {query.account, query.all_accounts}));
  if (user && !account.empty())
    BERTH_TRY(reader.look([&](Work& work) { return find_user(work, {account, *user}); }));
  api::List<api::Key> keys;
  BERTH_TRY(gather_keys(reader, account, user, keys.items));
  std::ranges::sort(keys.items, {},
                    [](const api::Key& key) { return std::tie(key.account_id, key.created_at, key.name); });
  return keys;
}

// Nobody can give themselves longer than they were given.
ApiResult<> check_own_keys_life(const Work& work, Time expires_at) {
  const AccessKey& present = *work.directory().find_key(work.principal().key_id);
  if (work.directory().find_user(present.owner())->origin == service::Origin::single_sign_on) {
    if (expires_at <= work.real_time() + kLongestSignedOnKey) return {};
    return forbidden(fmt::format("You come by single sign-on, so a key of your own must expire within {}.",
                                 format_duration(kLongestSignedOnKey)));
  }
  if (expires_at <= present.expires_at) return {};
  return forbidden(fmt::format("This key expires at {}, and cannot make you one that lasts longer.",
                               format_time(present.expires_at)));
}

ApiResult<AccessKey> make_key(const Exchange& exchange, const api::NewKey& request, Work& work) {
  const service::Principal& principal = exchange.principal;
  const std::string account = BERTH_TRY(chosen_account(exchange, work.state(), {request.account}));
  if (request.cluster && !principal.is_operator())
    return forbidden("Only the operator makes clusters' keys.");
  // An unset shell variable must not turn a limited key into the operator's.
  if (request.cluster && request.cluster->empty()) return invalid("cluster must not be empty.");
  if (request.cluster && request.user) return invalid("A cluster's key has no user.");
  if (request.cluster || (!request.user && account != principal.account)) {
    if (request.expires_in) return invalid("Only a user's key can expire: name the user.");
    return granted(service::create_access_key(work, account, request.name, request.cluster.value_or("")));
  }
  const UserId owner{account, request.user.value_or(principal.user)};
  if (!principal.controls(owner.account, owner.name))
    return forbidden("Only an admin makes keys for others.");
  const Time expires_at =
      request.expires_in ? std::min(work.real_time() + *request.expires_in, kForever) : kForever;
  if (owner == service::user_of(principal)) BERTH_TRY(check_own_keys_life(work, expires_at));
  return granted(service::create_user_key(work, owner, request.name, expires_at));
}

ApiResult<api::Key> create_key(const Exchange& exchange, const api::NewKey& request, Work& work) {
  const AccessKey key = BERTH_TRY(make_key(exchange, request, work));
  api::Key made = view_key(work, key);
  made.secret_access_key = key.secret;
  return made;
}

// A name stands for the caller's own key or, if they have none such, for the account's only one. The operator
// reaches every account, and so must give an id.
ApiResult<std::string> id_of_key(const Work& work, const std::string& id_or_name) {
  const service::Principal& principal = work.principal();
  const AccessKey* key = work.directory().find_key(id_or_name);
  if (key != nullptr && principal.controls(key->account, key->user)) return key->id;
  if (principal.is_operator()) return not_found("key", id_or_name);
  for (const AccessKey* own : work.directory().keys_of(service::user_of(principal))) {
    if (own->name == id_or_name) return own->id;
  }
  if (!principal.is_admin()) return not_found("key", id_or_name);
  const std::vector<const AccessKey*> named = work.directory().keys_named(principal.account, id_or_name);
  if (named.empty()) return not_found("key", id_or_name);
  if (named.size() == 1) return named.front()->id;
  return invalid(fmt::format("{} users have a key named {}. Give its id.", named.size(), quote(id_or_name)));
}

// A login would replace a key that it had lost, so it goes too.
ApiResult<api::Empty> revoke_key(const Exchange& exchange, api::Empty, Work& work) {
  const std::string id = BERTH_TRY(id_of_key(work, exchange.in.path("id")));
  const std::optional<sso::Login> login = sso::login_of_key(work, id);
  BERTH_TRY(granted(service::revoke_access_key(work, id)));
  if (login) sso::end_login(work, *login);
  return api::Empty();
}

}  // namespace

Routes key_routes() {
  return {
      route<api::kListKeys, list_keys>(Permission::account),
      route<api::kCreateKey, create_key>(Permission::account),
      route<api::kRevokeKey, revoke_key>(Permission::account),
  };
}

}  // namespace berth::server::rest
