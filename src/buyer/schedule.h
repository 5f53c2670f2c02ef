#pragma once

#include <chrono>
#include <optional>

#include "providers/clock.h"

namespace berth::buyer {

// When a command that keeps trying takes its next pass, and until when.
class Schedule {
 public:
  using Millis = std::chrono::milliseconds;

  struct Options {
    Millis poll{};                  // the pause between passes
    std::optional<Millis> timeout;  // from now
    bool once = false;
  };

  Schedule(const Options& options, providers::Clock& clock)
      : options_(options), clock_(&clock), began_(clock.elapsed()) {}

  // Sleeps for the poll, or for `at_most` if that is shorter. False if there is to be no next pass.
  bool await_next_pass(Millis at_most = Millis::max()) const;

  // The same sleep, even if the time is up.
  void pause(Millis at_most) const;

  // How long to wait for another process that is acting under the same name.
  Millis lock_timeout() const;

  bool is_once() const { return options_.once; }
  Millis elapsed() const { return clock_->elapsed() - began_; }
  Millis left() const { return options_.timeout.value_or(Millis::max()) - elapsed(); }

 private:
  Options options_;
  providers::Clock* clock_;
  Millis began_;
};

}  // namespace berth::buyer
