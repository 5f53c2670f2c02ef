#include "service/identity/keyring.h"

#include <mutex>

namespace berth::service {
namespace {

Credential credential_of(const Memory& memory, const AccessKey& key) {
  const ledger::State& state = memory.ledger.state();
  const auto& account = state.get<ledger::Account>(key.account);
  const int rate = account.requests_per_second.value_or(state.policy().requests_per_second);
  const Role role = key.account == memory.head.operator_account ? Role::site_operator : Role::tenant;
  return {.principal = {key.account, key.id, key.cluster.empty() ? role : Role::controller, key.cluster},
          .secret = key.secret,
          .requests_per_second = memory.head.sandbox ? 0 : rate};
}

}  // namespace

Result<Credential, RequestError> Keyring::find(std::string_view key_id) const {
  const std::shared_lock lock(mutex_);
  if (!open_) return tl::unexpected(RequestError::unavailable);
  const auto found = credentials_.find(key_id);
  if (found == credentials_.end()) return tl::unexpected(RequestError::unknown_key);
  return found->second;
}

bool Keyring::is_open() const {
  const std::shared_lock lock(mutex_);
  return open_;
}

void Keyring::update(const Memory& memory, const Batch& committed) {
  // Only this thread writes, so it may read without the lock.
  const bool everything = !open_ || committed.changed_fleet;
  if (!everything && committed.changed_keys.empty() && committed.changed_accounts.empty()) return;
  const std::unique_lock lock(mutex_);
  open_ = true;
  for (const std::string& id : committed.changed_keys) credentials_.erase(id);
  for (const auto& [id, key] : memory.keys) {
    if (everything || committed.changed_keys.contains(id) ||
        committed.changed_accounts.contains(key.account)) {
      credentials_.insert_or_assign(id, credential_of(memory, key));
    }
  }
}

void Keyring::close() {
  const std::unique_lock lock(mutex_);
  open_ = false;
  credentials_.clear();
}

}  // namespace berth::service
