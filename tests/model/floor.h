#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/stored_records.h"

namespace berth::model {

// A host on paper: a bar for each GPU that a slice takes.
struct HostPlan {
  std::vector<Span> gpus;
  std::string cluster;

  int most_taken(Span span) const;
  std::vector<Span> gaps(Span span) const;  // in which it carries nothing
};

// An island as one would draw it on paper: a bar for each node that is taken. It is worked out afresh from
// the records each time, with none of the ledger's calendars or indexes.
struct Floor {
  const Island* island = nullptr;
  std::vector<Span> admitted;            // one for each node
  std::vector<Span> forced;              // maintenance, outside the admission rule
  std::map<HostNumber, HostPlan> hosts;  // whose nodes are among the admitted
  int node_gpus = 0;
  int failed = 0;
  int overdue = 0;

  int size() const { return static_cast<int>(island->nodes.size()); }
  int for_sale() const { return size() - std::max(island->spares, failed + overdue); }
  int admitted_at(Time time) const;
  int taken_at(Time time) const;
  int unsold(Span span) const;

  // Whether each bar can have one node to itself from end to end, spares aside, and each bar of a host one
  // GPU.
  bool seats_everyone() const;
};

using Floors = std::map<std::string, Floor>;
Floors draw_floors(const Fleet& fleet, const StoredRecords& stored, Time now);

// All that the model knows at one instant.
struct Scene {
  const Fleet& fleet;
  const StoredRecords& stored;
  const Floors& floors;
  Time now;

  const Floor* floor_of(const std::string& node) const;  // null if the fleet has no such node
  Node node(const std::string& name) const;              // its record, or a fresh one
  const Instance* occupant(const std::string& node) const;
};

}  // namespace berth::model
