#include "controllers/common/node_health.h"

namespace berth::controllers {
namespace {

// Kubernetes holds back its own evictions at the same share of nodes.
constexpr int kOutagePercent = 55;

// A node that we reported dead counts towards an outage for this long, so that one which spreads is seen.
constexpr Duration kRecent = kHour;

// When most nodes fail together, the fault more likely lies in what they share: the network to the control
// plane, a device plugin, a health check. Their work is then still running, and has nowhere better to go.
struct FaultCount {
  int nodes = 0;
  int faulty = 0;
  int silent = 0;

  void add(const WatchedNode& node) {
    ++nodes;
    faulty += node.health != Health::well ? 1 : 0;
    silent += node.silent ? 1 : 0;
  }
  bool is_outage() const { return faulty > 1 && faulty * 100 >= nodes * kOutagePercent; }
};

class OutageCheck {
 public:
  OutageCheck(const std::vector<WatchedNode>& nodes, const NodeTimers& timers, Duration uptime) {
    for (const WatchedNode& node : nodes) {
      if (node.health != Health::well && !is_recent_fault(node, timers, uptime)) continue;
      cluster_.add(node);
      islands_[node.island].add(node);
    }
  }

  // Why the node's fault is not held against it; empty if it is.
  std::string excuse(const WatchedNode& node) const {
    const auto said = [](const FaultCount& count, const std::string& where) {
      return fmt::format(
          "{} of {} fenced nodes{} are lost or unwell, so none is reported dead; use `berth admin node fail` "
          "on any that is",
          count.faulty, count.nodes, where);
    };
    // If no node answers, not even a lone one can be told from a fault in the network.
    if (cluster_.is_outage() || cluster_.silent == cluster_.nodes) return said(cluster_, "");
    const FaultCount& island = islands_.at(node.island);
    return island.is_outage() ? said(island, " in " + node.island->name) : "";
  }

 private:
  static bool is_recent_fault(const WatchedNode& node, const NodeTimers& timers, Duration uptime) {
    const auto timer = timers.find(node.name);
    if (timer == timers.end()) return false;
    return !node.member->failed || (node.member->failed_by_cluster && uptime - timer->second.since < kRecent);
  }

  FaultCount cluster_;
  std::map<const FleetIsland*, FaultCount> islands_;
};

bool is_away_on_purpose(const MemberNode* member) {
  return member == nullptr || member->arriving || member->maintenance || member->use == NodeUse::machine;
}

}  // namespace

HealthWatch watch_health(const std::vector<WatchedNode>& nodes, const NodeTimers& timers, Duration uptime,
                         Duration grace) {
  HealthWatch watch;
  for (const WatchedNode& node : nodes) {
    if (is_away_on_purpose(node.member)) continue;
    const auto known = timers.find(node.name);
    const bool same = known != timers.end() && known->second.health == node.health;
    watch.timers.emplace_hint(watch.timers.end(), node.name,
                              same ? known->second : NodeTimer{node.health, uptime});
  }
  const OutageCheck outages(nodes, watch.timers, uptime);
  for (const WatchedNode& node : nodes) {
    const auto timer = watch.timers.find(node.name);
    if (timer == watch.timers.end()) continue;
    const bool suspect = node.health != Health::well && !node.member->failed;
    if (std::string excuse = suspect ? outages.excuse(node) : ""; !excuse.empty()) {
      watch.warnings.insert(std::move(excuse));
      // Nodes come back from an outage one by one, and the last deserve as long as any.
      timer->second.since = uptime;
    } else if (uptime - timer->second.since >= grace) {
      watch.settled.emplace(node.name);
    }
  }
  return watch;
}

}  // namespace berth::controllers
