#pragma once

#include <map>
#include <string>

#include "model/floor.h"

namespace berth::model {

// Holds a Slurm queue's leases to what its reports have said, and its bookings to the nodes named for them.
class Landlord {
 public:
  // For every step, before the changes are stored. `after` is for what the step has left.
  void note_changes(const Scene& before, const State& after, const Command* command);

  // For every step, once they are stored.
  void require_kept(const Scene& scene, const Command* command, bool holds_moved);

 private:
  void note_report(const Scene& before, const State& after, const ReportQueue& report);
  void require_drained(const Scene& before, const State& after, const std::string& drained) const;

  std::map<std::string, Time> jobs_until_;  // by node: the latest that a job of the queue could end
  std::map<std::string, Time> ends_;        // by booking: when Slurm ends its jobs, as last reported
  std::map<std::string, Time> open_until_;  // by node that the report in hand could renew: as it was before
  std::map<std::string, int> overdue_;      // by island, before that report
  bool lost_nodes_ = false;                 // whether that report has fewer than the last
};

}  // namespace berth::model
