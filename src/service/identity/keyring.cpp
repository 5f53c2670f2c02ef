#include "service/identity/keyring.h"

#include <mutex>

namespace berth::service {

Result<Credential, RequestError> Keyring::find(std::string_view key_id) const {
  const std::shared_lock lock(mutex_);
  if (!open_) return tl::unexpected(RequestError::unavailable);
  const auto found = credentials_.find(key_id);
  if (found == credentials_.end()) return tl::unexpected(RequestError::unknown_key);
  Credential credential = found->second;
  credential.requests_per_second = rates_.at(credential.principal.account);
  return credential;
}

bool Keyring::is_open() const {
  const std::shared_lock lock(mutex_);
  return open_;
}

void Keyring::update(const Memory& memory, const Batch& committed) {
  // Only this thread writes, so it may read without the lock.
  const bool every_rate = !open_ || committed.changed_fleet;
  if (!every_rate && committed.changed_keys.empty() && committed.changed_accounts.empty()) return;
  const std::unique_lock lock(mutex_);
  if (every_rate) {
    for (const auto& [id, account] : memory.ledger.state().all<ledger::Account>()) take_rate(memory, id);
  }
  for (const std::string& id : committed.changed_accounts) take_rate(memory, id);
  if (!std::exchange(open_, true)) {
    for (const auto& [owner, ids] : memory.directory.keys_by_owner()) {
      for (const std::string& id : ids) take_key(memory.directory, id);
    }
  }
  for (const std::string& id : committed.changed_keys) take_key(memory.directory, id);
}

void Keyring::take_rate(const Memory& memory, const std::string& account) {
  const ledger::State& state = memory.ledger.state();
  const std::optional<int>& own = state.get<ledger::Account>(account).requests_per_second;
  rates_[account] = memory.head.sandbox ? 0 : own.value_or(state.policy().requests_per_second);
}

void Keyring::take_key(const Directory& directory, const std::string& id) {
  if (const AccessKey* key = directory.find_key(id)) {
    credentials_[id] = {.principal = directory.principal_of(*key),
                        .secret = key->secret,
                        .expires_at = key->expires_at,
                        .confirmed_until = directory.confirmed_until(*key)};
  } else {
    credentials_.erase(id);
  }
}

void Keyring::close() {
  const std::unique_lock lock(mutex_);
  open_ = false;
  credentials_.clear();
  rates_.clear();
}

}  // namespace berth::service
