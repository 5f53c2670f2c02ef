#include "service/mail/mail.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <memory>

#include "ledger/idle/measured_use.h"
#include "service/rig.h"

namespace berth::service {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using Trouble = smtp::Failure::Kind;

class Mailing : public testing::Test {
 protected:
  Mailing() {
    EXPECT_TRUE(rig.with([&](Work& work) { return add_user(work, {.id = bo, .email = "bo@example.org"}); }));
    EXPECT_TRUE(set({"smtp://mail.example.org"}));
  }

  ledger::Decision<> set(const smtp::Server& server) {
    return rig.with([&](Work& work) { return set_mail_server(work, {server, "gpus@example.org"}); });
  }

  MailStatus status() { return rig.with(mail_status); }

  std::string book_for_bo(std::optional<Time> start = {}, Time end = kForever) {
    ledger::CreateReservation command{.zone = "us-east-1a", .instance_type = "p5.48xlarge", .count = 1};
    command.caller.account = bo.account;
    command.caller.user = bo.name;
    command.start = start;
    command.end = end;
    return rig.with([&](Work& work) { return work.execute(command); }).value();
  }

  Answer revoke(const std::string& id) {
    return rig.ask([&](Work& work) { return Reply{.status = work.execute(ledger::Revoke{id}) ? 200 : 400}; });
  }

  // Answers the one message that is under way.
  smtp::Message answer(std::optional<Trouble> trouble = {}) {
    EXPECT_EQ(rig.effects.mailings.size(), 1U);
    const FakeEffects::Mailing mailing = rig.effects.mailings.at(0);
    rig.effects.mailings.clear();
    mailing.done(trouble ? tl::unexpected(smtp::Failure{*trouble, "no"}) : smtp::Outcome());
    rig.settle();
    return mailing.message;
  }

  Rig rig;
  UserId bo{rig.principal.account, "bo"};
};

TEST_F(Mailing, NothingIsSentForACauseThatWasNotStored) {
  const std::string id = book_for_bo();
  rig.disk.fault = [](std::string_view statement) {
    return statement.starts_with("COMMIT") ? FakeDisk::Fault::refused : FakeDisk::Fault::none;
  };
  EXPECT_FALSE(revoke(id));
  EXPECT_TRUE(rig.effects.mailings.empty());
  rig.disk.fault = {};
  rig.restart();
  EXPECT_EQ(status().pending, 0);
}

TEST_F(Mailing, IdleWorkIsWarnedAndThenTakenBack) {
  Fleet fleet = four_nodes();
  fleet.policy.reclaim_idle_after = 20 * kMinute;
  ASSERT_TRUE(rig.with([&](Work& work) { return work.change_fleet(fleet); }));
  const std::string booking = book_for_bo();
  ledger::RunInstances launch{.caller = {bo.account, "us-east-1", bo.name}, .instance_type = "p5.48xlarge"};
  launch.preference = ledger::Preference::none;
  const ledger::Instance machine = rig.with([&](Work& work) { return work.execute(launch); }).value().at(0);
  const auto readings = std::make_shared<ledger::GpuReadings>();
  for (int gpu = 0; gpu < 8; ++gpu) (*readings)[rig.state().get(machine.id).node][gpu] = {};
  const auto news_after_idling = [&] {
    rig.pass(10 * kMinute);
    EXPECT_TRUE(rig.with([&](Work& work) {
      const Time now = work.state().now();
      return work.execute(ledger::ReportUse{{now - 10 * kMinute, now}, readings, {booking, machine.id}});
    }));
    return answer().body;
  };
  const std::string since = ": its GPUs have been idle since 2027-01-04T09:00:00Z.";
  const std::string advice = since + " Use them by 2027-01-04T09:20:00Z to keep it";
  EXPECT_THAT(news_after_idling(), AllOf(HasSubstr(booking + " is about to be taken back" + advice),
                                         HasSubstr(machine.id + " is about to be stopped" + advice)));
  EXPECT_THAT(news_after_idling(), AllOf(HasSubstr(booking + " was taken back" + since),
                                         HasSubstr(machine.id + " was stopped" + since)));
}

TEST_F(Mailing, AMessageIsTheSameAtEveryTry) {
  ASSERT_TRUE(revoke(book_for_bo()));
  const smtp::Message first = answer(Trouble::server);
  for (const int seconds : {1, 2, 4}) {
    EXPECT_EQ(rig.writer->next_due(), rig.clock.uptime() + Duration(seconds));
    rig.pass(Duration(seconds));
    answer(Trouble::server);
  }
  rig.restart();
  EXPECT_EQ(smtp::format_message(answer()).value(), smtp::format_message(first).value());
  rig.restart();
  EXPECT_TRUE(rig.effects.mailings.empty());
}

TEST_F(Mailing, WhatHasWaitedTooLongIsGivenUpOn) {
  ASSERT_TRUE(revoke(book_for_bo()));
  answer(Trouble::deferred);
  rig.pass(MailSender::kLongestLife);
  EXPECT_TRUE(rig.effects.mailings.empty());
  EXPECT_EQ(status().progress.dropped, 1);
  EXPECT_TRUE(status().progress.last_error.ends_with("for bo of operator: it has waited for 2d"));
}

TEST_F(Mailing, AReminderWakesTheWriterAndIsMootOnceTheBookingIsOver) {
  const std::string id = book_for_bo(kStart + kDay, kStart + kDay + 3 * kHour);
  EXPECT_EQ(rig.writer->next_due(), rig.clock.uptime() + kDay - Reminders::kLead);
  rig.pass(kDay - Reminders::kLead);
  EXPECT_EQ(answer(Trouble::server).subject, "Booking " + id + " is about to start");
  rig.pass(4 * kHour);
  EXPECT_TRUE(rig.effects.mailings.empty());
  EXPECT_TRUE(status().progress.last_error.ends_with("the booking is over"));
}

TEST_F(Mailing, OnePersonGetsOnlySoMuch) {
  for (int count = 0; count <= Outbox::kMostForOnePerson; ++count) ASSERT_TRUE(revoke(book_for_bo()));
  EXPECT_EQ(status().progress.dropped, 1);
  for (int count = 0; count < MailSender::kMostInAnHour; ++count) {
    answer();
    EXPECT_TRUE(rig.effects.mailings.empty());
    rig.pass(MailSender::kPause);
  }
  EXPECT_TRUE(rig.effects.mailings.empty());
  EXPECT_EQ(status().pending, Outbox::kMostForOnePerson - MailSender::kMostInAnHour);
  rig.pass(kHour);
  answer();
}

TEST_F(Mailing, OneAccountLeavesRoomForTheOthers) {
  const auto fill = [](Work& work) {
    Outbox outbox;
    const auto add = [&](const std::string& account, int person) {
      return outbox.add(work.memory(), {.to = {account, std::to_string(person)}}).has_value();
    };
    for (int person = 0; person < Outbox::kMostForOneAccount; ++person) EXPECT_TRUE(add("lab", person));
    EXPECT_FALSE(add("lab", 0));
    EXPECT_TRUE(add("other", 0));
    outbox.erase_all_to(work.memory(), {"lab", "1"});
    EXPECT_TRUE(add("lab", 0));
    return outbox.letters().size();
  };
  EXPECT_EQ(rig.with(fill), Outbox::kMostForOneAccount + 1U);
}

TEST_F(Mailing, TlsIsRequiredButOnLoopbackOrWhenWaived) {
  const auto insists = [&](const smtp::Server& server) {
    EXPECT_TRUE(set(server));
    return status().settings.value().server.starttls;
  };
  EXPECT_TRUE(insists({"smtp://mail.example.org:587"}));
  EXPECT_TRUE(insists({"smtp://localhost", true, "berth", "secret"}));
  EXPECT_EQ(status().settings.value().server.password, "");
  EXPECT_FALSE(insists({"smtp://localhost"}));
  EXPECT_FALSE(insists({"smtp://mail.example.org", false}));
}

TEST_F(Mailing, BadSettingsAreRefused) {
  for (const smtp::Server& server :
       std::vector<smtp::Server>{{"mail.example.org"},
                                 {"https://mail.example.org"},
                                 {"smtp://berth:secret@mail.example.org"},
                                 {"smtp://mail.example.org/path"},
                                 {"smtps://mail.example.org", false},
                                 {"smtp://mail.example.org", false, "a", "b"},
                                 {"smtp://mail.example.org", true, "a"},
                                 {"smtp://mail.example.org", true, "a", "b\nc"},
                                 {"smtp://mail.example.org", true, "", "", "x"}}) {
    EXPECT_FALSE(set(server)) << server.url;
  }
  for (const MailSettings& settings : {MailSettings{{"smtp://localhost"}, "Berth <a@b>"},
                                       MailSettings{{"smtp://localhost"}, "a@b", "javascript:x"}}) {
    EXPECT_FALSE(rig.with([&](Work& work) { return set_mail_server(work, settings); }));
  }
}

}  // namespace
}  // namespace berth::service
