#include "server/rest/user_views.h"

#include "server/rest/views.h"

namespace berth::server::rest {

std::optional<std::string> name_as_seen_from(const ledger::State& state, const std::string& account,
                                             const service::UserId& user) {
  if (user.name.empty() || user.account == account) return unless_empty(user.name);
  return account_name(state, user.account).value_or(user.account) + "/" + user.name;
}

api::User view_user(const service::Work& work, const service::User& user) {
  const auto& [account, name] = user.id;
  const bool sees_email = work.principal().sees_all() || work.principal().controls(account, name);
  return {.name = name,
          .account_id = account,
          .account_name = account_name(work.state(), account).value_or(""),
          .role = to_api<api::Role>(user.role),
          .email = sees_email ? unless_empty(user.email) : std::nullopt,
          .origin = std::string(ledger::name_of(user.origin)),
          .created_at = user.created_at,
          .added_by = name_as_seen_from(work.state(), account, user.added_by),
          .confirmed_until = unless_forever(user.confirmed_until)};
}

api::Key view_key(const service::Work& work, const service::AccessKey& key) {
  return {.access_key_id = key.id,
          .account_id = key.account,
          .name = key.name,
          .cluster = unless_empty(key.cluster),
          .created_at = key.created_at,
          .user = unless_empty(key.user),
          .made_by = name_as_seen_from(work.state(), key.account, key.made_by),
          .expires_at = unless_forever(key.expires_at)};
}

}  // namespace berth::server::rest
