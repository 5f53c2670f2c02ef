#include "service/mail/mail_sender.h"

#include "base/core/text.h"
#include "base/os/log.h"

namespace berth::service {
namespace {

constexpr Duration kLongestWaitForServer = 5 * kMinute;
constexpr Duration kLongestWaitForLetter = 30 * kMinute;

}  // namespace

void MailSender::prepare(Memory& memory) {
  Mail& mail = memory.mail;
  if (const auto attempt = round_.attempt; attempt && attempt->outcome) {
    round_.attempt.reset();
    record(memory, *attempt, *attempt->outcome);
  }
  round_.tests = std::exchange(mail.tests, {});
  round_.remind_at = kNever;
  if (mail.settings) {
    if (!round_.attempt && round_.revision != mail.revision) start_over(mail);
    draft_reminders(memory);
    post_drafts(memory);
    choose_next(memory);
    if (const Time due = mail.reminders.next_due(); due != kForever && !memory.head.sandbox)
      round_.remind_at = memory.time.uptime_at(due);
  } else {
    round_.turns.clear();
  }
  statistics_.mail_pending = mail.outbox.letters().size();
}

// New settings deserve a try at once.
void MailSender::start_over(const Mail& mail) {
  round_.revision = mail.revision;
  round_.server_failures = 0;
  round_.resume_at = {};
  round_.turns.clear();
  for (const auto& [id, letter] : mail.outbox.letters()) round_.turns.insert({.letter = id});
}

void MailSender::post_drafts(Memory& memory) {
  Mail& mail = memory.mail;
  for (const auto& [to, draft] : std::exchange(mail.drafts, {})) {
    Letter letter = draft.finish(to, memory.ledger.state(), mail.settings.value().console_url);
    letter.written_at = memory.time.now();
    if (const Result<std::string> id = mail.outbox.add(memory, letter)) {
      round_.turns.insert({.letter = *id});
    } else {
      give_up(memory, letter, id.error().message);
    }
  }
}

void MailSender::choose_next(Memory& memory) {
  const Mail& mail = memory.mail;
  const Milliseconds now = memory.clock.uptime();
  while (!round_.attempt && !round_.turns.empty() &&
         std::max(round_.resume_at, round_.turns.begin()->at) <= now) {
    Turn turn = std::move(round_.turns.extract(round_.turns.begin()).value());
    const auto found = mail.outbox.letters().find(turn.letter);
    if (found == mail.outbox.letters().end()) continue;
    const Letter& letter = found->second;
    Ration& ration = round_.rations[letter.to];
    if (ration.renews_at <= now) ration = {now + kHour, kMostInAnHour};
    std::string address = address_of(memory, letter.to);
    if (address.empty()) {
      give_up(memory, letter, "they no longer have an address");
    } else if (letter.moot_at <= memory.ledger.state().now()) {
      give_up(memory, letter, "the booking is over");
    } else if (letter.written_at + kLongestLife <= memory.time.now()) {
      give_up(memory, letter, fmt::format("it has waited for {}", format_duration(kLongestLife)));
    } else if (ration.left == 0) {
      turn.at = ration.renews_at;
      round_.turns.insert(std::move(turn));
    } else {
      smtp::Message message{letter.id,          letter.written_at, mail.settings.value().from,
                            std::move(address), letter.subject,    letter.body};
      round_.attempt = std::make_shared<Attempt>(Attempt{std::move(turn), std::move(message)});
    }
  }
}

void MailSender::record(Memory& memory, const Attempt& attempt, const smtp::Outcome& outcome) {
  using Kind = smtp::Failure::Kind;
  Outbox& outbox = memory.mail.outbox;
  const Milliseconds now = memory.clock.uptime();
  const bool server_failed = !outcome && outcome.error().kind == Kind::server;
  round_.server_failures = server_failed ? round_.server_failures + 1 : 0;
  round_.resume_at = now + (server_failed ? back_off(round_.server_failures, kLongestWaitForServer) : kPause);
  ++(outcome ? statistics_.mail_deliveries : statistics_.mail_failures);
  if (outcome) outbox.note_delivery(memory);

  const auto letter = outbox.letters().find(attempt.turn.letter);
  if (letter == outbox.letters().end()) return;
  if (outcome) {
    --round_.rations[letter->second.to].left;
    return outbox.erase(memory, attempt.turn.letter);
  }
  const std::string& error = outcome.error().message;
  if (outcome.error().kind == Kind::refused) return give_up(memory, letter->second, error);
  log::warning("mail failed", {{"message", attempt.turn.letter}, {"error", error}});
  outbox.note_error(memory,
                    server_failed ? error : fmt::format("will try {} again: {}", attempt.message.to, error));
  Turn turn = attempt.turn;
  if (!server_failed) turn.at = now + back_off(++turn.failures, kLongestWaitForLetter);
  round_.turns.insert(std::move(turn));
}

void MailSender::give_up(Memory& memory, const Letter& letter, std::string_view why) {
  const std::string error =
      fmt::format("gave up on \"{}\" for {} of {}: {}", letter.subject, letter.to.name,
                  memory.ledger.state().get<ledger::Account>(letter.to.account).name, why);
  ++statistics_.mail_dropped;
  log::warning("mail dropped", {{"error", error}});
  memory.mail.outbox.note_drop(memory, error);
  memory.mail.outbox.erase(memory, letter.id);
}

void MailSender::proceed(const Memory& memory) {
  send_tests(memory);
  if (!round_.attempt || std::exchange(round_.attempt->begun, true)) return;
  memory.effects.mail(memory.mail.settings.value().server, round_.attempt->message,
                      [kept = round_.attempt](smtp::Outcome outcome) { kept->outcome = std::move(outcome); });
}

void MailSender::send_tests(const Memory& memory) {
  const std::optional<MailSettings>& settings = memory.mail.settings;
  for (TestMessage& test : std::exchange(round_.tests, {})) {
    if (!settings || !round_.test_under_way.expired()) {
      test.done(tl::unexpected(
          smtp::Failure{.message = settings ? "another test is under way" : "mail has been turned off"}));
      continue;
    }
    const auto kept = std::make_shared<TestMessage>(std::move(test));
    round_.test_under_way = kept;
    memory.effects.mail(
        settings->server,
        {.id = "test-" + to_hex(memory.effects.random_bytes(8)),
         .date = memory.time.now(),
         .from = settings->from,
         .to = kept->to,
         .subject = "A test from Berth",
         .body = "The operator of a Berth server asked for this message, to see that mail works.\n"},
        [kept](smtp::Outcome outcome) { kept->done(std::move(outcome)); });
  }
}

Milliseconds MailSender::next_due() const {
  if (round_.attempt) return round_.attempt->outcome ? Milliseconds() : round_.remind_at;
  if (round_.turns.empty()) return round_.remind_at;
  return std::min(round_.remind_at, std::max(round_.resume_at, round_.turns.begin()->at));
}

}  // namespace berth::service
