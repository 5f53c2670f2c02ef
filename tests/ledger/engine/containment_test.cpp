// What the ledger does when it meets a bug of its own. Each is planted by a command that only tests have.

#include <gmock/gmock.h>
#include <functional>
#include <stdexcept>

#include "ledger/ledger.h"
#include "ledger/queries.h"
#include "model/small_fleet.h"

namespace berth::model {
namespace {

using namespace ledger;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

struct Tamper {
  std::function<void(Transaction&)> act;
};

Decision<> decide(Transaction& tx, const Tamper& command) {
  command.act(tx);
  return {};
}

class Containment : public testing::Test {
 protected:
  const State& state() const { return ledger.state(); }
  const Reservation& reservation(const std::string& id) const { return state().get<Reservation>(id); }

  Decision<std::string> reserve(int count, Time until = kForever) {
    return ledger.execute(CreateReservation{.caller = ada,
                                            .zone = kZone,
                                            .instance_type = kType,
                                            .count = count,
                                            .end = until,
                                            .options = {.open = false}});
  }

  Decision<std::vector<Instance>> launch(const std::string& target) {
    return ledger.execute(RunInstances{.caller = ada, .instance_type = kType, .target = target});
  }

  std::vector<std::string> news_of_setting_aside() {
    std::vector<std::string> news;
    for (const Event& event : ledger.take_changes().events) {
      if (event.type.starts_with("Berth Resource") && event.account == ada.account)
        news.push_back(event.type + " " + std::get<std::string>(event.detail.at(0).second));
    }
    return news;
  }

  Ledger ledger{fleet_of({island_of("a", 8)}), {.now = kStart}};
  const Caller ada{ledger.execute(CreateAccount{"ada"}).value(), kRegion};
  const Time end = kStart + 3 * kHour;
};

TEST_F(Containment, ADecisionThatBreaksAnInvariantIsUndoneWhole) {
  const std::string id = reserve(8).value();
  const Reservation before = reservation(id);
  const Counters counters = ledger.take_changes().counters;
  const std::vector<std::function<void(Reservation&)>> bugs{
      [](Reservation& it) { it.placements[0].count = 9; },           // found at the commit
      [](Reservation& it) { it.placements[0].island = "nowhere"; },  // found at the write
  };
  for (const auto& bug : bugs) {
    const Tamper command{[&](Transaction& tx) {
      ASSERT_TRUE(decide(tx, CreateAccount{"bo"}));
      tx.edit(tx.get<Reservation>(id), bug);
    }};
    EXPECT_THROW((void)ledger.execute(command), std::logic_error);
    EXPECT_TRUE(ledger.take_changes().empty());
    EXPECT_EQ(state().counters(), counters);
    EXPECT_EQ(reservation(id), before);
    EXPECT_EQ(state().account_named("bo"), nullptr);
    EXPECT_THAT(find_violations(state()), IsEmpty());
  }
  EXPECT_FALSE(reserve(1));
  EXPECT_TRUE(ledger.execute(CancelReservation{ada, id}));
}

TEST_F(Containment, AReservationOnAnIslandWhereEveryDecisionFailsIsNotBilledPastItsEnd) {
  const std::string id = reserve(1, end).value();
  // A named node should have a record of its own.
  ASSERT_TRUE(ledger.restore(Maintenance{.id = "bad",
                                         .serial = 1000,
                                         .island = "a",
                                         .count = 1,
                                         .node = "a-1",
                                         .window = {end + 2 * kDay, end + 3 * kDay},
                                         .held_from = end + 2 * kDay,
                                         .forced = true}));
  ledger.advance_to(end + kDay);
  ASSERT_THAT(state().set_aside(), ElementsAre(id));
  EXPECT_THAT(accruing_charges(state(), ada.account), IsEmpty());
  const std::vector<Charge> charges = ledger.take_changes().charges;
  ASSERT_EQ(charges.size(), 1U);
  EXPECT_EQ(charges[0].span, (Span{kStart, end}));
}

class ABadTimer : public Containment {
 protected:
  void SetUp() override {
    for (int index = 0; index < 5; ++index) ids.push_back(reserve(1, end).value());
    bad = ids[2];
    instance = launch(bad).value().at(0).id;
    count_used(0);
    ledger.take_changes();
  }

  // A reservation that has forgotten its instance cannot take the slot back at its end.
  void count_used(int used) {
    ASSERT_TRUE(ledger.execute(Tamper{[&](Transaction& tx) {
      tx.edit(tx.get<Reservation>(bad), [&](Reservation& it) { it.placements.at(0).used = used; });
    }}));
  }

  std::vector<std::string> ids;
  std::string bad;
  std::string instance;
};

TEST_F(ABadTimer, SetsAsideItsOwnRecordAloneAndKillsNothing) {
  ledger.advance_to(end);
  for (const std::string& id : ids) EXPECT_EQ(reservation(id).finished(), id != bad) << id;
  EXPECT_THAT(state().set_aside(), ElementsAre(bad));
  EXPECT_EQ(reservation(bad).set_aside.since, end);
  EXPECT_THAT(reservation(bad).set_aside.reason, HasSubstr("broken invariant at tenure.cpp"));
  EXPECT_THAT(ledger.take_faults(), ElementsAre(HasSubstr("broken invariant at tenure.cpp")));
  EXPECT_THAT(news_of_setting_aside(), ElementsAre("Berth Resource Set Aside " + bad));
  EXPECT_EQ(state().get<Instance>(instance).state, InstanceState::running);
  EXPECT_FALSE(launch(bad));
}

TEST_F(ABadTimer, IsTriedLessAndLessOftenAndAnnouncedOnce) {
  ledger.advance_to(end + 12 * kHour);
  EXPECT_EQ(ledger.take_faults().size(), 8U + 10U);  // after 0, 1, 2, 4 ... 64 minutes, and then hourly
  EXPECT_EQ(news_of_setting_aside().size(), 1U);
}

TEST_F(ABadTimer, KeepsItsNodesOffSaleUntilItIsMended) {
  ledger.advance_to(end);
  count_used(1);
  EXPECT_FALSE(reserve(8));
  EXPECT_THAT(find_violations(state()), IsEmpty()) << "a restart would refuse it";
  ledger.take_changes();

  ledger.advance_to(end + kMinute);
  EXPECT_THAT(state().set_aside(), IsEmpty());
  EXPECT_EQ(reservation(bad).state, ReservationState::expired);
  EXPECT_EQ(state().get<Instance>(instance).tenure, Tenure::hold);
  EXPECT_THAT(news_of_setting_aside(), ElementsAre("Berth Resource Resumed " + bad));
  EXPECT_THAT(find_violations(state()), IsEmpty());
}

TEST_F(ABadTimer, IsNotBilledPastItsEnd) {
  ledger.advance_to(end + kDay);
  for (const Charge& charge : accruing_charges(state(), ada.account)) EXPECT_NE(charge.resource_id, bad);
  for (const Charge& charge : ledger.take_changes().charges) EXPECT_LE(charge.span.end, end);
}

}  // namespace
}  // namespace berth::model
