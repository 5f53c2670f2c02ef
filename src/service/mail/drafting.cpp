// Who hears of what.

#include <set>
#include <utility>
#include <variant>

#include "api/mail.h"
#include "service/mail/mail.h"
#include "service/writer/memory.h"

namespace berth::service {
namespace {

// What is nobody's in particular is for the account's admins.
std::vector<const User*> readers_for(const Memory& memory, const UserId& owner) {
  if (const User* user = memory.directory.find_user(owner)) return {user};
  std::vector<const User*> admins = memory.directory.admins_of(owner.account);
  std::erase_if(admins, [&](const User* admin) { return admin->confirmed_until <= memory.time.now(); });
  return admins;
}

void draft_notice(Memory& memory, const Notice& notice, const UserId& owner, const UserId& actor = {}) {
  for (const User* reader : readers_for(memory, owner)) {
    const auto chosen = memory.mail.unwanted.find(reader->id);
    const bool unwanted = chosen != memory.mail.unwanted.end() && chosen->second.contains(notice.topic);
    const bool own_doing = reader->id == actor && notice.topic == api::name_of(api::MailTopic::changed);
    if (!reader->email.empty() && !unwanted && !own_doing) memory.mail.drafts[reader->id].add(notice);
  }
}

}  // namespace

void draft_mail(Memory& memory, const ledger::Changes& changes) {
  if (!memory.mail.settings) return;
  const ledger::State& state = memory.ledger.state();
  for (const ledger::RecordChange& change : changes.records) {
    if (const auto* reservation = std::get_if<ledger::Reservation>(&change.record))
      memory.mail.reminders.track(*reservation, state.now());
  }
  // With no driver, a machine shuts down and is terminated in one decision, which is one piece of news.
  std::set<std::pair<UserId, std::string>> told;
  for (const ledger::Event& event : changes.events) {
    const UserId owner{event.account, event.user};
    const std::optional<Notice> notice = notice_of(event, state, memory.head.operator_account);
    if (notice && told.emplace(owner, notice->text).second)
      draft_notice(memory, *notice, owner, {event.actor_account, event.actor});
  }
}

void draft_reminders(Memory& memory) {
  const ledger::State& state = memory.ledger.state();
  for (const std::string& id : memory.mail.reminders.take_due(state.now())) {
    const auto* booking = state.find<ledger::Reservation>(id);
    if (booking == nullptr || booking->finished()) continue;
    draft_notice(memory, notice_of_start(*booking, booking->account, state),
                 {booking->account, booking->user});
    for (const ledger::AccountId& account : booking->shared_with())
      draft_notice(memory, notice_of_start(*booking, account, state), {account, ""});
  }
}

std::string address_of(const Memory& memory, const UserId& recipient) {
  const User* user = memory.directory.find_user(recipient);
  return user == nullptr ? "" : user->email;
}

}  // namespace berth::service
