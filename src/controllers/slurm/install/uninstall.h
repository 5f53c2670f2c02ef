#pragma once

#include <functional>
#include <string>

#include "controllers/slurm/cluster/slurm.h"

namespace berth::slurm {

struct Uninstaller {
  const Slurm& slurm;
  std::string cluster;
  std::function<void(const std::string& what_was_done)> say;
  std::function<void(Duration)> sleep;

  // Removes the cluster's fences and bookings from Slurm. Their jobs go on as ordinary ones, held if
  // their booking has not begun. Refuses while a controller runs. Safe to repeat.
  Result<> run() const;
};

}  // namespace berth::slurm
