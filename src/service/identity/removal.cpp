#include "service/identity/removal.h"

#include <algorithm>
#include <set>

#include "base/core/invariant.h"
#include "base/core/text.h"
#include "ledger/products/block/quotes.h"
#include "service/identity/directory.h"
#include "service/identity/key_pairs.h"
#include "service/mail/mail.h"
#include "service/webhooks/webhooks.h"

namespace berth::service {
namespace {

using ledger::Code;
using ledger::Instance;
using ledger::refuse;
using ledger::Reservation;
using ledger::WaitingRequest;

ledger::Decision<> check_heir(const Work& work, const UserId& leaver, const std::string& name) {
  if (name.empty()) return {};
  const std::string& account = work.state().get<ledger::Account>(leaver.account).name;
  const User* heir = work.directory().find_user({leaver.account, name});
  if (heir == nullptr)
    return refuse(Code::not_found, "The account {} has no user {} to hand over to", account, quote(name));
  if (heir->id == leaver) return refuse(Code::invalid_value, "{} cannot hand over to themselves", name);
  if (heir->role == Role::viewer)
    return refuse(Code::invalid_value, "{} is a viewer of {}, and so can have no bookings", name, account);
  return {};
}

// With an admin's rights in the account, which the operator may not be of.
ledger::Caller executor_for(const UserId& leaver) {
  return {.account = leaver.account};
}

LeftBehind<Reservation> fate_of(Work& work, const UserId& leaver, const Reservation& booking, bool end) {
  LeftBehind<Reservation> left{booking};
  if (!end) return left;
  const auto dates = work.preview(ledger::CancelReservation{executor_for(leaver), booking.id});
  left.ended = dates.has_value();
  if (!dates) left.reason = dates.error().message;
  if (dates) left.refund = dates->front().given_back.refund;
  if (dates) left.forfeit = dates->front().given_back.forfeit;
  return left;
}

LeftBehind<Instance> fate_of(Work& work, const UserId& leaver, const Instance& machine, bool end) {
  LeftBehind<Instance> left{machine};
  if (!end) return left;
  const auto decision = work.rehearse(ledger::TerminateInstances{executor_for(leaver), {machine.id}});
  left.ended = decision.has_value();
  if (!decision) left.reason = decision.error().message;
  return left;
}

void survey_holdings(Work& work, bool end, const std::set<std::string>& public_keys, RemovedUser& found) {
  const UserId& id = found.user.id;
  // Copies, since a rehearsal writes to the ledger before it undoes that.
  std::vector<Reservation> bookings;
  std::vector<Instance> machines;
  const ledger::Holdings& holdings = work.state().holdings(id.account);
  for (const auto& [serial, booking] : holdings.reservations) {
    if (booking->account == id.account && booking->user == id.name && !booking->finished())
      bookings.push_back(*booking);
  }
  for (const auto& [serial, request] : holdings.requests) {
    if (request->user == id.name) found.requests.push_back({*request, end});
  }
  for (const auto& [serial, machine] : holdings.instances) {
    if (machine->role() != ledger::Role::machine || machine->state == ledger::InstanceState::terminated ||
        machine->state == ledger::InstanceState::shutting_down) {
      continue;
    }
    if (machine->user == id.name) {
      machines.push_back(*machine);
    } else if (public_keys.contains(machine->machine().details.public_key)) {
      found.open_machines.push_back(machine->id);
    }
  }
  for (const Reservation& booking : bookings) found.bookings.push_back(fate_of(work, id, booking, end));
  for (const Instance& machine : machines) {
    if (!found.machines.emplace_back(fate_of(work, id, machine, end)).ended)
      found.open_machines.push_back(machine.id);
  }
}

RemovedUser survey_user(Work& work, const UserId& id, const RemoveUsers& command) {
  const Directory& directory = work.directory();
  const auto stays = [&](const UserId& other) { return std::ranges::count(command.users, other) == 0; };
  RemovedUser found{*directory.find_user(id)};
  for (const AccessKey* key : directory.keys_of(id)) found.keys.push_back(*key);
  for (const AccessKey* key : directory.keys_made_by(id)) {
    if (stays(key->owner())) found.keys_made.push_back(*key);
  }
  std::ranges::stable_sort(found.keys_made, {}, &AccessKey::owner);
  for (const User* user : directory.users_added_by(id)) {
    if (stays(user->id)) found.users_added.push_back(*user);
  }
  for (const Webhook& webhook : list_webhooks(work, id.account)) {
    if (webhook.user == id.name) found.webhooks.push_back(webhook.id);
  }
  std::set<std::string> public_keys;
  for (const KeyPair& pair : list_key_pairs(work, id.account)) {
    if (pair.user != id.name) continue;
    found.key_pairs.push_back(pair.name);
    public_keys.insert(pair.public_key);
  }
  survey_holdings(work, command.end, public_keys, found);
  return found;
}

// Ending one thing can change what is possible for the next, so the ledger has the last word.
template <typename R, typename Command>
void end_for_good(Work& work, LeftBehind<R>& left, const Command& command) {
  if (!left.ended) return;
  const auto decision = work.execute(command);
  if (!decision) left = {.record = left.record, .reason = decision.error().message};
}

void remove_one(Work& work, RemovedUser& removed, const std::string& heir) {
  const UserId& id = removed.user.id;
  work.audit(id.account);
  work.audit(audit_name(id));
  for (LeftBehind<Instance>& left : removed.machines)
    end_for_good(work, left, ledger::TerminateInstances{executor_for(id), {left.record.id}});
  for (LeftBehind<Reservation>& left : removed.bookings)
    end_for_good(work, left, ledger::CancelReservation{executor_for(id), left.record.id});
  invariant(work.execute(ledger::HandOver{id.account, id.name, heir}) &&
                work.execute(ledger::SetAllowance{id.account, id.name, {}}),
            "a leaver's things can be handed over, and their allowance cleared");
  for (const LeftBehind<Reservation>& left : removed.bookings) work.audit(left.record.id);
  for (const LeftBehind<WaitingRequest>& left : removed.requests) work.audit(left.record.id);
  for (const LeftBehind<Instance>& left : removed.machines) work.audit(left.record.id);
  for (const std::string& webhook : removed.webhooks) erase_webhook(work, webhook);
  for (const std::string& pair : removed.key_pairs) delete_key_pair(work, id.account, pair);
  for (const std::vector<AccessKey>* keys : {&removed.keys, &removed.keys_made}) {
    for (const AccessKey& key : *keys) {
      work.audit(key.id);
      erase_key(work, key.id);
    }
  }
  forget_mail(work, id);
  erase_user(work, id);
}

}  // namespace

ledger::Decision<std::vector<RemovedUser>> rehearse_removal(Work& work, const RemoveUsers& command) {
  Departures going{.users = {command.users.begin(), command.users.end()}};
  for (const UserId& id : command.users) {
    BERTH_TRY(check_heir(work, id, command.heir));
    for (const AccessKey* key : work.directory().keys_made_by(id)) going.keys.insert(key->id);
  }
  BERTH_TRY(check_an_admin_stays(work, work.operator_account(), going));
  BERTH_TRY(check_an_admin_stays(work, work.principal().account, going));
  std::vector<RemovedUser> removed;
  for (const UserId& id : command.users) removed.push_back(survey_user(work, id, command));
  return removed;
}

ledger::Decision<std::vector<RemovedUser>> remove_users(Work& work, const RemoveUsers& command) {
  std::vector<RemovedUser> removed = BERTH_TRY(rehearse_removal(work, command));
  // What could not be read would be left behind. The request fails instead.
  if (work.failed_read()) return removed;
  // First of all, or the room that their own bookings give up would fill them.
  for (RemovedUser& each : removed) {
    for (LeftBehind<WaitingRequest>& left : each.requests)
      end_for_good(work, left, ledger::LeaveWaitList{executor_for(each.user.id), left.record.id});
  }
  for (RemovedUser& each : removed) remove_one(work, each, command.heir);
  work.audit({}, command.end ? "ended what could be"
                             : "handed over to " + (command.heir.empty() ? "the account" : command.heir));
  return removed;
}

}  // namespace berth::service
