#pragma once

// The keys that sign requests. Whether the principal may manage a user's keys is for the server to check.
// They are looked up in the Directory.

#include <cstddef>
#include <string>

#include "ledger/model/refusal.h"
#include "service/identity/users.h"
#include "service/writer/work.h"

namespace berth::service {

inline constexpr std::size_t kMaxAccessKeys = 100;  // for one user, and for one account's clusters

struct AccessKey {
  std::string id;
  std::string account;
  std::string name;     // 1 to 64 letters, digits and . _ - @ : +
  std::string cluster;  // if set, the key has no user and may only speak for this cluster
  Time created_at{};
  std::string secret;
  std::string user;
  UserId made_by;              // empty if the server did, or a version that had no users
  Time expires_at = kForever;  // real time

  UserId owner() const { return {account, user}; }
};

// Its name must differ from those of the user's other keys. Its maker is the principal.
ledger::Decision<AccessKey> create_user_key(Work& work, const UserId& owner, const std::string& name,
                                            Time expires_at = kForever);

// A key that is asked for without a user. Unless it is a cluster's, it gets an admin of the same name.
ledger::Decision<AccessKey> create_access_key(Work& work, const std::string& account, const std::string& name,
                                              const std::string& cluster = {});

// In force before the reply is given, on queued requests and open streams too. The operator's last key is
// refused, and so is an account's giving up the last key of its last admin, if that is someone who was added.
ledger::Decision<> revoke_access_key(Work& work, const std::string& id);

}  // namespace berth::service
