#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/core/result.h"
#include "service/identity/access_keys.h"
#include "service/identity/users.h"

namespace berth::store {
class Store;
}

namespace berth::service {

class Vault;

// Every user and key, indexed so that no question costs more than its answer. Work::directory() gives it.
// What it points to is good until the next change.
class Directory {
 public:
  // A key from before there were users gets an admin of its own name.
  static Result<Directory> load(store::Store& store, const Vault& vault, const std::string& operator_account);

  const std::map<UserId, User>& users() const { return users_; }
  const User* find_user(const UserId& id) const;
  const User* find_user_in_any_case(const UserId& id) const;
  std::size_t count_users(const std::string& account) const;
  std::vector<const User*> admins_of(const std::string& account) const;
  bool any_admin(const std::string& account, const std::function<bool(const User&)>& test) const;
  std::vector<const User*> users_named(const std::string& name) const;  // in any account, and any case
  std::vector<const User*> users_with_subject(const std::string& subject) const;
  std::vector<const User*> users_added_by(const UserId& adder) const;

  const AccessKey* find_key(std::string_view id) const;
  std::vector<const AccessKey*> keys_of(const UserId& owner) const;  // with no name, its clusters'
  std::vector<const AccessKey*> keys_made_by(const UserId& maker) const;
  std::vector<const AccessKey*> keys_named(const std::string& account, const std::string& name) const;
  const std::map<UserId, std::set<std::string>>& keys_by_owner() const { return keys_by_owner_; }

  Principal principal_of(const User& user) const;
  Principal principal_of(const AccessKey& key) const;

  Time confirmed_until(const AccessKey& key) const;

  // The real time from which it is refused, because it expires or its user is no longer confirmed.
  Time lapses_at(const AccessKey& key) const { return std::min(key.expires_at, confirmed_until(key)); }

 private:
  template <typename By, typename Id>
  using Index = std::map<By, std::set<Id>>;

  friend void save_user(Work& work, User user);
  friend void erase_user(Work& work, const UserId& id);
  friend void save_key(Work& work, const AccessKey& key);
  friend void erase_key(Work& work, std::string id);
  friend void tend_directory(Memory& memory);

  void put(const User& user);
  void put(const AccessKey& key);
  void drop_user(const UserId& id);
  void drop_key(const std::string& id);
  void index(const User& user, bool present);
  void index(const AccessKey& key, bool present);

  std::string operator_account_;
  std::map<UserId, User> users_;
  std::map<std::string, std::size_t> user_counts_;
  Index<std::string, UserId> admins_;
  Index<std::string, UserId> users_by_name_;  // in lower case
  Index<std::string, UserId> users_by_subject_;
  Index<UserId, UserId> users_by_adder_;
  std::map<std::string, AccessKey, std::less<>> keys_;
  Index<UserId, std::string> keys_by_owner_;
  Index<UserId, std::string> keys_by_maker_;
  Index<std::pair<std::string, std::string>, std::string> keys_by_name_;  // and account
  Index<Time, std::string> keys_by_expiry_;
  std::vector<std::string> adopted_keys_;  // whose users are not stored yet
};

// Empty for a controller, and for the server itself.
UserId user_of(const Principal& principal);

// The admin of a key that was asked for without a user.
User user_for(const AccessKey& key, Time now, const UserId& adder);

// These change the store and the directory together, and check nothing.
void save_user(Work& work, User user);
void erase_user(Work& work, const UserId& id);
void save_key(Work& work, const AccessKey& key);
void erase_key(Work& work, std::string id);

// Begins a batch: stores the users that load() made, and deletes keys that have expired.
void tend_directory(Memory& memory);

// Who would be an admin no longer, and which keys would go.
struct Departures {
  std::set<UserId> users;
  std::set<std::string> keys;
};

// Refuses what takes away the account's last admin who can get in, if the principal is of that account. The
// operator's account, whoever asks, keeps one who needs no identity provider and whose key does not expire.
ledger::Decision<> check_an_admin_stays(Work& work, const std::string& account, const Departures& going);

}  // namespace berth::service
