#include "api/users.h"

#include <algorithm>
#include <set>

#include "base/core/text.h"
#include "fleet/fault.h"
#include "server/rest/lookup.h"
#include "server/rest/user_views.h"
#include "server/rest/views.h"
#include "service/identity/directory.h"
#include "service/identity/removal.h"

namespace berth::server::rest {
namespace {

using service::User;
using service::UserId;

// A cursor is the last user of the page before, as ACCOUNT/NAME.
ApiResult<UserId> read_user_cursor(const std::string& after, const std::string& account) {
  if (after.empty()) return UserId{account, ""};
  const std::vector<std::string_view> parts = split(after, '/');
  if (parts.size() != 2 || (!account.empty() && parts[0] != account))
    return invalid(fmt::format("{} is not a cursor from this server.", quote(after)));
  return UserId{std::string(parts[0]), std::string(parts[1])};
}

ApiResult<api::Page<api::User>> list_users(const Exchange& exchange, const api::UserQuery& query,
                                           Reader& reader) {
  BERTH_TRY(reader.leave_writer());
  const std::string account =
      BERTH_TRY(chosen_account(exchange, reader, {query.account, query.all_accounts}));
  UserId last = BERTH_TRY(read_user_cursor(query.after, account));
  const std::string wanted = to_lower(query.search);
  api::Page<api::User> page;
  BERTH_TRY(reader.in_turns([&](Work& work, Turn<>& turn) -> ApiResult<> {
    const auto& users = work.directory().users();
    for (auto next = users.upper_bound(last); next != users.end(); ++next) {
      if (!account.empty() && next->first.account != account) break;
      if (!turn.has_time()) break;
      // The view is searched, so that nobody learns an address that they are not shown.
      api::User user = view_user(work, next->second);
      if (to_lower(user.name + "\n" + user.email.value_or("")).find(wanted) != std::string::npos) {
        if (std::ssize(page.items) == query.limit) page.next = last.account + "/" + last.name;
        if (page.next) break;
        page.items.push_back(std::move(user));
      }
      last = next->first;
    }
    return {};
  }));
  return page;
}

ApiResult<api::AddedUser> add_user(const Exchange& exchange, const api::NewUser& request, Work& work) {
  const UserId id{BERTH_TRY(chosen_account(exchange, work.state(), {request.account})), request.name};
  BERTH_TRY(granted(service::add_user(work, {id, to_ledger<service::Role>(request.role), request.email})));
  const service::AccessKey key = BERTH_TRY(granted(service::create_user_key(work, id, id.name)));
  return api::AddedUser{.name = id.name,
                        .account_id = id.account,
                        .account_name = account_name(work.state(), id.account).value_or(""),
                        .role = request.role,
                        .email = unless_empty(request.email),
                        .access_key_id = key.id,
                        .secret_access_key = key.secret};
}

ApiResult<const User*> find_user_in_any_case(const Work& work, const UserId& id) {
  const User* user = work.directory().find_user_in_any_case(id);
  return find_user(work, user != nullptr ? user->id : id);
}

ApiResult<api::User> change_user(const Exchange& exchange, const api::UserChange& request, Work& work) {
  const std::string account = BERTH_TRY(chosen_account(exchange, work.state(), {request.account}));
  User user = *BERTH_TRY(find_user_in_any_case(work, {account, exchange.in.path("user")}));
  if (!request.role && !request.email) return invalid("Give role or email.");
  if (user.origin == service::Origin::single_sign_on) {
    return refuse(409, "Conflict",
                  "The role and address of {} come from the identity provider. Change them there.",
                  user.id.name);
  }
  if (request.role) user.role = to_ledger<service::Role>(*request.role);
  if (request.email) user.email = *request.email;
  BERTH_TRY(granted(service::change_user(work, user)));
  return view_user(work, user);
}

// Every account's first key is named "default", and two departments may each have an "alex".
bool may_be_one_person(const std::vector<const User*>& users) {
  std::set<std::string> addresses;
  std::set<std::string> subjects;
  for (const User* user : users) {
    if (user->origin == service::Origin::key) return users.size() == 1;
    if (!user->email.empty()) addresses.insert(to_lower(user->email));
    if (!user->subject.empty()) subjects.insert(user->subject);
  }
  return addresses.size() <= 1 && subjects.size() <= 1;
}

ApiResult<std::vector<UserId>> chosen_leavers(const Exchange& exchange, const api::NewRemoval& request,
                                              const Work& work) {
  const std::string& name = exchange.in.path("user");
  if (request.account || !exchange.principal.is_operator()) {
    const std::string account = BERTH_TRY(chosen_account(exchange, work.state(), {request.account}));
    return std::vector{BERTH_TRY(find_user_in_any_case(work, {account, name}))->id};
  }
  const std::vector<const User*> users = work.directory().users_named(name);
  if (users.empty()) return refuse(404, "NotFound", "No account has a user {}.", quote(name));
  std::vector<UserId> ids;
  std::vector<std::string> places;
  for (const User* user : users) {
    ids.push_back(user->id);
    places.push_back(account_name(work.state(), user->id.account).value_or("") +
                     (user->email.empty() ? "" : " (" + user->email + ")"));
  }
  if (may_be_one_person(users)) return ids;
  std::ranges::sort(places);
  return refuse(409, "Conflict",
                "The users named {} in these accounts are not one person: {}. Name the account.", quote(name),
                fleet::some_of(places));
}

api::LeftBehind view_left(const service::LeftBehind<ledger::Reservation>& left) {
  const ledger::Reservation& booking = left.record;
  return {.id = booking.id,
          .instance_type =
              booking.form() == Form::pods ? booking.pods().shape.accelerator : booking.instance_type,
          .count = booking.count,
          .state = std::string(ledger::name_of(booking.state)),
          .start = booking.span.start,
          .end = unless_forever(booking.span.end),
          .ended = left.ended,
          .reason = unless_empty(left.reason),
          .refund = left.refund,
          .forfeit = left.forfeit};
}

api::LeftBehind view_left(const service::LeftBehind<ledger::WaitingRequest>& left) {
  const ledger::WaitingRequest& request = left.record;
  return {.id = request.id,
          .instance_type = request.choices.front().instance_type,
          .count = request.choices.front().count,
          .state = std::string(ledger::name_of(request.state)),
          .start = request.earliest_start,
          .end = request.earliest_start + request.length,
          .ended = left.ended,
          .reason = unless_empty(left.reason)};
}

api::LeftBehind view_left(const service::LeftBehind<ledger::Instance>& left) {
  const ledger::Instance& machine = left.record;
  return {.id = machine.id,
          .instance_type = machine.instance_type,
          .count = 1,
          .state = std::string(ledger::name_of(machine.state)),
          .start = machine.launched_at,
          .end = unless_forever(machine.timetable.terminate_at),
          .ended = left.ended,
          .reason = unless_empty(left.reason)};
}

// The same before and after the keys that are `going` have gone.
api::Names left_without_key(const Work& work, const service::RemovedUser& removed,
                            const std::set<std::string>& going) {
  std::set<UserId> owners;
  for (const service::AccessKey& key : removed.keys_made) owners.insert(key.owner());
  const auto goes = [&](const service::AccessKey* key) { return going.contains(key->id); };
  api::Names names;
  for (const UserId& id : owners) {
    const User* user = work.directory().find_user(id);
    if (user == nullptr || user->origin == service::Origin::single_sign_on) continue;
    if (std::ranges::all_of(work.directory().keys_of(id), goes))
      names.push_back(name_as_seen_from(work.state(), removed.user.id.account, id).value_or(id.name));
  }
  return names;
}

api::RemovedUser view_removed(const Work& work, const service::RemovedUser& removed, const std::string& heir,
                              const std::set<std::string>& going) {
  api::RemovedUser seen{.user = view_user(work, removed.user),
                        .webhooks = removed.webhooks,
                        .key_pairs = removed.key_pairs,
                        .handed_to = unless_empty(heir),
                        .open_machines = removed.open_machines,
                        .left_without_key = left_without_key(work, removed, going)};
  seen.account_names[seen.user.account_id] = seen.user.account_name;
  for (const service::AccessKey& key : removed.keys_made)
    seen.account_names[key.account] = account_name(work.state(), key.account).value_or("");
  for (const service::AccessKey& key : removed.keys) seen.keys.push_back(view_key(work, key));
  for (const service::AccessKey& key : removed.keys_made) seen.keys_made.push_back(view_key(work, key));
  for (const User& user : removed.users_added) seen.users_added.push_back(view_user(work, user));
  for (const auto& left : removed.bookings) seen.bookings.push_back(view_left(left));
  for (const auto& left : removed.requests) seen.bookings.push_back(view_left(left));
  for (const auto& left : removed.machines) seen.machines.push_back(view_left(left));
  return seen;
}

ApiResult<api::Removal> remove_user(const Exchange& exchange, const api::NewRemoval& request, Work& work) {
  if (request.hand_over_to && request.end) return invalid("Give either hand_over_to or end.");
  if (request.hand_over_to && request.hand_over_to->empty())
    return invalid("hand_over_to must not be empty.");
  const service::RemoveUsers command{BERTH_TRY(chosen_leavers(exchange, request, work)),
                                     request.hand_over_to.value_or(""), request.end};
  api::Removal removal{.dry_run = request.dry_run};
  const auto act = request.dry_run ? service::rehearse_removal : service::remove_users;
  const std::vector<service::RemovedUser> leavers = BERTH_TRY(granted(act(work, command)));
  std::set<std::string> going;
  for (const service::RemovedUser& removed : leavers) {
    for (const service::AccessKey& key : removed.keys_made) going.insert(key.id);
  }
  for (const service::RemovedUser& removed : leavers)
    removal.removed.push_back(view_removed(work, removed, command.heir, going));
  return removal;
}

}  // namespace

Routes user_routes() {
  return {
      route<api::kListUsers, list_users>(Permission::account),
      route<api::kAddUser, add_user>(Permission::admin),
      route<api::kChangeUser, change_user>(Permission::admin),
      route<api::kRemoveUser, remove_user>(Permission::admin),
  };
}

}  // namespace berth::server::rest
