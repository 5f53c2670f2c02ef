#pragma once

// Machines or pods that share a node. Once any has begun on a host, the host has an instance, which takes a
// named node as a machine would. To everything that deals in nodes that instance stands for them all, and
// what befalls it befalls them.

#include "ledger/engine/transaction.h"

namespace berth::ledger {

// Gives the host an instance or takes it away, keeps the instance's tenure in step with the slices, and moves
// its machines or pods on.
void tend_host(Transaction& tx, const IslandState& island, HostNumber number);

// For a host that has none. It takes the node that is named, or waits for it; with none named, any that
// suits.
const Instance& open_instance(Transaction& tx, const Site& site, const ClusterName& cluster,
                              const NodeName& node = {});

// Makes the tenure of a host's instance match its slices now, for a decision that cannot wait for
// tend_host().
void fit_instance(Transaction& tx, const Instance& instance);

HostNumber new_host_number(const IslandState& island);

// Whether the host can be counted on in the span. That its GPUs are unsold is another question.
bool takes_slices(const State& state, const HostState& host, Span span);

// Whether slices that are on the host already may stay there for the span too.
bool may_keep_host(const State& state, const HostState& host, Span span);

// The GPUs of machines whose time is up, but which have not been released.
int overdue_gpus(const State& state, const HostState& host);

int interruptible_gpus(const State& state, const HostState& host);

// The GPUs of machines that expect to outstay their holds, and could not be given notice before `start`.
int gpus_without_notice(const State& state, const HostState& host, Time start);

// A host of interruptible machines alone, with that many GPUs free. 0 if the island has none.
HostNumber host_of_interruptible(const State& state, const IslandState& island, int gpus);

// How many more GPUs interruptible machines could have on the host, and not be given notice at once.
int interruptible_room_on(const State& state, const IslandState& island, const HostState& host);

}  // namespace berth::ledger
