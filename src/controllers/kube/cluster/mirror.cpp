#include "controllers/kube/cluster/mirror.h"

#include <thread>

#include "base/os/log.h"

namespace berth::kube {
namespace {

constexpr const char* kNodesPath = "/api/v1/nodes";
constexpr const char* kPodsPath = "/api/v1/pods";
constexpr std::chrono::seconds kShortestPause{1};
constexpr std::chrono::seconds kLongestPause{16};

bool is_urgent(const Pod& pod) {
  return pod.needs_admission() || pod.gated();
}

bool is_urgent(const Node& node) {
  return !node.fence().empty();
}

}  // namespace

template <typename Object>
class Mirror::Collection {
 public:
  using Reader = Object (*)(json::View);

  Collection(const std::shared_ptr<Session>& session, os::Wakeup& wakeup, const char* path, Reader read)
      : wakeup_(wakeup), path_(path), read_(read), thread_([this, session](const std::stop_token& stop) {
          Api api(session, stop);
          run(api, stop);
        }) {}

  bool copy_to(std::vector<std::shared_ptr<const Object>>& copy) const {
    const std::scoped_lock lock(mutex_);
    copy.reserve(objects_.size());
    for (const auto& [uid, object] : objects_) copy.push_back(object);
    return current_;
  }

 private:
  using Objects = std::map<std::string, std::shared_ptr<const Object>>;

  void run(Api& api, const std::stop_token& stop) {
    for (std::chrono::seconds pause = kShortestPause; !stop.stop_requested();) {
      const Clock::time_point began = Clock::now();
      const KubeError failure = follow(api).error();
      if (stop.stop_requested()) return;
      {
        const std::scoped_lock lock(mutex_);
        current_ = false;
      }
      log::write(failure.status == 410 ? log::Level::kInfo : log::Level::kWarning, "listing again",
                 {{"path", path_}, {"cause", failure.message}});
      if (Clock::now() - began > kLongestPause) {
        pause = kShortestPause;
      } else {
        os::sleep(std::exchange(pause, std::min(2 * pause, kLongestPause)), stop);
      }
    }
  }

  // Returns only with a failure.
  KubeResult<void> follow(Api& api) {
    Objects listed;
    std::string version = BERTH_TRY(api.list(path_, [&](json::View item) {
      listed[item["metadata"]["uid"].text()] = std::make_shared<const Object>(read_(item));
    }));
    {
      const std::scoped_lock lock(mutex_);
      objects_.swap(listed);
      current_ = true;
    }
    listed.clear();
    wakeup_.ring();
    for (;;) {
      const Clock::time_point began = Clock::now();
      BERTH_TRY(api.watch(path_, version, [this](json::View item, bool deleted) { apply(item, deleted); }));
      if (Clock::now() - began < kShortestPause)
        return tl::unexpected(KubeError{0, "the watch ended at once"});
    }
  }

  void apply(json::View item, bool deleted) {
    const auto object = std::make_shared<const Object>(read_(item));
    const std::string uid = item["metadata"]["uid"].text();
    {
      const std::scoped_lock lock(mutex_);
      if (deleted) {
        objects_.erase(uid);
      } else {
        objects_[uid] = object;
      }
    }
    if (is_urgent(*object)) wakeup_.ring();
  }

  os::Wakeup& wakeup_;
  std::string path_;
  Reader read_;
  mutable std::mutex mutex_;
  Objects objects_;  // by uid
  bool current_ = false;
  std::jthread thread_;
};

Mirror::Mirror(const std::shared_ptr<Session>& session, os::Wakeup& wakeup)
    : nodes_(std::make_unique<Collection<Node>>(session, wakeup, kNodesPath, read_node)),
      pods_(std::make_unique<Collection<Pod>>(session, wakeup, kPodsPath, read_pod)) {}

Mirror::~Mirror() = default;

std::optional<ClusterSnapshot> Mirror::snapshot() const {
  ClusterSnapshot snapshot;
  if (!nodes_->copy_to(snapshot.nodes) || !pods_->copy_to(snapshot.pods)) return std::nullopt;
  return snapshot;
}

Result<ClusterSnapshot> read_snapshot(Api& api) {
  ClusterSnapshot snapshot;
  BERTH_TRY(api.list(kNodesPath, [&](json::View item) {
    snapshot.nodes.push_back(std::make_shared<Node>(read_node(item)));
  }));
  BERTH_TRY(api.list(
      kPodsPath, [&](json::View item) { snapshot.pods.push_back(std::make_shared<Pod>(read_pod(item))); }));
  return snapshot;
}

}  // namespace berth::kube
