#pragma once

// What each record is using now. Every slot of an active reservation is on exactly one line: used, idle, or
// credited because its holder cannot have it. A price of zero is metered like any other.

#include <vector>

#include "ledger/engine/state.h"

namespace berth::ledger {

std::vector<MeterLine> lines_of(const State& state, const Reservation& reservation);
std::vector<MeterLine> lines_of(const State& state, const Instance& instance);
std::vector<MeterLine> lines_of(const State& state, const PodSlot& slot);

// Reports count a size as its share of a node. Empty for any other type.
NodePart part_of_size(const State& state, const std::string& zone, const std::string& instance_type);

// Whether they count the same thing at the same price.
bool is_same_line(const MeterLine& one, const MeterLine& other);

// Whether a meter's payees have a share of such a line.
inline bool is_passed_on(ChargeKind kind) {
  return kind == ChargeKind::spot || kind == ChargeKind::sublet;
}

// A block's fee, an extension's, or an instalment that has been charged.
struct Payment {
  Span span;  // that it pays for
  Money amount;
  Time paid_at{};
};
std::vector<Payment> payments_of(const Reservation& reservation);

// Whether the instance was told to leave before its capacity reservation's end, to clear its node.
bool is_cut_short(const Instance& instance, const Reservation& reservation);

}  // namespace berth::ledger
