#include "providers/clock.h"

#include "base/os/clock.h"
#include "base/os/wakeup.h"

namespace berth::providers {
namespace {

using std::chrono::milliseconds;

class SystemClock final : public Clock {
 public:
  Time now() const override { return os::wall_time(); }

  milliseconds elapsed() const override {
    return std::chrono::floor<milliseconds>(std::chrono::steady_clock::now().time_since_epoch());
  }

  bool sleep(milliseconds length, const std::stop_token& stop) override { return os::sleep(length, stop); }
};

}  // namespace

Clock& system_clock() {
  static SystemClock clock;
  return clock;
}

}  // namespace berth::providers
