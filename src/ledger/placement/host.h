#pragma once

// A host is a hold of one node that carries slices, and it holds the node only while it carries one. It is
// no record: slices name it by a number, and all that is here is derived from them.

#include <map>
#include <utility>
#include <vector>

#include "ledger/model/records.h"
#include "ledger/placement/calendar.h"

namespace berth::ledger {

// Of a node, or of a slice. A size leaves out CPUs and memory, since they go with its GPUs.
struct Resources {
  std::int64_t gpus = 0;
  std::int64_t millicpus = 0;
  std::int64_t memory_mib = 0;

  int fits(const Resources& each) const;  // how many times
  void take(const Resources& each, int count = 1);
  bool overdrawn() const { return gpus < 0 || millicpus < 0 || memory_mib < 0; }
  bool operator==(const Resources&) const = default;
  Resources least(const Resources& other) const;

  // The GPUs that lack the CPUs or memory which go with one in those proportions.
  std::int64_t stranded(const Resources& usual) const;

  static Resources of(const PodShape& shape) { return {shape.gpus, shape.millicpus, shape.memory_mib}; }
  int fits(const PodShape& shape) const { return fits(of(shape)); }
  void take(const PodShape& shape, int count = 1) { take(of(shape), count); }
};

struct HostState {
  Calendar gpus;
  Calendar millicpus;
  Calendar memory_mib;
  int column = -1;                                    // in its pool's HostLoads
  std::map<Serial, const Reservation*> reservations;  // of sizes
  std::map<Serial, const Instance*> machines;
  std::map<Serial, const PodSlot*> slots;  // but not interruptible ones, which hold nothing
  const Instance* instance = nullptr;      // that has a named node for it, while anything runs on it

  bool empty() const {
    return gpus.empty() && reservations.empty() && machines.empty() && slots.empty() && instance == nullptr;
  }

  // Whose pods it carries. Empty if it carries machines.
  const ClusterName& cluster() const;

  // Whether it carries the cluster's slots, and none has begun.
  bool awaits_node(const ClusterName& name) const { return instance == nullptr && cluster() == name; }

  void add(Span span, const Resources& each, int count);

  // What is left of such a node throughout the span.
  Resources left_of(Resources node, Span span) const;

  // The parts of the span in which it holds no node.
  std::vector<Span> gaps(Span span) const;

  // When it next gives up its node, which is `from` if it holds none then.
  Time held_until(Time from) const;
};

}  // namespace berth::ledger
