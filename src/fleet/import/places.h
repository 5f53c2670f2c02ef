#pragma once

#include <set>
#include <string>
#include <utility>

#include "fleet/import/machines.h"

// The region and zone of an imported node. A zone whose name spells a region lies in no other.
namespace berth::fleet {

struct Place {
  std::string region;
  std::string zone;
};

// Checks --region and --zone, either of which may be empty.
Result<> check_forced_place(const Place& forced);

class Placer {
 public:
  Placer(Place forced, Findings& findings) : forced_(std::move(forced)), findings_(&findings) {}

  Place place(const Machine& machine);

 private:
  // Says each thing once, however many islands it is true of.
  bool is_news(const std::string& text) { return said_.insert(text).second; }
  void warn(const std::string& text);
  std::string guess_region(const Machine& machine);

  Place forced_;
  Findings* findings_;
  std::set<std::string> said_;
};

}  // namespace berth::fleet
