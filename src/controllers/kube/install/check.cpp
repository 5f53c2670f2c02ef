#include "controllers/kube/install/check.h"

#include <algorithm>

#include "base/core/text.h"
#include "controllers/kube/cluster/mirror.h"
#include "controllers/kube/decide/fit.h"
#include "controllers/kube/decide/selectors.h"
#include "controllers/kube/names.h"

namespace berth::kube {
namespace {

using Level = Finding::Level;

// The first with ValidatingAdmissionPolicy and scheduling gates in v1.
constexpr int kOldestMinorVersion = 30;

struct ClusterFacts {
  json::Value version;
  ClusterSnapshot cluster;
  json::Array daemon_sets;
  json::Array resource_slices;
};

Result<ClusterFacts> gather(Api& api) {
  ClusterFacts facts{.version = BERTH_TRY(api.get("/version")), .cluster = BERTH_TRY(read_snapshot(api))};
  BERTH_TRY(api.list("/apis/apps/v1/daemonsets",
                     [&](json::View item) { facts.daemon_sets.push_back(item.value()); }));
  for (const char* version : {"v1", "v1beta2", "v1beta1"}) {
    const KubeResult<std::string> listed =
        api.list(fmt::format("/apis/resource.k8s.io/{}/resourceslices", version),
                 [&](json::View item) { facts.resource_slices.push_back(item.value()); });
    if (listed) break;
    if (!listed.error().not_found()) return tl::unexpected(Error(listed.error()));
  }
  return facts;
}

class Checker {
 public:
  Checker(const ClusterFacts& facts, const LedgerSnapshot& ledger, const Scope& scope)
      : facts_(facts), ledger_(ledger), scope_(scope) {
    for (const auto& node : facts.cluster.nodes) {
      const FleetIsland* island = ledger.island_of(node->name);
      if (island != nullptr && scope.fences(island->name)) targets_[node->name] = node.get();
    }
  }

  std::vector<Finding> findings() {
    check_version();
    check_islands();
    for (const auto& [name, node] : targets_) check_node(*node);
    for (const json::View slice : facts_.resource_slices) check_slice(slice);
    for (const json::View daemon_set : facts_.daemon_sets) check_daemon_set(daemon_set);
    check_pods();
    check_schedulers();
    std::ranges::stable_sort(findings_, {}, &Finding::level);
    return std::move(findings_);
  }

 private:
  void add(Level level, std::string subject, std::string message) {
    findings_.push_back({level, std::move(subject), std::move(message)});
  }

  void check_version() {
    const std::string minor = json::View(facts_.version)["minor"].text();
    if (parse_integer(minor.substr(0, minor.find('+'))) < kOldestMinorVersion) {
      add(Level::blocker, "cluster",
          fmt::format("Berth needs Kubernetes 1.{} or later, not {}", kOldestMinorVersion,
                      json::View(facts_.version)["gitVersion"].text()));
    }
  }

  void check_islands() {
    std::map<std::string, int> present;
    for (const auto& [name, node] : targets_) ++present[ledger_.island_of(name)->name];
    for (const auto& [island, count] : present) {
      add(Level::note, "island " + island, count_of(count, "node") + " would be fenced");
    }
    for (const std::string& island : scope_.islands) {
      if (island == kEveryIsland ? !present.empty() : present.contains(island)) continue;
      const bool known =
          island == kEveryIsland || std::ranges::count(ledger_.islands, island, &FleetIsland::name) > 0;
      add(Level::blocker, "island " + island,
          known ? "no node of the cluster has a name that the fleet gives it"
                : "the fleet has no such island");
    }
    if (!targets_.empty() && targets_.size() == facts_.cluster.nodes.size()) {
      add(Level::blocker, "cluster",
          "every node would be fenced, so new pods without GPUs would have nowhere to run");
    }
  }

  void check_node(const Node& node) {
    const std::string subject = "node " + node.name;
    const auto is_mig = [](const std::string& resource) { return resource.starts_with("nvidia.com/mig-"); };
    const std::string& product = value_of(node.labels, "nvidia.com/gpu.product");
    const std::string fault = diagnose(&node, *ledger_.island_of(node.name)).fault;
    if (std::ranges::any_of(node.resources, is_mig) || product.find("-MIG-") != std::string::npos) {
      add(Level::blocker, subject, "its GPUs are split with MIG, and Berth counts whole GPUs");
    } else if (node.resources.contains("nvidia.com/gpu.shared") || product.ends_with("-SHARED")) {
      add(Level::blocker, subject, "its GPUs are shared by time-slicing or MPS, and Berth counts whole GPUs");
    } else if (!fault.empty()) {
      add(Level::warning, subject, "it would not be fenced while " + fault);
    }
  }

  void check_slice(json::View slice) {
    const std::string node = slice["spec"]["nodeName"].text();
    const std::string driver = slice["spec"]["driver"].text();
    if (targets_.contains(node) && (driver.starts_with("gpu.") || driver.starts_with("neuron."))) {
      add(Level::blocker, "node " + node,
          fmt::format("{} hands out its GPUs by Dynamic Resource Allocation, which Berth does not count",
                      driver));
    }
  }

  void check_daemon_set(json::View daemon_set) {
    const json::View metadata = daemon_set["metadata"];
    const Pod pod = read_pod(daemon_set["spec"]["template"]);
    const auto runs_on = [&](const auto& target) {
      return suits(pod, *target.second, target.second->labels);
    };
    if (std::ranges::none_of(targets_, runs_on)) return;

    const std::string name_space = metadata["namespace"].text();
    std::vector<std::string> fixes;
    if (!scope_.exempt.contains(name_space)) fixes.push_back("pass --exempt " + name_space);
    if (!tolerates(pod.constraints, {kFence, "any", "NoSchedule"})) {
      fixes.push_back(fmt::format("have it tolerate {} with the operator Exists", kFence));
    }
    const std::string subject = fmt::format("daemonset {}/{}", name_space, metadata["name"].text());
    // A limit alone is copied to the requests only when a pod is made.
    for (const json::View container : daemon_set["spec"]["template"]["spec"]["containers"].items()) {
      const auto limited = [&](const char* name) {
        return parse_quantity(container["resources"]["limits"][name].text()) > 0;
      };
      if (std::ranges::any_of(kGpuResources, limited)) {
        add(Level::blocker, subject, "it takes GPUs on each node, which Berth would sell to others");
        return;
      }
    }
    if (!fixes.empty()) {
      add(Level::blocker, subject, "its new pods could not start on fenced nodes: " + join(fixes, ", and "));
    }
  }

  // Empty for a pod that nothing happens to.
  std::pair<Level, std::string_view> outlook(const Pod& pod) const {
    const bool exempt = scope_.exempt.contains(pod.name_space);
    if (pod.finished || pod.node_agent || pod.marked() || pod.gated()) return {};
    if (pod.node.empty()) {
      if (exempt || !tolerates_a_fence(pod.constraints) || is_confined(pod.constraints)) return {};
      return {Level::warning,
              "pending with a toleration for every taint, and removed on reaching a reserved node"};
    }
    if (!targets_.contains(pod.node)) return {};
    if (pod.uncounted_devices && !exempt) {
      return {Level::warning,
              "with resource claims or parts of GPUs would stay, uncounted, but be replaced on whole or "
              "unfenced nodes only"};
    }
    if (pod.requests.gpus == 0)
      return {Level::warning, "without GPUs would stay, but be replaced on unfenced nodes only"};
    if (exempt)
      return {Level::blocker, "with GPUs in an exempt namespace, whose GPUs Berth would sell to others"};
    return {Level::note, "with GPUs would be adopted"};
  }

  void check_pods() {
    std::map<std::tuple<std::string, Level, std::string_view>, int> counts;
    for (const auto& pod : facts_.cluster.pods) {
      const auto [level, what] = outlook(*pod);
      if (!what.empty()) ++counts[{pod->name_space, level, what}];
    }
    for (const auto& [group, count] : counts) {
      const auto& [name_space, level, what] = group;
      add(level, "namespace " + name_space, fmt::format("{} {}", count_of(count, "pod"), what));
    }
  }

  // A pod gives its scheduler's name, and nothing says which user that is. Finished pods count, since a batch
  // scheduler's queue may be empty just now.
  void check_schedulers() {
    std::map<std::string, int> counts;
    for (const auto& pod : facts_.cluster.pods) {
      if (pod->scheduler == kStockScheduler || scope_.schedulers.contains(pod->scheduler)) continue;
      if (pod->needs_admission() && !scope_.exempt.contains(pod->name_space)) ++counts[pod->scheduler];
    }
    for (const auto& [name, count] : counts) {
      add(Level::blocker, "scheduler " + name,
          fmt::format("it has {} with GPUs, and must be trusted to bind them to fenced nodes: pass "
                      "--trust-scheduler {}=USER, with the user that it acts as",
                      count_of(count, "pod"), name));
    }
  }

  const ClusterFacts& facts_;
  const LedgerSnapshot& ledger_;
  const Scope& scope_;
  std::map<std::string, const Node*> targets_;
  std::vector<Finding> findings_;
};

}  // namespace

Result<std::vector<Finding>> check_cluster(Api& api, const LedgerSnapshot& ledger, const Scope& scope) {
  const ClusterFacts facts = BERTH_TRY(gather(api));
  return Checker(facts, ledger, scope).findings();
}

}  // namespace berth::kube
