#pragma once

#include <cstdint>
#include <string>

namespace berth::controllers {

// Something that an operator should know before fencing a cluster.
struct Finding {
  enum class Level : std::uint8_t { blocker, warning, note };

  Level level = Level::note;
  std::string subject;
  std::string message;
};

}  // namespace berth::controllers
