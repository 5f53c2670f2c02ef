#include "server/rest/views.h"

#include <gtest/gtest.h>

#include <optional>

#include "ledger/idle/measured_use.h"

namespace berth::server::rest {
namespace {

constexpr Time kMeasuredAt{20'000 * kDay};

ledger::Activity warned_activity() {
  return {.reclaim_after = 2 * kHour,
          .measured_at = kMeasuredAt,
          .gpu_seconds = 3000,
          .percent_seconds = 200'000,
          .idle_since = kMeasuredAt - kHour,
          .warned_at = kMeasuredAt};
}

TEST(ActivityView, IsNullUntilSomethingIsMeasured) {
  EXPECT_FALSE(view_activity({.reclaim_after = kHour}, kMeasuredAt).has_value());
}

TEST(ActivityView, CallsNothingIdleOnceItsMeasurementIsStale) {
  const Time last_fresh = kMeasuredAt + ledger::kFreshestReport;
  const api::Activity fresh = view_activity(warned_activity(), last_fresh).value();
  EXPECT_EQ(fresh.busy_percent, 0);
  EXPECT_EQ(fresh.idle_since, kMeasuredAt - kHour);
  EXPECT_EQ(fresh.reclaim_at, kMeasuredAt + kHour);

  const api::Activity stale = view_activity(warned_activity(), last_fresh + kSecond).value();
  EXPECT_EQ(stale.busy_percent, std::nullopt);
  EXPECT_EQ(stale.idle_since, std::nullopt);
  EXPECT_EQ(stale.reclaim_at, std::nullopt);
  EXPECT_EQ(stale.average_busy_percent, 67);
}

TEST(ActivityView, KeepsTheGroundOnWhichItWasTakenBack) {
  ledger::Activity activity = warned_activity();
  activity.reclaimed = true;
  const api::Activity seen = view_activity(activity, kMeasuredAt + kDay).value();
  EXPECT_TRUE(seen.reclaimed);
  EXPECT_EQ(seen.idle_since, kMeasuredAt - kHour);
  EXPECT_EQ(seen.reclaim_at, std::nullopt);
}

}  // namespace
}  // namespace berth::server::rest
