#pragma once

#include <functional>
#include <map>
#include <utility>

#include "providers/clock.h"

namespace berth::providers {

// Moves only when it is advanced or slept on.
class FakeClock final : public Clock {
 public:
  using Millis = std::chrono::milliseconds;

  static constexpr Time kStart = std::chrono::sys_days(std::chrono::year(2027) / 1 / 1);

  Time now() const override { return kStart + std::chrono::floor<Duration>(elapsed_); }
  Millis elapsed() const override { return elapsed_; }

  bool sleep(Millis length, const std::stop_token& stop) override {
    if (!stop.stop_requested()) advance(length);
    return !stop.stop_requested();
  }

  void advance(Millis length) {
    const Millis until = elapsed_ + length;
    while (!events_.empty() && events_.begin()->first <= until) {
      const auto event = events_.extract(events_.begin());
      elapsed_ = event.key();
      event.mapped()();
    }
    elapsed_ = until;
  }

  // Has something happen in the world while the code under test sleeps.
  void after(Millis delay, std::function<void()> event) {
    events_.emplace(elapsed_ + delay, std::move(event));
  }

 private:
  Millis elapsed_{};
  std::multimap<Millis, std::function<void()>> events_;
};

}  // namespace berth::providers
