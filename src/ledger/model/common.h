#pragma once

// What several kinds of record are made of.

#include <map>
#include <string>
#include <vector>

#include "base/core/money.h"
#include "base/core/time.h"
#include "ledger/model/ids.h"

namespace berth::ledger {

using Tags = std::map<std::string, std::string>;

// Tells apart the hosts of one island. A host is a hold of one node that carries slices; 0 is none.
using HostNumber = int;

// Where slots are: on whole nodes of an island, or on one of its hosts.
struct Site {
  std::string island;
  HostNumber host = 0;

  bool operator==(const Site&) const = default;
};

enum class ChargeKind : std::uint8_t {
  block_fee,
  extension_fee,
  instalment,
  reserved_use,
  reserved_idle,
  on_demand,
  spot,
  pod_use,
  pod_idle,
  credit,      // for slots that could not be delivered
  refund,      // for prepaid time that was cancelled or given back
  forfeit,     // the rest of that time's fee, which is used up at once
  adjustment,  // by the operator, either way
};

// Where a pod or a size runs, and how much of its node it takes. Empty for anything that takes whole nodes.
struct NodePart {
  std::string zone;
  std::string instance_type;
  int gpus = 0;
  int node_gpus = 0;

  bool operator==(const NodePart&) const = default;
};

struct MeterLine {
  ChargeKind kind{};
  Money rate;            // for one unit, for the time `per`
  bool prepaid = false;  // uses up a fee instead of adding to the bill
  int quantity = 0;
  std::int64_t unit_seconds = 0;  // up to the meter's `since`; kept so that rounding never drifts
  Duration per = kHour;           // for prepaid time, all that its payment bought
  NodePart part;

  bool operator==(const MeterLine&) const = default;
};

// The open interval of a record's usage. It is closed into charges whenever a quantity or a rate changes.
struct Meter {
  Time since{};
  std::vector<MeterLine> lines;
  Tags tags;  // of a pod: its reservation's, during this interval

  bool operator==(const Meter&) const = default;
};

// How something dated ends. Fixed at the sale: a later policy does not change what was promised.
struct Timetable {
  Time warn_at = kForever;
  Time terminate_at = kForever;
  Time held_until = kForever;  // termination plus turnaround, and never before the end

  bool operator==(const Timetable&) const = default;
};

// Marks a record whose timer met a bug in the ledger. What fell due is tried again until it works.
struct SetAside {
  Time since = kForever;
  Time tried_at{};
  std::string reason;

  bool marked() const { return since != kForever; }
  bool operator==(const SetAside&) const = default;
};

struct PodShape {
  std::string accelerator;  // the model
  int gpus = 0;
  std::int64_t millicpus = 0;
  std::int64_t memory_mib = 0;

  bool operator==(const PodShape&) const = default;
};

// For std::visit: a lambda for each alternative, so that a new alternative does not compile until it has one.
template <typename... Lambdas>
struct Each : Lambdas... {
  using Lambdas::operator()...;
};
template <typename... Lambdas>
Each(Lambdas...) -> Each<Lambdas...>;

}  // namespace berth::ledger
