#pragma once

// What several kinds of record are made of.

#include <map>
#include <optional>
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
  credit,          // for slots that could not be delivered
  refund,          // for prepaid time that was cancelled or given back
  forfeit,         // the rest of that time's fee, which is used up at once
  adjustment,      // by the operator, either way
  sublet,          // what a guest pays the holder of a shared reservation
  sublet_credit,   // the same, on the holder's bill
  lending_credit,  // the holder's share of what interruptible work paid in their idle slots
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

// A holder who gets part of what a guest or a borrower pays.
struct Payee {
  AccountId account;
  ReservationId reservation_id;
  int permille = 0;  // of the payment
  int gpus = 0;      // of the payer's that are the holder's

  bool operator==(const Payee&) const = default;
};

// The open interval of a record's usage. It is closed into charges whenever a quantity or a rate changes.
struct Meter {
  Time since{};
  std::vector<MeterLine> lines;
  Tags tags;  // of a pod: its reservation's, during this interval
  std::vector<Payee> payees;

  bool operator==(const Meter&) const = default;
};

// How busy the GPUs of a reservation, or of a machine outside any, have been measured to be.
struct Activity {
  std::optional<Duration> reclaim_after;  // of unbroken idleness; fixed at the sale

  Time measured_at = kForever;       // the end of the last interval that was measured in full
  int busy_percent = 0;              // in that interval, of all its GPUs
  std::int64_t gpu_seconds = 0;      // of all such intervals
  std::int64_t percent_seconds = 0;  // the same, each times how busy it was

  Time idle_since = kForever;
  Time warned_at = kForever;
  Time stirred_at{};       // when work last came or went, which no measurement may have seen
  bool reclaimed = false;  // that is why it ended

  // Unless it works before then. kForever until it has been warned.
  Time reclaim_at() const { return warned_at == kForever ? kForever : warned_at + reclaim_after.value() / 2; }
  bool operator==(const Activity&) const = default;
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
