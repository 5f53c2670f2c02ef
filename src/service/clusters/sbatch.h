#pragma once

// The command that runs a job in a booking that is handed to Slurm.

#include <string>
#include <vector>

#include "ledger/engine/state.h"

namespace berth::service {

// Empty unless the cluster is Slurm's and the booking is still to be used.
std::string sbatch_line(const ledger::State& state, const ledger::Reservation& booking,
                        const ledger::Association& association);

// One for each of its Slurm clusters.
std::vector<std::string> sbatch_lines(const ledger::State& state, const ledger::Reservation& booking);

}  // namespace berth::service
