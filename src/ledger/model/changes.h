#pragma once

// What decisions produce. The store keeps these outcomes, never the commands, so a better allocator cannot
// change history.

#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "ledger/model/records.h"

namespace berth::ledger {

struct Counters {
  Time now{};
  Serial last_serial = 0;
  std::uint64_t id_seed = 0;  // random, chosen once by whoever creates the ledger
  Time down_until{};          // the server was, so nobody could have used what was sold before then

  bool operator==(const Counters&) const = default;
};

// The content of an EventBridge envelope.
struct Event {
  using Value = std::variant<std::string, std::int64_t>;

  Serial serial = 0;
  std::string id;
  Time time{};
  std::string account;  // empty if it is for the operator alone
  std::string region;
  std::string source;
  std::string type;
  std::string resource;  // an ARN where EC2 gives one, else an id
  std::vector<std::pair<std::string, Value>> detail;
  std::string user;   // of the account, whose booking, machine or budget it concerns
  std::string actor;  // the user whose request caused it, as the service notes; empty for a timer
  std::string actor_account;

  bool operator==(const Event&) const = default;
};

// One line of the bill. It never crosses the end of a month.
struct Charge {
  Serial serial = 0;  // 0 for usage that is still accruing
  std::string account;
  ChargeKind kind{};
  Span span;                      // of the usage; for a fee or a refund, the instant when it was made
  std::int64_t unit_seconds = 0;  // of nodes or slots
  Money rate;
  Money amount;   // negative for credits and refunds
  Money prepaid;  // the part of an earlier fee that this usage consumed; not owed again
  std::string resource_id;
  std::string reservation_id;
  std::string region;
  std::string zone;
  std::string instance_type;  // for pods, the GPU model
  Tags tags;
  NodePart part;
  Serial source = 0;        // of the reservation, instance or slot
  Time paid_at = kForever;  // of a refund: when the fee was charged
  std::string user;         // of the reservation or instance; for a pod, of its reservation
  int gpus = 0;             // in each node or slot; 0 if an older version stored it
  std::string reason;       // of an adjustment

  bool operator==(const Charge&) const = default;
};

struct RecordChange {
  Record record;
  bool retired = false;  // has left memory: it is history, and is not loaded again
};

// To be stored in one transaction. A later change to a record replaces an earlier one.
struct Changes {
  Counters counters;
  std::vector<RecordChange> records;
  std::vector<Event> events;
  std::vector<Charge> charges;

  // The clock may still have moved.
  bool empty() const { return records.empty() && events.empty() && charges.empty(); }
};

}  // namespace berth::ledger
