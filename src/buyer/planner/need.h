#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "buyer/account.h"
#include "buyer/finder/shapes.h"

namespace berth::buyer {

// So many instances or GPUs, together in one zone, for so long.
struct Need {
  std::vector<std::string> instance_types;  // any one of them will do
  int count = 1;
  int days = 1;
  std::string platform = kLinux;
  std::vector<std::string> regions;  // empty for all
  std::optional<Time> start_by;
  std::optional<Money> max_cost;
  bool soonest = false;  // rank by finish, not by cost
  bool allow_split = false;
  bool allow_local_zones = false;

  int gpus = 0;  // as in Wanted
  std::vector<std::string> accelerators;
  std::optional<Time> start_after;
  std::optional<Time> end_by;
  std::vector<std::string> zones;  // empty for all
  std::optional<Money> max_price;  // for one GPU for an hour
  bool by_price = false;           // rank by that price, not by cost
  bool thorough = false;           // cover every date, however long it takes
  client::Tags tags;               // for what is bought

  bool operator==(const Need&) const = default;

  Wanted wanted() const { return {instance_types, count, gpus, accelerators}; }
  Duration length() const { return days * kDay; }

  // kForever if there is none.
  Time last_start() const {
    return std::min(start_by.value_or(kForever), end_by ? *end_by - length() : kForever);
  }
  bool may_start(Time start) const { return start >= start_after && start <= last_start(); }
  bool may_end(Time end) const { return end <= end_by.value_or(kForever); }
  bool may_be_in(const std::string& zone) const {
    return zones.empty() || std::ranges::count(zones, zone) > 0;
  }
};

}  // namespace berth::buyer
