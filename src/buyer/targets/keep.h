#pragma once

#include <functional>

#include "buyer/schedule.h"
#include "buyer/targets/reconciler.h"

namespace berth::buyer {

struct KeepListener {
  std::function<void()> pass_begins;
  TargetReconciler::Tell tell;
  std::function<void(const TargetStatus&)> goes_on;  // after a pass that is not meant to be the last
};

struct Kept {
  TargetStatus status;
  bool released = false;  // it never met the target, so it gave back what it could
};

// Reconciles the target pass after pass, for as long as the schedule allows or, if the target is 0, until
// nothing is held. With `release_if_short`, a run that never meets the target gives back what it added.
Result<Kept> keep_target(const Account& account, Journal& journal, const Target& target,
                         const Schedule& schedule, bool release_if_short, const KeepListener& listener);

}  // namespace berth::buyer
