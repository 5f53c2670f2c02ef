#include <gmock/gmock.h>

#include "ledger/reports/bill.h"
#include "ledger/reports/fleet_diff.h"
#include "ledger/reports/holds.h"
#include "ledger/reports/status.h"
#include "ledger/reports/usage.h"
#include "ledger/rig.h"

namespace berth::model {
namespace {

Money dollars(int count) {
  return {count * std::int64_t{1'000'000}};
}

TEST(Bill, PrepaidIdleTimeIsShownButNotOwedAgain) {
  BillSums sums;
  sums.add({.kind = ChargeKind::block_fee, .amount = dollars(100)});
  sums.add({.kind = ChargeKind::reserved_idle, .prepaid = dollars(40)});
  sums.add({.kind = ChargeKind::pod_idle, .amount = dollars(2)});
  sums.add({.kind = ChargeKind::spot, .amount = dollars(5)});
  sums.add({.kind = ChargeKind::refund, .amount = dollars(-30)});
  EXPECT_THAT(
      (std::array{sums.fees, sums.usage, sums.idle, sums.credits, sums.prepaid_idle, sums.total()}),
      testing::ElementsAre(dollars(100), dollars(5), dollars(2), dollars(-30), dollars(40), dollars(77)));
}

TEST(Usage, SplitsAChargeAtMidnight) {
  const Rig rig(4);
  const Time midnight = kStart + 15 * kHour;
  UsageReport report(rig.state(), {midnight - kDay, midnight + kDay}, kZone, "");
  report.add_nodes({kStart, kForever}, 4);
  Charge charge{.kind = ChargeKind::on_demand,
                .span = {midnight - kHour, midnight + 3 * kHour},
                .unit_seconds = 4 * kHour.count(),
                .amount = dollars(40),
                .zone = kZone};
  report.add_charge(charge);
  charge.zone = "elsewhere";
  report.add_charge(charge);

  const std::vector<UsageFigures> days = report.days();
  ASSERT_EQ(days.size(), 2U);
  EXPECT_EQ(days[0].earned, dollars(10));
  EXPECT_EQ(days[1].earned, dollars(30));
  EXPECT_EQ(days[0].unsold / 3600, 4 * 15 - 1);
  EXPECT_EQ(days[1].unsold / 3600, 4 * 24 - 3);
}

TEST(IdleCost, CountsOnlyTheUnusedSlotsOfWhatIsActive) {
  Rig rig(8);
  const std::string id = rig.must(rig.reserve(3));
  rig.must(rig.launch(1, Market::on_demand, id));
  EXPECT_EQ(daily_idle_cost(rig.reservation(id)).amount, dollars(2 * 24 * 36));
  EXPECT_TRUE(daily_idle_cost(rig.reservation(id)).exact);
  EXPECT_EQ(daily_idle_cost(rig.reservation(rig.buy(1, 2))).amount, Money());
}

TEST(Holds, CountAnAccountsInstancesTogether) {
  Rig rig(8);
  const std::string id = rig.must(rig.reserve(1));
  rig.must(rig.launch(2));
  rig.wait(kHour);
  rig.must(rig.launch(2));
  std::vector<std::string> bars;
  for (const IslandHold& hold : holds_on(rig.state(), rig.state().islands().front()))
    bars.push_back(fmt::format("{} {} {}", hold.id, hold.kind, hold.placement.count));
  EXPECT_THAT(bars, testing::ElementsAre(id + " reservations 1", " on-demand 3"));
}

TEST(FleetDiff, SaysWhatChangedAndOtherwiseNothing) {
  const Fleet before = fleet_of({island_of("a", 2), island_of("b", 2)});
  EXPECT_THAT(describe_changes(before, before), testing::IsEmpty());
  EXPECT_THAT(describe_changes(before, fleet_of({island_of("a", 3, 1), island_of("c", 1)})),
              testing::ElementsAre("adds 1 node to island a", "changes the settings of island a",
                                   "adds island c with 1 node", "removes island b"));
}

}  // namespace
}  // namespace berth::model
