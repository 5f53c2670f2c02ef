#include "controllers/kube/decide/fit.h"

#include <algorithm>

#include "controllers/kube/decide/selectors.h"
#include "controllers/kube/names.h"

namespace berth::kube {
namespace {

bool is_passing(const Taint& taint) {
  return taint.key.starts_with("node.kubernetes.io/");
}

bool reaches_other_namespaces(json::View term) {
  return !term["namespaceSelector"].is_null() || !term["namespaces"].items().empty();
}

bool shuns(const Pod& pod, json::View term, const Pod& other) {
  return (reaches_other_namespaces(term) || other.name_space == pod.name_space) &&
         matches_selector(term["labelSelector"], other.labels);
}

bool shares_a_port(const Pod& pod, const FencedNode& fenced) {
  return std::ranges::any_of(fenced.pods, [&](const Pod* other) {
    return std::ranges::any_of(pod.host_ports, [&](auto port) { return other->host_ports.contains(port); });
  });
}

// Slots count only GPUs, CPU and memory. With anything else a pod could block or preempt its neighbours.
bool could_crowd_out(const Pod& pod) {
  return !pod.host_ports.empty() || (pod.other_needs && pod.priority > 0) ||
         std::ranges::any_of(pod.constraints.anti_affinity, reaches_other_namespaces);
}

// A fenced node has GPUs. While its device plugin is down, we only cannot tell of what kind.
bool may_have(const Node& node, const std::string& gpu_resource) {
  const auto advertised = [&](std::string_view resource) { return node.resources.contains(resource); };
  return advertised(gpu_resource) ||
         (!node.fence().empty() && std::ranges::none_of(kGpuResources, advertised));
}

}  // namespace

bool suits(const Pod& pod, const Node& node, const Labels& labels) {
  if (!pod.gpu_resource.empty() && !may_have(node, pod.gpu_resource)) return false;
  return selects(pod.constraints, node.name, labels) &&
         std::ranges::all_of(node.taints, [&](json::View each) {
           const Taint taint = read_taint(each);
           return taint.key == kFence || is_passing(taint) || tolerates(pod.constraints, taint);
         });
}

bool suits(const Pod& pod, const FencedNode& fenced) {
  return fenced.node != nullptr && pod.requests.gpus <= fenced.island->gpus &&
         (pod.model.empty() || same_model(pod.model, fenced.island->model)) &&
         suits(pod, *fenced.node, fenced.labels);
}

// A DeviceClass can lend its devices any resource's name, which then serves on nodes that do not advertise
// it.
bool stays_in_slot(const Pod& pod, const Node& node) {
  return !pod.uncounted_devices && std::ranges::includes(node.resources, pod.extended_resources);
}

bool repels(const Node& node, const Pod& pod) {
  return std::ranges::any_of(node.taints, [&](json::View each) {
    const Taint taint = read_taint(each);
    return taint.key != kFence && !tolerates(pod.constraints, taint);
  });
}

bool minds_neighbours(const Pod& pod) {
  return could_crowd_out(pod) || !pod.constraints.anti_affinity.empty();
}

void drop_clashes(const ClusterView& view, const Pod& pod, std::vector<const FencedNode*>& nodes) {
  for (const json::View term : pod.constraints.anti_affinity) {
    const std::string topology = term["topologyKey"].text();
    Names taken;
    for (const auto& [name, fenced] : view.fenced_nodes) {
      const auto shunned = [&](const Pod* other) { return shuns(pod, term, *other); };
      if (fenced.labels.contains(topology) && std::ranges::any_of(fenced.pods, shunned)) {
        taken.insert(value_of(fenced.labels, topology));
      }
    }
    std::erase_if(
        nodes, [&](const FencedNode* fenced) { return taken.contains(value_of(fenced->labels, topology)); });
  }
  const std::string& account = view.ledger.account_of(pod.name_space);
  std::erase_if(nodes, [&](const FencedNode* fenced) {
    const bool reserved_by_others = !fenced->slot_holders.empty() && !fenced->slot_holders.contains(account);
    return shares_a_port(pod, *fenced) || (reserved_by_others && could_crowd_out(pod));
  });
}

bool has_room(const FencedNode& fenced, const Pod& pod) {
  Resources needed = pod.requests;
  for (const Pod* other : fenced.pods) {
    if (!other->node.empty() || other->marked()) needed += other->requests;
  }
  return needed.fits_in(fenced.node->allocatable);
}

}  // namespace berth::kube
