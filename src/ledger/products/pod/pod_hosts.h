#pragma once

// What becomes of pods' slots when their host changes.

#include "ledger/engine/transaction.h"

namespace berth::ledger {

// Begins the host's slots that are due, and puts off it those that cannot stay.
void tend_slots(Transaction& tx, const Instance& host);

// The host has released its node, and its pods have gone with it.
void drop_slots(Transaction& tx, const Instance& host);

// Brings pod reservations' counts into line with their slots and those slots' hosts.
void count_pod_slots(Transaction& tx, const Transaction::Dirty& dirty);

// In version 0.1 a pod host held its node itself. This makes its slots do so, as slices.
void number_old_hosts(Transaction& tx);

}  // namespace berth::ledger
