#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>

#include "controllers/common/throttle.h"

namespace berth::controllers {

// A sleep that another thread can cut short. A ring is kept until the next wait.
class Wakeup {
 public:
  void ring() {
    const std::scoped_lock lock(mutex_);
    rung_ = true;
    changed_.notify_all();
  }

  void wait(Clock::duration longest, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    changed_.wait_for(lock, stop, longest, [this] { return rung_; });
    rung_ = false;
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool rung_ = false;
};

}  // namespace berth::controllers
