#pragma once

// The people and robots of an account.

#include "api/keys.h"

namespace berth::api {

struct User {
  std::string name;
  std::string account_id;
  std::string account_name;
  Role role{};
  std::optional<std::string> email;  // Shown to admins, to auditors and to the user.
  NameOf<UserOrigin> origin;
  Time created_at;
  std::optional<std::string> added_by;  // As NAME, or as ACCOUNT/NAME if they are of another account.
  // With single sign-on, when their access stops unless the identity provider has confirmed it again.
  std::optional<Time> confirmed_until;
  static constexpr std::string_view kListKey = "users";
};
BERTH_REPLY(User, name, account_id, account_name, role, email, origin, created_at, added_by, confirmed_until)

struct UserQuery {
  Omittable<std::string> account;
  bool all_accounts = false;
  std::string search;  // Only those whose name or address has this in it, in any case.
  int limit = kDefaultPageSize;
  std::string after;
  static constexpr std::array kRules{kPageSizeRule};
};
BERTH_REQUEST(UserQuery, account, all_accounts, search, limit, after)

struct NewUser {
  std::string name;  // 1 to 64 letters, digits and . _ - @ : +
  Role role{};
  std::string email;
  Omittable<std::string> account;  // By default the caller's. Only the operator may name another.
  static constexpr std::array kRules{required("name"), required("role")};
};
BERTH_REQUEST(NewUser, name, role, email, account)

// A user with their first key, which has their name.
struct AddedUser {
  std::string name;
  std::string account_id;
  std::string account_name;
  Role role{};
  std::optional<std::string> email;
  std::string access_key_id;
  std::string secret_access_key;
};
BERTH_REPLY(AddedUser, name, account_id, account_name, role, email, access_key_id, secret_access_key)

struct UserChange {
  Omittable<Role> role;
  Omittable<std::string> email;  // Empty removes it.
  Omittable<std::string> account;
};
BERTH_REQUEST(UserChange, role, email, account)

struct NewRemoval {
  // By default the caller's or, for the operator, every account that has a user of this name.
  Omittable<std::string> account;
  Omittable<std::string> hand_over_to;  // Who gets their bookings and machines. By default the account does.
  bool end = false;                     // Cancel and terminate them instead, where that is possible.
  bool dry_run = false;
};
BERTH_REQUEST(NewRemoval, account, hand_over_to, end, dry_run)

// A booking or a machine of someone who is removed.
struct LeftBehind {
  std::string id;
  std::string instance_type;  // For pods, the GPU model.
  int count = 0;
  std::string state;
  Time start;
  std::optional<Time> end;
  bool ended = false;                 // Otherwise it is handed over.
  std::optional<std::string> reason;  // Why it could not be ended.
  Money refund;                       // Of a booking that is ended.
  Money forfeit;                      // What was paid for its unused time, and is not refunded.
};
BERTH_REPLY(LeftBehind, id, instance_type, count, state, start, end, ended, reason, refund, forfeit)

// What went with a user, in one account.
struct RemovedUser {
  User user;
  std::vector<Key> keys;       // Their own, with every session, sign-in link, stream and feed.
  std::vector<Key> keys_made;  // For others, in any account. These are revoked too.
  Names webhooks;              // Ids.
  Names key_pairs;             // The names of their SSH key pairs.
  std::vector<LeftBehind> bookings;
  std::vector<LeftBehind> machines;
  std::optional<std::string> handed_to;  // Null means the account.
  std::vector<User> users_added;         // Who stay.
  // Those that go on and may still let them in by SSH: their own, and any launched with their key pairs.
  Names open_machines;
  // Those whose every key is among keys_made, and who have no single sign-on. As NAME, or as ACCOUNT/NAME.
  Names left_without_key;
  std::map<std::string, std::string> account_names;  // By id, for the accounts of keys and keys_made.
};
BERTH_REPLY(RemovedUser, user, keys, keys_made, webhooks, key_pairs, bookings, machines, handed_to,
            users_added, open_machines, left_without_key, account_names)

struct Removal {
  std::vector<RemovedUser> removed;
  bool dry_run = false;
};
BERTH_REPLY(Removal, removed, dry_run)

struct NewUserImport {
  std::string file;  // The bytes of a CSV or other delimited file, in base64.
  Omittable<std::string>
      account;           // For rows that name none. By default the caller's, but the operator has no default.
  Omittable<Role> role;  // For new users whose rows name none. By default member.
  bool dry_run = false;
  // Replace the first key of each user who is listed, except the caller. One who has no key gets one anyway.
  bool new_keys = false;
  static constexpr std::array kRules{required_document("file")};
};
BERTH_REQUEST(NewUserImport, file, account, role, dry_run, new_keys)

BERTH_ENUM(ImportOutcome, added, changed, unchanged)

struct ImportedUser {
  int row = 0;  // As a spreadsheet numbers it.
  std::string name;
  std::string account_name;
  Role role{};
  std::optional<std::string> email;
  ImportOutcome outcome{};
  bool new_key = false;
  std::optional<std::string> access_key_id;  // Of the new key, unless it is a dry run.
  std::optional<std::string> secret_access_key;
};
BERTH_REPLY(ImportedUser, row, name, account_name, role, email, outcome, new_key, access_key_id,
            secret_access_key)

// If any row has a fault, nothing changes, and the error's message has a line for each fault.
struct UserImport {
  std::vector<ImportedUser> users;
  Names notes;  // How the file was read, such as which columns were left out.
  bool dry_run = false;
};
BERTH_REPLY(UserImport, users, notes, dry_run)

inline constexpr Operation<UserQuery, Page<User>> kListUsers{"GET", "/v1/users", "listUsers"};
inline constexpr Operation<NewUser, AddedUser> kAddUser{"POST", "/v1/users", "addUser"};
inline constexpr Operation<UserChange, User> kChangeUser{"PATCH", "/v1/users/{user}", "changeUser"};
inline constexpr Operation<NewRemoval, Removal> kRemoveUser{"POST", "/v1/users/{user}/removal", "removeUser"};
inline constexpr Operation<NewUserImport, UserImport> kImportUsers{"POST", "/v1/user-imports", "importUsers"};

}  // namespace berth::api
