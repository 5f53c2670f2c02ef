#include "service/clusters/sbatch.h"

#include <algorithm>

#include "api/cluster.h"
#include "ledger/nodes/cluster_nodes.h"

namespace berth::service {
namespace {

constexpr Duration kLongestSignalLead{65'535};  // Slurm's limit

// With a deadline and a least time, Slurm cuts the job's limit to what is left when it starts, so the signal
// comes in time without the controller. Slurm reads the deadline in its user's time zone, hence `date`.
std::string options_for_end(const ledger::Timetable& timetable) {
  if (timetable.terminate_at == kForever) return {};
  std::string options =
      fmt::format(" --deadline=$(date -d {} +%FT%T) --time-min=1", format_time(timetable.terminate_at));
  if (timetable.warn_at < timetable.terminate_at) {
    const Duration lead = std::min(timetable.terminate_at - timetable.warn_at, kLongestSignalLead);
    options += fmt::format(" --signal=B:USR1@{}", lead.count());
  }
  return options;
}

// A job's steps get only the GPUs that it asked for, even with --exclusive.
std::string option_for_gpus(const ledger::State& state, const ledger::Reservation& booking) {
  const ledger::Pool* pool = state.find_pool(booking.zone, booking.instance_type);
  return pool != nullptr && pool->gpus() > 0 ? fmt::format(" --gres=gpu:{}", pool->gpus()) : "";
}

}  // namespace

std::string sbatch_line(const ledger::State& state, const ledger::Reservation& booking,
                        const ledger::Association& association) {
  if (booking.finished() || !is_slurm(state, association.cluster)) return {};
  return fmt::format("sbatch --reservation={} --nodes={}{} --exclusive --mem=0{} job.sh",
                     api::slurm_reservation_name(association.cluster, booking.id), association.count,
                     option_for_gpus(state, booking), options_for_end(booking.timetable));
}

std::vector<std::string> sbatch_lines(const ledger::State& state, const ledger::Reservation& booking) {
  std::vector<std::string> lines;
  for (const ledger::Association& association : booking.associations) {
    if (std::string line = sbatch_line(state, booking, association); !line.empty())
      lines.push_back(std::move(line));
  }
  return lines;
}

}  // namespace berth::service
