#pragma once

#include <chrono>
#include <map>
#include <string>

#include "base/os/log.h"

namespace berth::controllers {

using Clock = std::chrono::steady_clock;

// How long the same step is not taken again: after a failure; after a success that has yet to show, or that
// someone may have undone; and after something has been said.
inline constexpr std::chrono::seconds kAfterFailure{1};
inline constexpr std::chrono::seconds kAfterSuccess{30};
inline constexpr std::chrono::minutes kAfterTelling{30};

// Every round plans the same steps until they take effect. This spaces the repeats out. A step whose content
// differs from the last with its key is due at once.
class Throttle {
 public:
  bool is_due(const std::string& key, const std::string& content) const {
    const auto last = attempts_.find(key);
    return last == attempts_.end() || last->second.content != content;
  }

  void hold(const std::string& key, std::string content, Clock::duration pause) {
    attempts_[key] = {std::move(content), Clock::now() + pause};
  }

  // Call this before each round.
  void expire() {
    std::erase_if(attempts_,
                  [now = Clock::now()](const auto& entry) { return entry.second.again_at <= now; });
  }

  void say(log::Level level, const std::string& message) {
    if (!is_due(message, "")) return;
    hold(message, "", kAfterTelling);
    log::write(level, message);
  }

  void warn(const std::string& message) { say(log::Level::kWarning, message); }

 private:
  struct Attempt {
    std::string content;
    Clock::time_point again_at;
  };

  std::map<std::string, Attempt> attempts_;
};

}  // namespace berth::controllers
