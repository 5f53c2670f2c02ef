#include "service/identity/directory.h"

#include <algorithm>

#include "base/core/text.h"
#include "service/storage/stored.h"
#include "service/writer/memory.h"

namespace berth::service {
namespace {

// An expired key is refused whether or not it has been deleted, so the rest can wait for the next batch.
constexpr int kMostKeysSweptAtOnce = 100;

std::string document_name(const UserId& id) {
  return id.account + "/" + id.name;
}

template <typename By, typename Id>
void enter(std::map<By, std::set<Id>>& index, const By& by, const Id& id, bool present) {
  const auto entry = index.try_emplace(by).first;
  if (present) {
    entry->second.insert(id);
  } else {
    entry->second.erase(id);
  }
  if (entry->second.empty()) index.erase(entry);
}

template <typename By, typename Id, typename Table>
auto look_up(const std::map<By, std::set<Id>>& index, const By& by, const Table& table) {
  std::vector<const typename Table::mapped_type*> found;
  if (const auto entry = index.find(by); entry != index.end()) {
    for (const Id& id : entry->second) found.push_back(&table.at(id));
  }
  return found;
}

}  // namespace

Result<Directory> Directory::load(store::Store& store, const Vault& vault,
                                  const std::string& operator_account) {
  Directory directory;
  directory.operator_account_ = operator_account;
  for (const auto& [name, user] : BERTH_TRY(read_all<User>(store, vault, kUsers))) directory.put(user);
  auto keys = BERTH_TRY(read_all<AccessKey>(store, vault, kAccessKeys));
  for (auto& [id, key] : keys) {
    if (key.cluster.empty() && key.user.empty()) {
      key.user = key.name;
      directory.put(user_for(key, key.created_at, {}));
      directory.adopted_keys_.push_back(id);
    }
    if (key.cluster.empty() && directory.find_user(key.owner()) == nullptr)
      return fail("the database is damaged: the user of the key {} is missing", id);
    directory.put(key);
  }
  return directory;
}

const User* Directory::find_user(const UserId& id) const {
  const auto found = users_.find(id);
  return found == users_.end() ? nullptr : &found->second;
}

const User* Directory::find_user_in_any_case(const UserId& id) const {
  if (const User* exact = find_user(id)) return exact;
  const auto named = users_by_name_.find(to_lower(id.name));
  if (named == users_by_name_.end()) return nullptr;
  const auto first = named->second.lower_bound({id.account, ""});
  return first != named->second.end() && first->account == id.account ? find_user(*first) : nullptr;
}

std::size_t Directory::count_users(const std::string& account) const {
  const auto found = user_counts_.find(account);
  return found == user_counts_.end() ? 0 : found->second;
}

std::vector<const User*> Directory::admins_of(const std::string& account) const {
  return look_up(admins_, account, users_);
}

bool Directory::any_admin(const std::string& account, const std::function<bool(const User&)>& test) const {
  const auto admins = admins_.find(account);
  return admins != admins_.end() &&
         std::ranges::any_of(admins->second, [&](const UserId& id) { return test(users_.at(id)); });
}

std::vector<const User*> Directory::users_named(const std::string& name) const {
  return look_up(users_by_name_, to_lower(name), users_);
}

std::vector<const User*> Directory::users_with_subject(const std::string& subject) const {
  return look_up(users_by_subject_, subject, users_);
}

std::vector<const User*> Directory::users_added_by(const UserId& adder) const {
  return look_up(users_by_adder_, adder, users_);
}

const AccessKey* Directory::find_key(std::string_view id) const {
  const auto found = keys_.find(id);
  return found == keys_.end() ? nullptr : &found->second;
}

std::vector<const AccessKey*> Directory::keys_of(const UserId& owner) const {
  return look_up(keys_by_owner_, owner, keys_);
}

std::vector<const AccessKey*> Directory::keys_made_by(const UserId& maker) const {
  return look_up(keys_by_maker_, maker, keys_);
}

std::vector<const AccessKey*> Directory::keys_named(const std::string& account,
                                                    const std::string& name) const {
  return look_up(keys_by_name_, {account, name}, keys_);
}

Principal Directory::principal_of(const User& user) const {
  return {.account = user.id.account,
          .role = user.role,
          .user = user.id.name,
          .in_operators_account = user.id.account == operator_account_};
}

Principal Directory::principal_of(const AccessKey& key) const {
  Principal principal = key.cluster.empty() ? principal_of(users_.at(key.owner()))
                                            : Principal{.account = key.account, .cluster = key.cluster};
  principal.key_id = key.id;
  return principal;
}

Time Directory::confirmed_until(const AccessKey& key) const {
  return key.cluster.empty() ? users_.at(key.owner()).confirmed_until : kForever;
}

void Directory::put(const User& user) {
  drop_user(user.id);
  index(users_[user.id] = user, true);
}

void Directory::put(const AccessKey& key) {
  drop_key(key.id);
  index(keys_[key.id] = key, true);
}

void Directory::drop_user(const UserId& id) {
  if (const auto gone = users_.extract(id)) index(gone.mapped(), false);
}

void Directory::drop_key(const std::string& id) {
  if (const auto gone = keys_.extract(id)) index(gone.mapped(), false);
}

void Directory::index(const User& user, bool present) {
  std::size_t& count = user_counts_[user.id.account];
  count = present ? count + 1 : count - 1;
  enter(users_by_name_, to_lower(user.id.name), user.id, present);
  if (user.role == Role::admin) enter(admins_, user.id.account, user.id, present);
  if (!user.subject.empty()) enter(users_by_subject_, user.subject, user.id, present);
  if (!user.added_by.name.empty()) enter(users_by_adder_, user.added_by, user.id, present);
}

void Directory::index(const AccessKey& key, bool present) {
  enter(keys_by_owner_, key.owner(), key.id, present);
  enter(keys_by_name_, {key.account, key.name}, key.id, present);
  if (!key.made_by.name.empty()) enter(keys_by_maker_, key.made_by, key.id, present);
  if (key.expires_at < kForever) enter(keys_by_expiry_, key.expires_at, key.id, present);
}

UserId user_of(const Principal& principal) {
  return principal.user.empty() ? UserId() : UserId{principal.account, principal.user};
}

User user_for(const AccessKey& key, Time now, const UserId& adder) {
  return {
      .id = key.owner(), .role = Role::admin, .origin = Origin::key, .created_at = now, .added_by = adder};
}

void save_user(Work& work, User user) {
  Memory& memory = work.memory();
  if (const User* before = memory.directory.find_user(user.id))
    user.changed_role = before->changed_role || before->role != user.role;
  work.put_document(kUsers, document_name(user.id), store::encode(user));
  for (const AccessKey* key : memory.directory.keys_of(user.id)) memory.batch.changed_keys.insert(key->id);
  memory.directory.put(user);
}

void erase_user(Work& work, const UserId& id) {
  for (const AccessKey* key : work.directory().keys_of(id)) erase_key(work, key->id);
  work.erase_document(kUsers, document_name(id));
  work.memory().directory.drop_user(id);
}

void save_key(Work& work, const AccessKey& key) {
  work.put_document(kAccessKeys, key.id, store::encode(key));
  work.memory().batch.changed_keys.insert(key.id);
  work.memory().directory.put(AccessKey(key));
}

void erase_key(Work& work, std::string id) {
  work.erase_document(kAccessKeys, id);
  work.memory().directory.drop_key(id);
  work.memory().batch.changed_keys.insert(std::move(id));
}

void tend_directory(Memory& memory) {
  Directory& directory = memory.directory;
  const Request none;
  Work work(memory, none);
  for (const std::string& id : std::exchange(directory.adopted_keys_, {})) {
    const AccessKey key = directory.keys_.at(id);
    save_user(work, directory.users_.at(key.owner()));
    save_key(work, key);
  }
  const auto& expiries = directory.keys_by_expiry_;
  for (int swept = 0; swept < kMostKeysSweptAtOnce && !expiries.empty(); ++swept) {
    if (expiries.begin()->first > work.real_time()) return;
    erase_key(work, *expiries.begin()->second.begin());
  }
}

ledger::Decision<> check_an_admin_stays(Work& work, const std::string& account, const Departures& going) {
  const bool of_operator = account == work.operator_account();
  if (!of_operator && work.principal().account != account) return {};
  const Directory& directory = work.directory();
  const auto can_get_in = [&](const User& admin, const Departures& without) {
    if (without.users.contains(admin.id)) return false;
    if (admin.origin == Origin::single_sign_on)
      return !of_operator && admin.confirmed_until > work.real_time();
    return std::ranges::any_of(directory.keys_of(admin.id), [&](const AccessKey* key) {
      return !without.keys.contains(key->id) && (!of_operator || key->expires_at == kForever);
    });
  };
  if (directory.any_admin(account, [&](const User& admin) { return can_get_in(admin, going); })) return {};
  if (!directory.any_admin(account, [&](const User& admin) { return can_get_in(admin, {}); })) return {};
  return ledger::refuse(
      ledger::Code::conflict,
      "That would leave {} with no admin who has a key{}. Another admin must first make one "
      "of their own",
      of_operator ? "the operator's account" : "the account", of_operator ? " that does not expire" : "");
}

}  // namespace berth::service
