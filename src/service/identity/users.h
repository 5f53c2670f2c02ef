#pragma once

// The people and robots of each account. Whether the principal may manage them is for the server to check.
// They are looked up in the Directory, and removed by removal.h.

#include <compare>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "ledger/model/names.h"
#include "ledger/model/refusal.h"
#include "service/identity/principal.h"
#include "service/writer/work.h"

namespace berth::service {

inline constexpr std::size_t kMaxUsers = 20'000;  // in one account

struct UserId {
  std::string account;
  std::string name;

  auto operator<=>(const UserId&) const = default;
};

enum class Origin : std::uint8_t {
  added,
  key,  // made for a key that was asked for without a user, such as an account's first
  single_sign_on,
};

struct User {
  UserId id;
  Role role = Role::member;
  std::string email;
  Origin origin = Origin::added;
  std::string subject;  // by which the identity provider knows them
  // From this real time on, their keys, sessions, streams, feeds and webhooks do nothing until it is moved.
  Time confirmed_until = kForever;
  Time created_at{};
  UserId added_by;            // empty if the server did
  bool changed_role = false;  // ever; save_user() keeps it

  bool operator==(const User&) const = default;
};

// 1 to 64 letters, digits and . _ - @ : +
bool is_user_name(std::string_view name);

// That mail can be sent to their address, if they have one.
ledger::Decision<> check_email(const User& user);

// What add_user() would say. A name is also taken if it differs from another's only in its capitals.
ledger::Decision<> check_new_user(Work& work, const User& user);

// Sets created_at, and added_by from the principal. The user has no key yet.
ledger::Decision<User> add_user(Work& work, User user);

// Replaces the user who has this id. It is in force before the reply is given, on queued requests and open
// streams too. An account's last admin stays one, unless the operator or the server itself says otherwise;
// the operator's last stays one whoever asks. A change of confirmed_until alone adds nothing to the audit
// entry.
ledger::Decision<> change_user(Work& work, const User& user);

// How the audit trail names a user among an entry's resources.
std::string audit_name(const UserId& user);

}  // namespace berth::service

namespace berth::ledger {

template <>
std::span<const std::string_view> names_of<service::Role>();
template <>
std::span<const std::string_view> names_of<service::Origin>();

}  // namespace berth::ledger
