#include "controllers/slurm/cluster/slurm.h"

namespace berth::slurm {

Runner local_commands(std::stop_token stop) {
  return [stop = std::move(stop)](const os::Command& command) { return os::run(command, stop); };
}

}  // namespace berth::slurm
