#pragma once

// Removing a user, with all that lets them in or acts for them.

#include <optional>
#include <string>
#include <vector>

#include "service/identity/access_keys.h"
#include "service/identity/users.h"

namespace berth::service {

struct RemoveUsers {
  std::vector<UserId> users;  // which exist
  std::string heir;           // of their bookings and machines; empty leaves those to the account
  bool end = false;           // first cancel and terminate what can be
};

// A booking, a waiting request or a machine, as it was before.
template <typename R>
struct LeftBehind {
  R record;
  bool ended = false;
  std::string reason;  // why it could not be
  Money refund;
  Money forfeit;
};

struct RemovedUser {
  User user;
  std::vector<AccessKey> keys;
  std::vector<AccessKey> keys_made;  // for others
  std::vector<std::string> webhooks;
  std::vector<std::string> key_pairs;
  std::vector<LeftBehind<ledger::Reservation>> bookings;
  std::vector<LeftBehind<ledger::WaitingRequest>> requests;
  std::vector<LeftBehind<ledger::Instance>> machines;
  std::vector<User> users_added;
  std::vector<std::string> open_machines;  // that go on, and may hold their SSH key
};

// What remove_users() would do.
ledger::Decision<std::vector<RemovedUser>> rehearse_removal(Work& work, const RemoveUsers& command);

// In force before the reply is given. Sessions, sign-in links, streams and feeds end with their keys.
ledger::Decision<std::vector<RemovedUser>> remove_users(Work& work, const RemoveUsers& command);

}  // namespace berth::service
