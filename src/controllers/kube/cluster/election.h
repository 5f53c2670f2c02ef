#pragma once

#include <atomic>
#include <thread>

#include "base/core/time.h"
#include "base/os/wakeup.h"
#include "controllers/common/throttle.h"
#include "controllers/kube/cluster/api.h"

namespace berth::kube {

using controllers::Clock;

std::string lease_path(const std::string& name_space);

// Contends for a Lease on a thread of its own, and gives it up when destroyed. It never creates the Lease,
// so deleting that stops every controller. Only elapsed time is compared, so clocks need not agree.
class Election {
 public:
  Election(const std::shared_ptr<Session>& session, const std::string& name_space, std::string identity,
           Duration term, os::Wakeup& wakeup);

  // Turns false well before anyone else may take over.
  bool leading() const { return Clock::now() < leading_until_.load(); }

 private:
  void run(const std::shared_ptr<Session>& session, const std::stop_token& stop);
  KubeResult<bool> contend(Api& api);
  void resign(Api& api);

  std::string path_;
  std::string identity_;
  Duration term_;
  os::Wakeup& wakeup_;
  std::string seen_version_;
  Clock::time_point seen_at_;
  std::atomic<Clock::time_point> leading_until_;
  std::jthread thread_;
};

}  // namespace berth::kube
