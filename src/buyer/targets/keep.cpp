#include "buyer/targets/keep.h"

namespace berth::buyer {
namespace {

// A pending reservation usually settles within seconds.
constexpr int kLooksAtPending = 30;
constexpr std::chrono::seconds kPauseBetweenLooks{2};

}  // namespace

Result<Kept> keep_target(const Account& account, Journal& journal, const Target& target,
                         const Schedule& schedule, bool release_if_short, const KeepListener& listener) {
  TargetReconciler reconciler(account, journal, target, listener.tell);
  const auto with_lock = [&](Result<TargetStatus> (TargetReconciler::*act)()) -> Result<TargetStatus> {
    const auto lock = BERTH_TRY(journal.lock("keep-" + target.terms.name, schedule.lock_timeout()));
    if (!lock) return TargetStatus{.failure = Failure{.message = "another process is working on it"}};
    listener.pass_begins();
    return (reconciler.*act)();
  };
  TargetStatus status = BERTH_TRY(with_lock(&TargetReconciler::advance));
  if (target.terms.dry_run) return Kept{status};

  bool was_met = status.meets(target);
  while (!schedule.is_once() &&
         (target.count > 0 || !status.is_known || status.held() + status.pending() > 0)) {
    listener.goes_on(status);
    if (!schedule.await_next_pass()) break;
    status = BERTH_TRY(with_lock(&TargetReconciler::advance));
    was_met = was_met || status.meets(target);
  }
  if (was_met || !release_if_short) return Kept{status};

  // What is pending may yet meet the target, and until it settles it cannot be given back.
  for (int looks = 0; looks < kLooksAtPending && status.pending() > 0; ++looks) {
    schedule.pause(kPauseBetweenLooks);
    status = BERTH_TRY(with_lock(&TargetReconciler::look));
  }
  if (status.meets(target)) return Kept{status};
  return Kept{BERTH_TRY(with_lock(&TargetReconciler::give_back)), true};
}

}  // namespace berth::buyer
