#include "service/identity/users.h"

#include <array>

#include "base/core/text.h"
#include "net/http/smtp.h"
#include "service/identity/directory.h"

namespace berth::ledger {

template <>
std::span<const std::string_view> names_of<service::Role>() {
  static constexpr auto kNames = std::to_array<std::string_view>({"viewer", "member", "admin"});
  return kNames;
}

template <>
std::span<const std::string_view> names_of<service::Origin>() {
  static constexpr auto kNames = std::to_array<std::string_view>({"added", "key", "single-sign-on"});
  return kNames;
}

}  // namespace berth::ledger

namespace berth::service {
namespace {

using ledger::Code;
using ledger::refuse;

constexpr std::size_t kLongestUserName = 64;

}  // namespace

bool is_user_name(std::string_view name) {
  constexpr std::string_view kAllowed =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-@:+";
  // Clients take dots alone for a step in a URL's path.
  return name.size() <= kLongestUserName && name.find_first_not_of(kAllowed) == std::string_view::npos &&
         name.find_first_not_of('.') != std::string_view::npos;
}

ledger::Decision<> check_email(const User& user) {
  if (user.email.empty() || smtp::is_address(user.email)) return {};
  return refuse(Code::invalid_value, "{} is not an e-mail address such as ada@example.org",
                quote(user.email));
}

ledger::Decision<> check_new_user(Work& work, const User& user) {
  const UserId& id = user.id;
  if (work.state().find<ledger::Account>(id.account) == nullptr)
    return refuse(Code::not_found, "There is no account {}", quote(id.account));
  if (!is_user_name(id.name)) {
    return refuse(Code::invalid_value, "A user's name is 1 to {} letters, digits and . _ - @ : +, not {}",
                  kLongestUserName, quote(id.name));
  }
  BERTH_TRY(check_email(user));
  if (const User* other = work.directory().find_user_in_any_case(id))
    return refuse(Code::already_exists, "The account already has a user named {}", quote(other->id.name));
  if (work.directory().count_users(id.account) >= kMaxUsers)
    return refuse(Code::quota_exceeded, "An account may have {} users; remove one first", kMaxUsers);
  return {};
}

ledger::Decision<User> add_user(Work& work, User user) {
  BERTH_TRY(check_new_user(work, user));
  user.created_at = work.state().now();
  user.added_by = user_of(work.principal());
  save_user(work, user);
  work.audit(user.id.account);
  work.audit(audit_name(user.id), fmt::format("as {}", ledger::name_of(user.role)));
  return user;
}

ledger::Decision<> change_user(Work& work, const User& user) {
  const User* before = work.directory().find_user(user.id);
  if (before == nullptr) return refuse(Code::not_found, "There is no user {}", quote(user.id.name));
  if (user == *before) return {};
  BERTH_TRY(check_email(user));
  if (user.role != Role::admin || (user.origin == Origin::single_sign_on && before->origin != user.origin))
    BERTH_TRY(check_an_admin_stays(work, user.id.account, {.users = {user.id}}));
  if (user.role != before->role || user.email != before->email || user.origin != before->origin) {
    work.audit(user.id.account);
    work.audit(audit_name(user.id),
               user.role == before->role
                   ? ""
                   : fmt::format("from {} to {}", ledger::name_of(before->role), ledger::name_of(user.role)));
  }
  save_user(work, user);
  return {};
}

std::string audit_name(const UserId& user) {
  return "user/" + user.name;
}

}  // namespace berth::service
