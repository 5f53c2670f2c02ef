#include "controllers/kube/decide/steps.h"

#include "base/core/text.h"
#include "controllers/kube/decide/selectors.h"
#include "controllers/kube/names.h"
#include "net/http/url.h"

namespace berth::kube {
namespace {

constexpr std::int64_t kMebibyte = 1 << 20;

// An object's annotations hold 256 KiB. This leaves room for one more name.
constexpr std::size_t kFullList = std::size_t{255} << 10;

std::string full_name(const Pod& pod) {
  return pod.name_space + "/" + pod.name;
}

// In a merge patch, null removes.
template <typename Keys>
Json replacing(const Keys& keys, const Labels& values) {
  Json patch = Json::object();
  for (const char* key : keys) patch.set(key, values.contains(key) ? Json(value_of(values, key)) : Json());
  return patch;
}

Step patch_node(const Node& node, const std::string& fence, const Labels& labels, const Json& fenced_at,
                std::string summary) {
  Json::Array taints = node.taints;
  std::erase_if(taints, [](const Json& taint) { return taint["key"].text() == kFence; });
  if (!fence.empty()) {
    taints.push_back(Json::object({{"key", kFence}, {"value", fence}, {"effect", "NoSchedule"}}));
  }
  const Json metadata = Json::object({{"resourceVersion", node.version},
                                      {"labels", replacing(kNodeLabels, labels)},
                                      {"annotations", Json::object({{kFencedAtAnnotation, fenced_at}})}});
  return {"node " + node.name, std::move(summary), "PATCH", node.path(),
          Json::object({{"metadata", metadata}, {"spec", Json::object({{"taints", std::move(taints)}})}})};
}

Step patch_pod(const Pod& pod, const Labels& marks, Json spec, std::string summary) {
  const Json metadata =
      Json::object({{"resourceVersion", pod.version}, {"annotations", replacing(kMarks, marks)}});
  return {"patch " + pod.uid, std::move(summary), "PATCH", pod.path(),
          Json::object({{"metadata", metadata}, {"spec", std::move(spec)}})};
}

Json ungated(const Pod& pod) {
  if (!pod.gated()) return Json::object();
  Json::Array others;
  for (const std::string& gate : pod.gates) {
    if (gate != kGate) others.push_back(Json::object({{"name", gate}}));
  }
  return Json::object({{"schedulingGates", std::move(others)}});
}

// Another pod may have taken the name since, and one that we saw pending may have started.
Json only_this(const Pod& pod) {
  Json preconditions = Json::object({{"uid", pod.uid}});
  if (pod.node.empty()) preconditions.set("resourceVersion", pod.version);
  return Json::object({{"preconditions", std::move(preconditions)}});
}

Step node_report(const std::string& node, const char* what, std::string summary, Json body) {
  return {fmt::format("{} {}", what, node), std::move(summary), "POST",
          fmt::format("/nodes/{}/{}", http::percent_encode(node), what), std::move(body)};
}

}  // namespace

Step fence_node(const Node& node, const std::string& fence, const Labels& labels, Time now) {
  return patch_node(node, fence, labels, format_time(node.fenced_at.value_or(now)),
                    fmt::format("fence {} as {}", node.name, fence));
}

Step unfence_node(const Node& node) {
  return patch_node(node, "", {}, Json(), "unfence " + node.name);
}

std::vector<Step> list_fenced_nodes(const Scope& scope, const Books& books,
                                    const std::vector<std::string>& nodes) {
  // As many lists as the whole fleet would fill, so that none goes stale when fewer nodes are fenced.
  std::size_t fleet_bytes = 0;
  for (const auto& [name, island] : books.island_index) fleet_bytes += name.size() + 1;
  std::vector<std::string> lists(std::min(fleet_bytes / kFullList + 1, kFencedLists), " ");
  auto list = lists.begin();
  for (const std::string& node : nodes) {
    if (list->size() > kFullList && std::next(list) != lists.end()) ++list;
    list->append(node).push_back(' ');
  }

  std::vector<Step> steps;
  for (std::string& text : lists) {
    const std::string name = fenced_list_name(steps.size());
    const Json metadata =
        Json::object({{"name", name},
                      {"namespace", scope.name_space},
                      {"annotations", Json::object({{"berth/fenced-nodes", std::move(text)}})}});
    steps.push_back({"list " + name, "guard " + count_of(std::ssize(nodes), "node"), "PUT",
                     fmt::format("/api/v1/namespaces/{}/limitranges/{}", scope.name_space, name),
                     Json::object({{"metadata", metadata}})});
  }
  return steps;
}

Step admit(const Pod& pod, const Labels& marks, const std::vector<std::string>& fences,
           const Json& affinity) {
  Json spec = ungated(pod).set("tolerations", tolerating(pod.placement, fences));
  // Without a gate its affinity is fixed, and the toleration alone picks among the fenced nodes.
  if (pod.gated()) spec.set("affinity", affinity);
  const std::string& place = value_of(marks, marks.contains(kSlotMark) ? kSlotMark : kReservationsMark);
  return patch_pod(pod, marks, std::move(spec), fmt::format("admit {} to {}", full_name(pod), place));
}

Step pass_outside(const Pod& pod) {
  Json spec = ungated(pod);
  if (tolerates_a_fence(pod.placement) && !is_confined(pod.placement)) {
    spec.set("affinity", confined(pod.placement));
  }
  return patch_pod(pod, {}, std::move(spec), fmt::format("pass {} to unfenced nodes", full_name(pod)));
}

Step forget(const Pod& pod) {
  return patch_pod(pod, {}, ungated(pod), "let go of " + full_name(pod));
}

Step set_marks(const Pod& pod, const Labels& marks) {
  return patch_pod(pod, marks, Json::object(), "mark " + full_name(pod));
}

Labels marks_of(const Slot& slot) {
  Labels marks{{kSlotMark, slot.id}};
  if (!slot.reservation.empty()) marks[kReservationsMark] = slot.reservation;
  return marks;
}

Step evict(const Pod& pod) {
  return {"evict " + pod.uid, "evict " + full_name(pod), "POST", pod.path() + "/eviction",
          Json::object({{"apiVersion", "policy/v1"},
                        {"kind", "Eviction"},
                        {"metadata", Json::object({{"name", pod.name}})},
                        {"deleteOptions", only_this(pod)}})};
}

Step remove(const Pod& pod) {
  return {"delete " + pod.uid, "delete " + full_name(pod), "DELETE", pod.path(),
          only_this(pod).set("gracePeriodSeconds", std::min(pod.grace, kLongestGrace).count())};
}

Step event(const Pod& pod, Tone tone, std::string_view reason, const std::string& message, Time now) {
  // The name follows from the content, so a restart does not say it twice.
  const std::string name = fmt::format("berth.{}.{}", pod.uid, short_digest(message));
  const Json subject = Json::object({{"apiVersion", "v1"},
                                     {"kind", "Pod"},
                                     {"namespace", pod.name_space},
                                     {"name", pod.name},
                                     {"uid", pod.uid}});
  return {name, fmt::format("tell {}: {}", full_name(pod), message), "POST",
          fmt::format("/api/v1/namespaces/{}/events", pod.name_space),
          Json::object({{"metadata", Json::object({{"name", name}})},
                        {"involvedObject", subject},
                        {"type", tone == Tone::normal ? "Normal" : "Warning"},
                        {"reason", reason},
                        {"message", message},
                        {"source", Json::object({{"component", kInstallName}})},
                        {"count", 1},
                        {"firstTimestamp", format_time(now)},
                        {"lastTimestamp", format_time(now)}})};
}

Step report_members(Json::Array members) {
  std::string summary = fmt::format("report {} of the fleet's nodes", members.size());
  return {"members", std::move(summary), "PUT", "/nodes", Json::object({{"nodes", std::move(members)}})};
}

Step report_dead(const std::string& node, const std::string& fault) {
  return node_report(node, "fail", fmt::format("report {} dead: {}", node, fault),
                     Json::object({{"reason", fault}}));
}

Step report_back(const std::string& node) {
  return node_report(node, "restore", "report that " + node + " is back", Json::object());
}

Step report_drained(const std::string& node, std::int64_t order) {
  return node_report(node, "drained", "hand back " + node, Json::object({{"order", order}}));
}

Claim claim(const Pod& pod, const std::string& model, const Json::Member& where, std::string kind) {
  Json shape = Json::object({{"gpus", pod.requests.gpus},
                             {"millicpus", pod.requests.millicpus},
                             {"memory_mib", (pod.requests.memory_bytes + kMebibyte - 1) / kMebibyte}});
  shape.set_unless_empty("accelerator", model);
  const Json name = Json::object({{"uid", pod.uid}, {"namespace", pod.name_space}, {"name", pod.name}});
  const char* verb = pod.node.empty() ? "claim a slot for " : "adopt ";
  return {std::move(kind),
          {"claim " + pod.uid, verb + full_name(pod), "POST", "/slots",
           Json::object({{"pod", name}, {"shape", std::move(shape)}, where})}};
}

Release release(const Slot& slot) {
  return {.pod_uid = slot.pod_uid,
          .step = {"release " + slot.pod_uid,
                   fmt::format("release {} from {}/{}", slot.id, slot.pod_namespace, slot.pod_name), "DELETE",
                   "/slots/" + http::percent_encode(slot.pod_uid)}};
}

}  // namespace berth::kube
