#include <stdexcept>

#include "service/identity/key_pairs.h"
#include "service/rig.h"
#include "service/writer/inbox.h"

namespace berth::service {
namespace {

using Fault = FakeDisk::Fault;
using ledger::Reservation;

const Retry kRetry{"token", "parameters"};

TEST(Writer, AnswersAWholeBatchAfterOneCommit) {
  Rig rig;
  std::vector<std::string> order;
  rig.disk.fault = [&](std::string_view statement) {
    if (statement == "COMMIT") order.emplace_back("commit");
    return Fault::none;
  };
  const Request request{
      .principal = rig.principal, .run = Rig::reserve(2), .done = [&](const Answer& outcome) {
        order.push_back(std::to_string(outcome->status));
      }};
  ASSERT_TRUE(rig.writer->run_batch({request, request, request}));
  EXPECT_EQ(order, (std::vector<std::string>{"commit", "200", "200", "400"}));
}

TEST(Writer, AReadOrRefusalThatSawALostBatchIsNotGiven) {
  Rig rig;
  rig.disk.fault = [](std::string_view statement) {
    return statement == "COMMIT" ? Fault::refused : Fault::none;
  };
  int unavailable = 0;
  const Request request{
      .principal = rig.principal, .run = Rig::reserve(4), .done = [&](const Answer& outcome) {
        unavailable += static_cast<int>(!outcome && outcome.error() == RequestError::unavailable);
      }};
  EXPECT_FALSE(rig.writer->run_batch({request, request}));
  EXPECT_EQ(unavailable, 2);
  EXPECT_EQ(rig.writer->memory(), nullptr);
  EXPECT_EQ(rig.writer->keyring().find(rig.principal.key_id).error(), RequestError::unavailable);
  EXPECT_EQ(rig.ask(Rig::reserve()).error(), RequestError::unavailable);
}

TEST(Writer, WhicheverStatementFailsARetriedRequestActsOnce) {
  for (const Fault fault : {Fault::refused, Fault::ambiguous}) {
    int failing = 0;
    for (;; ++failing) {
      Rig rig;
      int seen = 0;
      rig.disk.fault = [&](std::string_view) { return seen++ == failing ? fault : Fault::none; };
      if (rig.ask(Rig::reserve(), kRetry)) break;
      rig.disk.fault = nullptr;
      ASSERT_TRUE(rig.writer->load());
      const std::string id = rig.ask(Rig::reserve(), kRetry).value().body;
      ASSERT_EQ(rig.state().all<Reservation>().size(), 1U) << "statement " << failing;
      EXPECT_NE(rig.state().find<Reservation>(id), nullptr);
      EXPECT_EQ(rig.with([](Work& work) { return work.audit_trail({}); }).size(), 1U);
    }
    EXPECT_GE(failing, 8) << "a failure went unnoticed";
  }
}

TEST(Writer, ReplaysSuccessesAloneToTheSameAccountForADay) {
  Rig rig;
  EXPECT_EQ(rig.ask(Rig::reserve(5), kRetry)->status, 400);
  const std::string first = rig.ask(Rig::reserve(), kRetry)->body;
  rig.clock.pass(kDay);
  rig.restart();
  EXPECT_EQ(rig.ask(Rig::reserve(), kRetry)->body, first);
  EXPECT_EQ(rig.ask(Rig::reserve(), Retry{"token", "other"}).error(), RequestError::token_reused);

  const Principal operator_key = rig.principal;
  rig.principal = {rig.with([](Work& work) { return work.execute(ledger::CreateAccount{"alice"}); }).value()};
  EXPECT_NE(rig.ask(Rig::reserve(), kRetry)->body, first);

  rig.principal = operator_key;
  rig.clock.pass(2 * kDay);
  EXPECT_NE(rig.ask(Rig::reserve(), kRetry)->body, first);
  EXPECT_EQ(rig.store->documents("reply", "").value().size(), 1U) << "expired replies are swept";
}

TEST(Writer, AThrowCostsOnlyItsRequestUnlessItLeftHalfAChange) {
  Rig rig;
  EXPECT_EQ(rig.ask([](Work&) -> Reply { throw std::runtime_error("early"); }).error(),
            RequestError::internal);
  ASSERT_NE(rig.writer->memory(), nullptr);
  EXPECT_FALSE(rig.ask([](Work& work) -> Reply {
    Rig::reserve()(work);
    throw std::runtime_error("late");
  }));
  ASSERT_TRUE(rig.writer->load());
  EXPECT_TRUE(rig.state().all<Reservation>().empty());
}

TEST(Writer, AFailedReadIsNeverReportedAsNone) {
  Rig rig;
  ASSERT_TRUE(rig.ask(Rig::reserve()));
  ASSERT_TRUE(rig.disk.behind_its_back().execute("UPDATE events SET body = x'00'"));
  const Answer outcome =
      rig.ask([](Work& work) { return Reply{.body = std::to_string(work.events({}).size())}; });
  EXPECT_EQ(outcome.error(), RequestError::unavailable);
  EXPECT_TRUE(rig.ask(Rig::reserve()));
}

TEST(Writer, RefusesADatabaseThatHasLostARecord) {
  Rig rig;
  ASSERT_TRUE(rig.ask(Rig::reserve()));
  ASSERT_TRUE(rig.disk.behind_its_back().execute("DELETE FROM records WHERE kind = 'reservation'"));
  EXPECT_EQ(rig.writer->load().error().message,
            "the database is damaged: it has 1 live records, and should have 2");
}

TEST(Writer, WakesWhenSomethingFallsDueAndCatchesUpInOrderAfterDowntime) {
  Rig rig;
  std::vector<std::string> ids;
  for (const int hours : {3, 1, 2}) ids.push_back(rig.ask(Rig::reserve(1, kStart + hours * kHour))->body);
  EXPECT_EQ(rig.writer->next_due() - rig.clock.uptime(), kHour - rig.state().policy().warn_before);
  rig.pass(kHour);
  EXPECT_EQ(rig.state().get<Reservation>(ids[1]).state, ledger::ReservationState::expired);

  rig.clock.pass(20 * kDay);
  rig.restart();
  EXPECT_TRUE(rig.state().all<Reservation>().empty());
  EXPECT_EQ(rig.with([&](Work& work) { return work.past_reservation(ids[0]); }).value().finished_at,
            kStart + 3 * kHour);
  EXPECT_TRUE(std::ranges::is_sorted(rig.events(), {}, &ledger::Event::time));
}

TEST(Writer, TimeThatWasSeenNeverGoesBack) {
  Rig rig;
  const auto now = [&] { return rig.with([](Work& work) { return work.state().now(); }); };
  rig.clock.pass(kMinute);
  EXPECT_EQ(now(), kStart + kMinute);
  rig.clock.jump(-kHour);
  rig.restart();
  EXPECT_EQ(now(), kStart + kMinute);
}

TEST(Writer, ASandboxMovesOnlyWhenToldAndOnlyForwards) {
  const auto move_to = [](Time time) {
    return [=](Work& work) { return work.move_clock(time).has_value(); };
  };
  Rig rig(four_nodes(), kStart);
  rig.pass(kDay);
  EXPECT_EQ(rig.state().now(), kStart);
  EXPECT_TRUE(rig.with(move_to(kStart + kHour)));
  EXPECT_FALSE(rig.with(move_to(kStart)));
  EXPECT_FALSE(rig.with(move_to(kForever)));
  rig.restart();
  EXPECT_EQ(rig.state().now(), kStart + kHour);
  EXPECT_FALSE(Rig().with(move_to(kStart + kHour)));
}

TEST(Keys, AreKnownOnceDurableAndUselessOnceRevoked) {
  Rig rig;
  const std::string account = rig.principal.account;
  const auto revoke = [&](const std::string& name) {
    return rig.with([&](Work& work) {
      return revoke_access_key(work, work.directory().keys_named(account, name).at(0)->id);
    });
  };
  EXPECT_EQ(revoke("default").error().code, ledger::Code::conflict);
  const AccessKey key = rig.with([&](Work& work) {
    AccessKey made = create_access_key(work, account, "ci").value();
    EXPECT_FALSE(rig.writer->keyring().find(made.id));
    EXPECT_EQ(create_access_key(work, account, "ci").error().code, ledger::Code::already_exists);
    return made;
  });
  rig.restart();
  EXPECT_EQ(rig.writer->keyring().find(key.id).value().secret, key.secret);
  EXPECT_EQ(rig.disk.behind_its_back()
                .integer("SELECT count(*) FROM documents WHERE instr(body, $1)", {sql::Blob{key.secret}})
                .value(),
            0);

  EXPECT_TRUE(revoke("ci"));
  EXPECT_EQ(rig.writer->keyring().find(key.id).error(), RequestError::unknown_key);
  rig.principal.key_id = key.id;
  EXPECT_EQ(rig.ask(Rig::reserve()).error(), RequestError::unknown_key);
}

TEST(KeyPairs, KeepOneBareKeyAndRefuseAnythingElse) {
  const std::string key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA";
  Rig rig;
  const auto import = [&](const std::string& material) {
    return rig.with([&](Work& work) { return import_key_pair(work, "alice", "laptop", material); });
  };
  for (const std::string& bad : {std::string(), "command=\"sh\" " + key, key + "\n" + key, key.substr(0, 60),
                                 "ssh-rsa" + key.substr(11)}) {
    EXPECT_EQ(import(bad).error().code, ledger::Code::invalid_value) << bad;
  }
  EXPECT_EQ(import(key + " me@laptop\r\n").value().public_key, key);
  EXPECT_EQ(import(key).error().code, ledger::Code::already_exists);
  EXPECT_TRUE(rig.with([](Work& work) { return list_key_pairs(work, "alic"); }).empty());
}

TEST(Followers, GetOldEventsThenNewWithNoGapAndOnlyOnceDurable) {
  Rig rig;
  const auto book_and_cancel = [](Work& work) {
    for (int round = 0; round < 300; ++round) {
      EXPECT_TRUE(
          work.execute(ledger::CancelReservation{{work.principal().account}, Rig::reserve()(work).body}));
    }
    return Reply{};
  };
  std::vector<ledger::Event> got;
  int keep_alives = 0;
  ASSERT_TRUE(rig.ask(book_and_cancel));
  rig.writer->follow(
      {.account = rig.principal.account, .deliver = [&](std::span<const ledger::Event> events) {
         got.insert(got.end(), events.begin(), events.end());
         keep_alives += static_cast<int>(events.empty());
         return true;
       }});
  ASSERT_TRUE(rig.ask(book_and_cancel));
  for (int second = 0; second < 25; ++second) rig.pass(Duration(1));
  EXPECT_EQ(keep_alives, 1);

  rig.disk.fault = [](std::string_view statement) {
    return statement == "COMMIT" ? Fault::refused : Fault::none;
  };
  EXPECT_FALSE(rig.ask(Rig::reserve()));
  rig.disk.fault = nullptr;
  rig.restart();
  EXPECT_GT(got.size(), 1000U);
  EXPECT_TRUE(got == rig.with([](Work& work) { return work.events({.limit = 10'000}); }));
}

TEST(Inbox, RefusesPastItsLimitAndHandsOverTheRestWhenClosed) {
  Inbox inbox(2);
  Request request;
  EXPECT_EQ(inbox.offer(request), std::nullopt);
  EXPECT_EQ(inbox.offer(request), std::nullopt);
  EXPECT_EQ(inbox.offer(request), RequestError::overloaded);
  inbox.close();
  EXPECT_EQ(inbox.offer(request), RequestError::unavailable);
  const Inbox::Mail mail = inbox.take(kMinute);
  EXPECT_EQ(mail.requests.size(), 2U);
  EXPECT_TRUE(mail.last);
}

}  // namespace
}  // namespace berth::service
