#include "cli/shared/clusters.h"

#include <algorithm>

#include "api/cluster.h"
#include "base/core/text.h"
#include "cli/output/terminal.h"

namespace berth::cli {

Result<> warn_if_silent(const client::ApiClient& server, const std::string& cluster) {
  for (const api::Cluster& listed : BERTH_TRY(server.list(api::kListClusters, {}))) {
    if (listed.name != cluster || !listed.silent) continue;
    warn(fmt::format(
        "the controller of {} has not reported for over two minutes. The cluster gets no new booking "
        "until it is back, though you pay from the start. Tell the operator",
        printable(cluster)));
  }
  return {};
}

void suggest_slurm(const client::ApiClient& server, const api::Reservation& booking) {
  if (booking.part_of) return;
  // The booking is made, so the want of a hint must not fail the command.
  const auto clusters = server.list(api::kListClusters, {});
  if (!clusters) return;
  const auto is_own = [&](const auto& grant) { return grant.second == booking.account_id; };
  for (const api::Cluster& cluster : *clusters) {
    if (cluster.scheduler == api::Scheduler::slurm && std::ranges::any_of(cluster.grants, is_own))
      note(printable(fmt::format("To run Slurm jobs in {} instead: berth cluster associate {} {}",
                                 booking.series_id ? "its first date" : "it", booking.id, cluster.name)));
  }
}

}  // namespace berth::cli
