#include "controllers/kube/decide/webhook.h"

#include "base/crypto/crypto.h"
#include "controllers/kube/decide/selectors.h"
#include "controllers/kube/names.h"

namespace berth::kube {
namespace {

Json add(const char* path, Json value) {
  return Json::object({{"op", "add"}, {"path", path}, {"value", std::move(value)}});
}

Json merged(const Json& base, const Json& patch) {
  if (base.kind() != Json::Kind::object || patch.kind() != Json::Kind::object) return patch;
  Json result = base;
  for (const auto& [key, value] : patch.members()) result.set(key, merged(base[key], value));
  return result;
}

Json::Array patch_for(const Json& object) {
  const Pod pod = read_pod(object);
  Json::Array patch;
  // A copy of an admitted pod, as from a backup, starts afresh.
  if (!pod.marks.empty()) {
    Json kept = Json::object();
    for (const auto& [key, value] : object["metadata"]["annotations"].members()) {
      if (!pod.marks.contains(key)) kept.set(key, value);
    }
    patch.push_back(add("/metadata/annotations", std::move(kept)));
  }
  if (!pod.node.empty() || pod.gated()) return patch;
  if (pod.needs_admission()) {
    Json::Array gates = object["spec"]["schedulingGates"].items();
    gates.push_back(Json::object({{"name", kGate}}));
    patch.push_back(add("/spec/schedulingGates", std::move(gates)));
  } else if (tolerates_a_fence(pod.placement) && !is_confined(pod.placement)) {
    patch.push_back(add("/spec/affinity", merged(object["spec"]["affinity"], confined(pod.placement))));
  }
  return patch;
}

}  // namespace

Result<Json> review_admission(const Json& review) {
  const Json& request = review["request"];
  if (request["uid"].text().empty() || request["object"]["spec"].kind() != Json::Kind::object) {
    return fail("this is not an AdmissionReview of a pod");
  }
  Json response = Json::object({{"uid", request["uid"]}, {"allowed", true}});
  if (const Json patch = patch_for(request["object"]); !patch.items().empty()) {
    response.set("patchType", "JSONPatch").set("patch", crypto::base64_encode(patch.compact()));
  }
  return Json::object({{"apiVersion", "admission.k8s.io/v1"},
                       {"kind", "AdmissionReview"},
                       {"response", std::move(response)}});
}

}  // namespace berth::kube
