#include "service/identity/access_keys.h"

#include <algorithm>

#include "base/core/text.h"
#include "base/crypto/crypto.h"
#include "service/identity/directory.h"
#include "service/writer/memory.h"

namespace berth::service {
namespace {

using ledger::Code;
using ledger::refuse;

// As long as AWS's, for tools that check, but plainly not one of theirs.
std::string new_key_id(Effects& effects) {
  constexpr std::string_view kAlphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";
  std::string id = "BRTH";
  for (const char byte : effects.random_bytes(16)) id += kAlphabet[static_cast<unsigned char>(byte) % 32];
  return id;
}

// In CSV, one that began with a plus would be taken for a formula, and escaped.
std::string new_secret(Effects& effects) {
  std::string secret;
  while (secret.empty() || secret.starts_with('+')) secret = crypto::base64_encode(effects.random_bytes(30));
  return secret;
}

// Such keys are known by their own names, so those are unique in the account.
bool stands_alone(const Directory& directory, const AccessKey& key) {
  const User* user = directory.find_user(key.owner());
  return user == nullptr || user->origin == Origin::key;
}

ledger::Decision<> check_new_key(const Directory& directory, const AccessKey& key) {
  if (!is_user_name(key.name)) {
    return refuse(Code::invalid_value, "A key's name is 1 to 64 letters, digits and . _ - @ : +, not {}",
                  quote(key.name));
  }
  const auto is_alone = [&](const AccessKey* other) { return stands_alone(directory, *other); };
  if (is_alone(&key) && std::ranges::any_of(directory.keys_named(key.account, key.name), is_alone))
    return refuse(Code::already_exists, "The account already has a key named {}", quote(key.name));
  const std::vector<const AccessKey*> held = directory.keys_of(key.owner());
  if (std::ranges::count(held, key.name, &AccessKey::name) > 0)
    return refuse(Code::already_exists, "{} already has a key named {}", key.user, quote(key.name));
  if (held.size() >= kMaxAccessKeys) {
    return refuse(Code::quota_exceeded, "{} may have {} keys; revoke one first",
                  key.user.empty() ? "An account's clusters" : "A user", kMaxAccessKeys);
  }
  return {};
}

AccessKey issue(Work& work, AccessKey key) {
  Effects& effects = work.memory().effects;
  key.id = new_key_id(effects);
  key.secret = new_secret(effects);
  key.created_at = work.state().now();
  key.made_by = user_of(work.principal());
  save_key(work, key);
  work.audit(key.account);
  work.audit(key.id);
  return key;
}

}  // namespace

ledger::Decision<AccessKey> create_user_key(Work& work, const UserId& owner, const std::string& name,
                                            Time expires_at) {
  if (work.directory().find_user(owner) == nullptr)
    return refuse(Code::not_found, "There is no user {}", quote(owner.name));
  if (expires_at <= work.real_time())
    return refuse(Code::invalid_value, "A key cannot expire at {}, which has passed",
                  format_time(expires_at));
  const AccessKey key{.account = owner.account, .name = name, .user = owner.name, .expires_at = expires_at};
  BERTH_TRY(check_new_key(work.directory(), key));
  return issue(work, key);
}

ledger::Decision<AccessKey> create_access_key(Work& work, const std::string& account, const std::string& name,
                                              const std::string& cluster) {
  if (work.state().find<ledger::Account>(account) == nullptr)
    return refuse(Code::not_found, "There is no account {}", quote(account));
  if (!cluster.empty() && work.state().find<ledger::Cluster>(cluster) == nullptr)
    return refuse(Code::not_found, "There is no cluster {}", quote(cluster));
  const AccessKey key{
      .account = account, .name = name, .cluster = cluster, .user = cluster.empty() ? name : ""};
  // Keys' names may differ in their capitals alone, and so may those of the users who are made for them.
  const User* namesake = work.directory().find_user_in_any_case(key.owner());
  if (namesake != nullptr && namesake->origin != Origin::key) {
    return refuse(Code::already_exists, "The account has a user named {}. Say whose key this is to be",
                  quote(namesake->id.name));
  }
  BERTH_TRY(check_new_key(work.directory(), key));
  if (cluster.empty() && work.directory().find_user(key.owner()) == nullptr)
    save_user(work, user_for(key, work.state().now(), user_of(work.principal())));
  return issue(work, key);
}

ledger::Decision<> revoke_access_key(Work& work, const std::string& id) {
  const AccessKey* key = work.directory().find_key(id);
  if (key == nullptr) return refuse(Code::not_found, "There is no key {}", quote(id));
  const bool of_operator = key->account == work.operator_account();
  if ((of_operator || !stands_alone(work.directory(), *key)) &&
      !check_an_admin_stays(work, key->account, {.keys = {id}})) {
    return refuse(Code::conflict, "That is the {}'s last key; create another first",
                  of_operator ? "operator" : "last admin");
  }
  work.audit(id);
  erase_key(work, id);
  return {};
}

}  // namespace berth::service
