#include "service/identity/access_keys.h"

#include <algorithm>
#include <tuple>

#include "base/core/text.h"
#include "base/crypto/crypto.h"
#include "service/storage/stored.h"
#include "service/writer/memory.h"

namespace berth::service {
namespace {

using ledger::Code;
using ledger::refuse;

bool is_key_name(std::string_view name) {
  constexpr std::string_view kAllowed = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-@:";
  return !name.empty() && name.size() <= 64 && name.find_first_not_of(kAllowed) == std::string_view::npos;
}

// As long as AWS's, for tools that check, but plainly not one of theirs.
std::string new_key_id(Effects& effects) {
  constexpr std::string_view kAlphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";
  std::string id = "BRTH";
  for (const char byte : effects.random_bytes(16)) id += kAlphabet[static_cast<unsigned char>(byte) % 32];
  return id;
}

}  // namespace

ledger::Decision<AccessKey> create_access_key(Work& work, const std::string& account, const std::string& name,
                                              const std::string& cluster) {
  if (work.state().find<ledger::Account>(account) == nullptr) {
    return refuse(Code::not_found, "There is no account {}", quote(account));
  }
  if (!cluster.empty() && work.state().find<ledger::Cluster>(cluster) == nullptr) {
    return refuse(Code::not_found, "There is no cluster {}", quote(cluster));
  }
  if (!is_key_name(name)) {
    return refuse(Code::invalid_value, "A key's name is 1 to 64 letters, digits and . _ - @ :, not {}",
                  quote(name));
  }
  const std::vector<AccessKey> held = list_access_keys(work, account);
  if (std::ranges::count(held, name, &AccessKey::name) > 0) {
    return refuse(Code::already_exists, "The account already has a key named {}", quote(name));
  }
  if (held.size() >= kMaxAccessKeys) {
    return refuse(Code::quota_exceeded, "An account may have {} keys; revoke one first", kMaxAccessKeys);
  }

  Memory& memory = work.memory();
  AccessKey key{.id = new_key_id(memory.effects),
                .account = account,
                .name = name,
                .cluster = cluster,
                .created_at = work.state().now(),
                .secret = crypto::base64_encode(memory.effects.random_bytes(30))};
  work.put_document(kAccessKeys, key.id, store::encode(key));
  work.audit(account);
  work.audit(key.id);
  memory.keys.emplace(key.id, key);
  memory.batch.changed_keys.insert(key.id);
  return key;
}

std::vector<AccessKey> list_access_keys(Work& work, const std::string& account) {
  std::vector<AccessKey> keys;
  for (const auto& [id, key] : work.memory().keys) {
    if (!account.empty() && key.account != account) continue;
    keys.emplace_back(key).secret.clear();
  }
  std::ranges::sort(keys, {},
                    [](const AccessKey& key) { return std::tie(key.account, key.created_at, key.name); });
  return keys;
}

ledger::Decision<AccessKey> revoke_access_key(Work& work, const std::string& account,
                                              const std::string& id_or_name) {
  const std::vector<AccessKey> keys = list_access_keys(work, account);
  auto key = std::ranges::find(keys, id_or_name, &AccessKey::id);
  if (key == keys.end() && !account.empty()) key = std::ranges::find(keys, id_or_name, &AccessKey::name);
  if (key == keys.end()) return refuse(Code::not_found, "There is no key {}", quote(id_or_name));

  const auto operates = [&](const AccessKey& any) {
    return any.account == work.operator_account() && any.cluster.empty();
  };
  if (operates(*key) && std::ranges::count_if(keys, operates) == 1) {
    return refuse(Code::conflict, "That is the operator's last key; create another first");
  }
  work.erase_document(kAccessKeys, key->id);
  work.audit(key->id);
  work.memory().keys.erase(key->id);
  work.memory().batch.changed_keys.insert(key->id);
  return *key;
}

}  // namespace berth::service
