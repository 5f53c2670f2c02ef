#include "buyer/account.h"

#include "base/core/text.h"
#include "base/crypto/crypto.h"

namespace berth::buyer {

Outcome<Account> Account::open(std::shared_ptr<providers::Provider> provider, const providers::Clock& clock) {
  std::string id = BERTH_TRY(provider->account_id());
  return Account{std::move(provider), &clock, std::move(id)};
}

std::string Account::name() const {
  return fmt::format("{} account {}", capabilities().name, id);
}

Outcome<Time> Account::provider_time() const {
  return BERTH_TRY(provider->viewpoint()).now;
}

std::string new_token() {
  return to_hex(crypto::random_bytes(16));
}

}  // namespace berth::buyer
