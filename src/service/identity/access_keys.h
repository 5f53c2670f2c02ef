#pragma once

// The keys that sign requests. Whether the principal may manage an account's keys is for the server to check.

#include <cstddef>
#include <string>
#include <vector>

#include "ledger/model/refusal.h"
#include "service/writer/work.h"

namespace berth::service {

inline constexpr std::size_t kMaxAccessKeys = 100;  // for one account

struct AccessKey {
  std::string id;
  std::string account;
  std::string name;     // unique in the account: 1 to 64 letters, digits and . _ - @ :
  std::string cluster;  // if set, the key may only speak for this cluster
  Time created_at{};
  std::string secret;  // given only by create_access_key()
};

// The account must exist, and so must the cluster if one is named.
ledger::Decision<AccessKey> create_access_key(Work& work, const std::string& account, const std::string& name,
                                              const std::string& cluster = {});

// An empty account lists everyone's.
std::vector<AccessKey> list_access_keys(Work& work, const std::string& account);

// An empty account reaches anyone's, by id. In force before the reply is given, on queued requests and open
// streams too. The operator's last key is refused.
ledger::Decision<AccessKey> revoke_access_key(Work& work, const std::string& account,
                                              const std::string& id_or_name);

}  // namespace berth::service
