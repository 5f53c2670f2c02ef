#include "providers/clock.h"

#include <condition_variable>
#include <mutex>

#include "base/os/clock.h"

namespace berth::providers {
namespace {

using std::chrono::milliseconds;

class SystemClock final : public Clock {
 public:
  Time now() const override { return os::wall_time(); }

  milliseconds elapsed() const override {
    return std::chrono::floor<milliseconds>(std::chrono::steady_clock::now().time_since_epoch());
  }

  bool sleep(milliseconds length, const std::stop_token& stop) override {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    return !std::condition_variable_any().wait_for(lock, stop, length, [&] { return stop.stop_requested(); });
  }
};

}  // namespace

Clock& system_clock() {
  static SystemClock clock;
  return clock;
}

}  // namespace berth::providers
