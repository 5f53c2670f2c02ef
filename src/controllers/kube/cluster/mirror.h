#pragma once

#include <memory>
#include <optional>

#include "base/os/wakeup.h"
#include "controllers/kube/cluster/api.h"
#include "controllers/kube/decide/plan.h"

namespace berth::kube {

// The cluster's nodes and pods, kept current by list and watch on two threads of its own.
class Mirror {
 public:
  // Rings the alarm for changes that someone may be waiting on.
  Mirror(const std::shared_ptr<Session>& session, os::Wakeup& wakeup);
  ~Mirror();

  // Nothing until both are listed, and while either watch is broken.
  std::optional<ClusterSnapshot> snapshot() const;

 private:
  template <typename Object>
  class Collection;

  std::unique_ptr<Collection<Node>> nodes_;
  std::unique_ptr<Collection<Pod>> pods_;
};

// The same, read once.
Result<ClusterSnapshot> read_snapshot(Api& api);

}  // namespace berth::kube
