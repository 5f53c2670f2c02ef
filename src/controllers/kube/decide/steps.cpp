#include "controllers/kube/decide/steps.h"

#include <climits>

#include "base/core/text.h"
#include "controllers/kube/decide/selectors.h"
#include "controllers/kube/names.h"

namespace berth::kube {
namespace {

using Kind = KubeStep::Kind;

constexpr std::int64_t kMebibyte = 1 << 20;

// An object's annotations hold 256 KiB. This leaves room for one more name.
constexpr std::size_t kFullList = std::size_t{255} << 10;

std::string full_name(const Pod& pod) {
  return pod.name_space + "/" + pod.name;
}

// In a merge patch, null removes.
template <typename Keys>
json::Object replacing(const Keys& keys, const Labels& values) {
  json::Object patch;
  for (const char* key : keys)
    patch[key] = values.contains(key) ? json::Value(value_of(values, key)) : nullptr;
  return patch;
}

KubeStep patch_node(const Node& node, const std::string& fence, const Labels& labels,
                    const json::Value& fenced_at, std::string summary) {
  json::Array taints;
  for (const json::View taint : node.taints) {
    if (taint["key"].text() != kFence) taints.push_back(taint.value());
  }
  if (!fence.empty()) taints.push_back({{"key", kFence}, {"value", fence}, {"effect", "NoSchedule"}});
  const json::Object metadata{{"resourceVersion", node.version},
                              {"labels", replacing(kNodeLabels, labels)},
                              {"annotations", {{kFencedAtAnnotation, fenced_at}}}};
  return {Kind::patch, "node " + node.name, std::move(summary), node.path(),
          json::Object{{"metadata", metadata}, {"spec", {{"taints", taints}}}}};
}

KubeStep patch_pod(const Pod& pod, const Labels& marks, const json::Object& spec, std::string summary) {
  const json::Object metadata{{"resourceVersion", pod.version}, {"annotations", replacing(kMarks, marks)}};
  return {Kind::patch, "patch " + pod.uid, std::move(summary), pod.path(),
          json::Object{{"metadata", metadata}, {"spec", spec}}};
}

json::Object ungated(const Pod& pod) {
  if (!pod.gated()) return {};
  json::Array others;
  for (const std::string& gate : pod.gates) {
    if (gate != kGate) others.push_back(json::Object{{"name", gate}});
  }
  return {{"schedulingGates", others}};
}

// Another pod may have taken the name since, and one that we saw pending may have started.
json::Object only_this(const Pod& pod) {
  json::Object preconditions{{"uid", pod.uid}};
  if (pod.node.empty()) preconditions["resourceVersion"] = pod.version;
  return {{"preconditions", preconditions}};
}

}  // namespace

const char* KubeStep::method() const {
  if (kind == Kind::evict || kind == Kind::event) return "POST";
  if (kind == Kind::list_fenced_nodes) return "PUT";
  return kind == Kind::remove ? "DELETE" : "PATCH";
}

KubeStep fence_node(const Node& node, const std::string& fence, const Labels& labels, Time now) {
  return patch_node(node, fence, labels, json::encode(node.fenced_at.value_or(now)),
                    fmt::format("fence {} as {}", node.name, fence));
}

KubeStep unfence_node(const Node& node) {
  return patch_node(node, "", {}, json::Value(), "unfence " + node.name);
}

std::vector<KubeStep> list_fenced_nodes(const Scope& scope, const LedgerSnapshot& ledger,
                                        const std::vector<std::string>& nodes) {
  // As many lists as the whole fleet would fill, so that none goes stale when fewer nodes are fenced.
  std::size_t fleet_bytes = 0;
  for (const auto& [name, island] : ledger.island_index) fleet_bytes += name.size() + 1;
  std::vector<std::string> lists(std::min(fleet_bytes / kFullList + 1, kFencedLists), " ");
  auto list = lists.begin();
  for (const std::string& node : nodes) {
    if (list->size() > kFullList && std::next(list) != lists.end()) ++list;
    list->append(node).push_back(' ');
  }

  std::vector<KubeStep> steps;
  for (const std::string& text : lists) {
    const std::string name = fenced_list_name(steps.size());
    const json::Object metadata{
        {"name", name}, {"namespace", scope.name_space}, {"annotations", {{"berth/fenced-nodes", text}}}};
    steps.push_back({Kind::list_fenced_nodes, "list " + name, "guard " + count_of(std::ssize(nodes), "node"),
                     fmt::format("/api/v1/namespaces/{}/limitranges/{}", scope.name_space, name),
                     json::Object{{"metadata", metadata}}});
  }
  return steps;
}

KubeStep admit(const Pod& pod, const Labels& marks, const std::vector<std::string>& fences,
               const json::Value& affinity) {
  json::Object spec = ungated(pod);
  spec["tolerations"] = tolerating(pod.constraints, fences);
  // Without a gate its affinity is fixed, and the toleration alone picks among the fenced nodes.
  if (pod.gated()) spec["affinity"] = affinity;
  const std::string& place = value_of(marks, marks.contains(kSlotMark) ? kSlotMark : kReservationsMark);
  return patch_pod(pod, marks, spec, fmt::format("admit {} to {}", full_name(pod), place));
}

KubeStep pass_outside(const Pod& pod) {
  json::Object spec = ungated(pod);
  if (tolerates_a_fence(pod.constraints) && !is_confined(pod.constraints))
    spec["affinity"] = confined(pod.constraints);
  return patch_pod(pod, {}, spec, fmt::format("pass {} to unfenced nodes", full_name(pod)));
}

KubeStep forget(const Pod& pod) {
  return patch_pod(pod, {}, ungated(pod), "let go of " + full_name(pod));
}

KubeStep set_marks(const Pod& pod, const Labels& marks) {
  return patch_pod(pod, marks, json::Object(), "mark " + full_name(pod));
}

Labels marks_of(const PodSlot& slot) {
  Labels marks{{kSlotMark, slot.id}};
  if (!slot.reservation.empty()) marks[kReservationsMark] = slot.reservation;
  return marks;
}

KubeStep evict(const Pod& pod) {
  return {Kind::evict, "evict " + pod.uid, "evict " + full_name(pod), pod.path() + "/eviction",
          json::Object{{"apiVersion", "policy/v1"},
                       {"kind", "Eviction"},
                       {"metadata", {{"name", pod.name}}},
                       {"deleteOptions", only_this(pod)}}};
}

KubeStep remove(const Pod& pod) {
  json::Object options = only_this(pod);
  options["gracePeriodSeconds"] = std::min(pod.grace, kLongestGrace).count();
  return {Kind::remove, "delete " + pod.uid, "delete " + full_name(pod), pod.path(), options};
}

KubeStep event(const Pod& pod, EventType type, std::string_view reason, const std::string& message,
               Time now) {
  // The name follows from the content, so a restart does not say it twice.
  const std::string name = fmt::format("berth.{}.{}", pod.uid, short_digest(message));
  const json::Object subject{{"apiVersion", "v1"},
                             {"kind", "Pod"},
                             {"namespace", pod.name_space},
                             {"name", pod.name},
                             {"uid", pod.uid}};
  return {Kind::event, name, fmt::format("tell {}: {}", full_name(pod), message),
          fmt::format("/api/v1/namespaces/{}/events", pod.name_space),
          json::Object{{"metadata", {{"name", name}}},
                       {"involvedObject", subject},
                       {"type", type == EventType::normal ? "Normal" : "Warning"},
                       {"reason", reason},
                       {"message", message},
                       {"source", {{"component", kInstallName}}},
                       {"count", 1},
                       {"firstTimestamp", format_time(now)},
                       {"lastTimestamp", format_time(now)}}};
}

api::Claim claim_for(const Pod& pod, const std::string& model) {
  const int gpus = static_cast<int>(std::min<std::int64_t>(pod.requests.gpus, INT_MAX));
  return {.pod = {pod.uid, pod.name_space, pod.name},
          .shape = {model, gpus, pod.requests.millicpus,
                    (pod.requests.memory_bytes + kMebibyte - 1) / kMebibyte}};
}

}  // namespace berth::kube
