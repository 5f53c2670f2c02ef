#include "ledger/reports/statement.h"

#include <gmock/gmock.h>

#include "ledger/reports/gpu_hours.h"

namespace berth::ledger {
namespace {

constexpr Time kNoon{20'000 * kDay + 12 * kHour};

Charge machine_hour(std::string id, Time start = kNoon) {
  return {.kind = ChargeKind::on_demand,
          .span = {start, start + kHour},
          .unit_seconds = kHour.count(),
          .amount = Money{7},
          .resource_id = std::move(id),
          .gpus = 8};
}

TEST(StatementLines, FollowTheFirstChargesWhateverOrderTheyCameIn) {
  std::vector<Charge> charges{
      {.serial = 9, .kind = ChargeKind::adjustment, .span = {kNoon - kDay, kNoon - kDay}, .reason = "Sorry"},
      machine_hour("i-a", kNoon + kHour),
      machine_hour("i-b", kNoon + kDay),
      machine_hour("i-b")};
  StatementLines forwards;
  StatementLines backwards;
  for (const Charge& charge : charges) forwards.add(charge);
  for (; !charges.empty(); charges.pop_back()) backwards.add(charges.back());
  const std::vector<StatementLine> expected{
      {"i-b", "", "", ChargeKind::on_demand, "On demand", 16 * kHour.count(), Money{14}},
      {"i-a", "", "", ChargeKind::on_demand, "On demand", 8 * kHour.count(), Money{7}},
      {"", "", "", ChargeKind::adjustment, "Sorry", 0, Money{}}};
  EXPECT_EQ(forwards.lines(), expected);
  EXPECT_EQ(backwards.lines(), expected);
}

TEST(StatementLines, AreBoundedAndLoseNothing) {
  StatementLines sums;
  for (Serial number = 1; number <= 2500; ++number) {
    sums.add(machine_hour("i-" + std::to_string(number)));
    sums.add({.serial = number, .kind = ChargeKind::adjustment, .amount = Money{-1}, .reason = "Sorry"});
  }
  sums.add(machine_hour("i-1"));
  const std::vector<StatementLine> lines = sums.lines();
  EXPECT_EQ(lines.size(), StatementLines::kMostItems + StatementLines::kMostAdjustments + 2);
  EXPECT_EQ(lines.front().amount, Money{14});
  EXPECT_THAT(lines,
              testing::Contains(StatementLine{"", "", "", ChargeKind::on_demand, "On demand (all others)",
                                              kHour.count() * 8 * 500, Money{3500}}));
  MoneySum total;
  for (const StatementLine& line : lines) total += line.amount;
  EXPECT_EQ(total, Money{2501 * 7 - 2500});
}

TEST(GpuSeconds, TakeFormatOnesCreditOffItsIdleTime) {
  Charge charge = machine_hour("cr-a");
  GpuSeconds time;
  charge.kind = ChargeKind::reserved_idle;
  time.add(charge);
  charge.kind = ChargeKind::credit;
  charge.amount = -charge.amount;
  time.add(charge);
  EXPECT_EQ(time.booked(), 0);
  EXPECT_EQ(time.undelivered, 8 * kHour.count());
}

}  // namespace
}  // namespace berth::ledger
