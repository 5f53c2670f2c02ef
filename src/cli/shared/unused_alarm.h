#pragma once

#include <chrono>
#include <map>
#include <string>

#include "cli/shared/changes.h"

namespace berth::cli {

// Finds the active reservations and blocks in which look after look has seen nothing running.
class UnusedAlarm {
 public:
  UnusedAlarm(RecordKind kind, std::chrono::milliseconds patience) : kind_(kind), patience_(patience) {}

  // Gives each once, and again only after it has been used. A region that did not answer gives none.
  Json::Array update(const Answer& answer);

 private:
  using Clock = std::chrono::steady_clock;

  struct Spell {
    Clock::time_point since;
    bool reported = false;
  };
  using Spells = std::map<std::string, Spell>;

  RecordKind kind_;
  std::chrono::milliseconds patience_;
  std::map<std::string, Spells> by_region_;
};

}  // namespace berth::cli
