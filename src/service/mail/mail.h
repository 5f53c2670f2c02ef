#pragma once

// E-mail to people about what is theirs. A message is stored in the same batch as its cause, and MailSender
// takes it from there. See docs/mail.md.

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ledger/model/refusal.h"
#include "net/http/smtp.h"
#include "service/mail/notices.h"
#include "service/mail/outbox.h"
#include "service/mail/reminders.h"

namespace berth::service {

struct MailSettings {
  smtp::Server server;
  std::string from;
  std::string console_url;  // with no slash at its end; empty for no links
};

struct TestMessage {
  std::string to;
  std::function<void(smtp::Outcome)> done;
};

// Memory's part for mail.
struct Mail {
  std::optional<MailSettings> settings;
  std::uint64_t revision = 1;  // of the settings
  std::map<UserId, MailTopics> unwanted;
  Outbox outbox;
  Reminders reminders;

  // These last only until the end of the batch.
  std::map<UserId, Draft> drafts;
  std::vector<TestMessage> tests;
};

Result<> load_mail(Memory& memory);  // once the ledger is restored

// Drafts what a decision's changes call for. Their events must name their actor already.
void draft_mail(Memory& memory, const ledger::Changes& changes);
void draft_reminders(Memory& memory);

// Empty if they are gone, or have none.
std::string address_of(const Memory& memory, const UserId& recipient);

// The operator's. `server.starttls` is dropped on loopback, unless there is a user or an authority.
ledger::Decision<> set_mail_server(Work& work, MailSettings settings);
void turn_mail_off(Work& work);  // discards what waits

struct MailStatus {
  std::optional<MailSettings> settings;  // without the password
  std::int64_t pending = 0;
  MailProgress progress;
};
MailStatus mail_status(Work& work);

// One try, ahead of the queue, once the batch is durable. `done` is not called if the batch fails.
ledger::Decision<> send_test_message(Work& work, TestMessage test);

struct MailChoices {
  bool enabled = false;
  std::string address;
  MailTopics unwanted;
};

// Both are the principal's own.
MailChoices mail_choices(Work& work);
void choose_mail(Work& work, MailTopics unwanted);

// For a user who is removed: their choices go, and so does what waits for them.
void forget_mail(Work& work, const UserId& leaver);

}  // namespace berth::service
