#pragma once

#include <optional>

#include "base/core/time.h"

namespace berth::service {

// How long each kind of history is kept. Nothing means for ever. Reservations and charges always are.
struct Retention {
  std::optional<Duration> events;
  std::optional<Duration> audit;
  std::optional<Duration> sign_ins;   // the audit trail's entries for the console's sessions
  std::optional<Duration> instances;  // once terminated
  std::optional<Duration> requests;   // once they have left the wait list unfilled

  bool prunes() const { return events || audit || sign_ins || instances || requests; }
};

}  // namespace berth::service
