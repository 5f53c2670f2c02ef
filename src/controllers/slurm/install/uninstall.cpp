#include "controllers/slurm/install/uninstall.h"

#include <algorithm>

#include "api/cluster.h"
#include "base/core/text.h"
#include "base/os/clock.h"
#include "controllers/slurm/cluster/replies.h"
#include "controllers/slurm/decide/cluster_view.h"
#include "controllers/slurm/decide/names.h"

namespace berth::slurm {
namespace {

// Several of a controller's rounds.
constexpr Duration kTimeToNotice{10};

Result<std::vector<Reservation>> our_reservations(const Uninstaller& task) {
  std::vector<Reservation> all = BERTH_TRY(task.slurm.reservations());
  std::erase_if(all, [&](const Reservation& it) { return !is_ours(task.cluster, it.name); });
  return all;
}

// A controller would put back each fence, and end the jobs that had started in the gap. It also removes a
// booking that the ledger lacks, and so gives itself away at no cost.
Result<> check_no_controller(const Uninstaller& task, const std::vector<Reservation>& ours) {
  const auto with_nodes = std::ranges::find_if(ours, [](const Reservation& it) { return !it.nodes.empty(); });
  if (with_nodes == ours.end()) return {};
  const std::string decoy = api::slurm_reservation_name(task.cluster, kProbeBooking);
  if (std::ranges::count(ours, decoy, &Reservation::name) == 0) {
    const Time start = kEndOfEndless - kDay;
    BERTH_TRY(task.slurm.create_reservation(
        closed_reservation(decoy, {*with_nodes->nodes.begin()}, {start, start + kMinute})));
  }
  task.say(fmt::format("wait {} to see that no controller runs", format_duration(kTimeToNotice)));
  for (Duration waited{}; waited < kTimeToNotice; waited += kSecond) {
    task.sleep(kSecond);
    if (std::ranges::count(BERTH_TRY(task.slurm.reservations()), decoy, &Reservation::name) == 0) {
      return fail("`berth slurm run` is still running for {}: stop it, and run this again", task.cluster);
    }
  }
  return task.slurm.delete_reservation(decoy);
}

// Holding comes first, or the job could start in between.
Result<> take_out(const Slurm& slurm, const Job& job, const Names& others, bool hold) {
  if (hold) BERTH_TRY(slurm.hold_job(job));
  return slurm.set_job_reservation(job, join({others.begin(), others.end()}, ","));
}

// Slurm removes no reservation that has a job, even a pending one. A job that was meant for later is held.
Result<> take_out_jobs(const Uninstaller& task) {
  const auto is_berths = [&](const std::string& name) { return is_ours(task.cluster, name); };
  const Time now = os::wall_time();
  Names future;
  for (const Reservation& it : BERTH_TRY(our_reservations(task))) {
    if (it.start > now) future.insert(it.name);
  }
  for (const Job& job : BERTH_TRY(task.slurm.jobs())) {
    if (job.state == Job::State::ended || job.state == Job::State::completing) continue;
    Names others = job.reservations;
    if (std::erase_if(others, is_berths) == 0) continue;
    const bool hold =
        job.state == Job::State::pending && !job.held && std::ranges::includes(future, job.reservations);
    const Result<> taken = take_out(task.slurm, job, others, hold);
    const std::string what =
        fmt::format("take {}'s job {} out of its booking{}", job.user, job.label,
                    hold ? ", which has not begun, and hold it until `scontrol release`" : "");
    task.say(taken ? what : fmt::format("cannot {}: {}", what, taken.error().message));
  }
  return {};
}

}  // namespace

Result<> Uninstaller::run() const {
  BERTH_TRY(check_no_controller(*this, BERTH_TRY(our_reservations(*this))));
  BERTH_TRY(take_out_jobs(*this));
  for (const Reservation& it : BERTH_TRY(our_reservations(*this))) {
    const Result<> removed = slurm.delete_reservation(it.name);
    say(removed ? "remove " + it.name
                : fmt::format("cannot remove {}: {}", it.name, removed.error().message));
  }
  const std::vector<Reservation> left = BERTH_TRY(our_reservations(*this));
  if (left.empty()) return {};
  return fail("Slurm still has {} of Berth's, such as {}; run this again",
              count_of(std::ssize(left), "reservation"), left.front().name);
}

}  // namespace berth::slurm
