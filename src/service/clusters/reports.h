#pragma once

// When each cluster's controller was last heard. None of it is stored, so an idle report writes nothing.

#include <optional>
#include <string>

#include "service/writer/work.h"

namespace berth::service {

// By the real clock, since a controller does not follow a sandbox's.
struct LastReport {
  std::optional<Time> at;
  Duration silence{};  // since then, or else since this process took the ledger
};

void record_report(Work& work, const std::string& cluster);
LastReport last_report(Work& work, const std::string& cluster);

}  // namespace berth::service
