#pragma once

#include "buyer/launch/timetable.h"

namespace berth::buyer {

// Decides when a job is signalled to checkpoint. Its texts follow the reservation's id in a sentence.
class Guard {
 public:
  struct Verdict {
    bool signal = false;
    std::string text;  // why, or else the plan if that is new
  };

  // `lead` is how long before termination. With none, it signals at the warning.
  Guard(std::optional<Duration> lead, const providers::Clock& clock) : lead_(lead), clock_(clock) {}

  // Signals once, and again only if the end has moved away in between and then comes near.
  Verdict check(const Timetable& timetable);

 private:
  std::optional<Duration> lead_;
  const providers::Clock& clock_;
  std::string plan_;
  bool signalled_ = false;
};

}  // namespace berth::buyer
