#include "base/os/wakeup.h"

#include <gtest/gtest.h>
#include <ctime>
#include <thread>

namespace berth::os {
namespace {

using namespace std::chrono_literals;

TEST(Wakeup, KeepsARingForOneWait) {
  Wakeup wakeup;
  wakeup.ring();
  wakeup.ring();
  EXPECT_TRUE(wakeup.wait(24h));
  const auto began = std::chrono::steady_clock::now();
  EXPECT_FALSE(wakeup.wait(5ms));
  EXPECT_GE(std::chrono::steady_clock::now() - began, 5ms);
  EXPECT_FALSE(wakeup.wait(-1s));
}

// With its deadline on the wrong clock, a wait would return at once and be tried again without pause.
TEST(Wakeup, SleepsRatherThanSpins) {
  const std::clock_t before = std::clock();
  EXPECT_TRUE(sleep(200ms));
  EXPECT_LT(std::clock() - before, CLOCKS_PER_SEC / 50);
}

TEST(Wakeup, IsCutShortByARingOrAStopFromAnotherThread) {
  for (int round = 0; round < 200; ++round) {
    Wakeup wakeup;
    Wakeup heard;
    const std::jthread sleeper([&](const std::stop_token& stop) {
      EXPECT_TRUE(wakeup.wait(24h, stop));
      heard.ring();
      EXPECT_FALSE(sleep(24h, stop));
    });
    wakeup.ring();
    EXPECT_TRUE(heard.wait(24h));
  }
}

}  // namespace
}  // namespace berth::os
