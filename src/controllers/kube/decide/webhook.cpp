#include "controllers/kube/decide/webhook.h"

#include "base/crypto/crypto.h"
#include "controllers/kube/decide/selectors.h"
#include "controllers/kube/names.h"

namespace berth::kube {
namespace {

json::Object add_operation(const char* path, const json::Value& value) {
  return {{"op", "add"}, {"path", path}, {"value", value}};
}

json::Value merged(json::View base, const json::Value& patch) {
  if (!base.value().is_object() || !patch.is_object()) return patch;
  json::Object result = base.members();
  for (const auto& member : patch.get_object())
    result[member.key()] = merged(base[member.key()], member.value());
  return result;
}

json::Array patch_for(json::View object) {
  const Pod pod = read_pod(object);
  json::Array patch;
  // A copy of an admitted pod, as from a backup, starts afresh.
  if (!pod.marks.empty()) {
    json::Object kept = object["metadata"]["annotations"].members();
    for (const char* mark : kMarks) kept.erase(mark);
    patch.push_back(add_operation("/metadata/annotations", kept));
  }
  if (!pod.node.empty() || pod.gated()) return patch;
  if (pod.needs_admission()) {
    json::Array gates = object["spec"]["schedulingGates"].items();
    gates.push_back(json::Object{{"name", kGate}});
    patch.push_back(add_operation("/spec/schedulingGates", gates));
  } else if (tolerates_a_fence(pod.constraints) && !is_confined(pod.constraints)) {
    patch.push_back(
        add_operation("/spec/affinity", merged(object["spec"]["affinity"], confined(pod.constraints))));
  }
  return patch;
}

}  // namespace

Result<json::Value> review_admission(json::View review) {
  const json::View request = review["request"];
  if (request["uid"].text().empty() || !request["object"]["spec"].value().is_object()) {
    return fail("this is not an AdmissionReview of a pod");
  }
  json::Object response{{"uid", request["uid"].text()}, {"allowed", true}};
  if (const json::Array patch = patch_for(request["object"]); !patch.empty()) {
    response["patchType"] = "JSONPatch";
    response["patch"] = crypto::base64_encode(json::compact(patch));
  }
  return json::Object{
      {"apiVersion", "admission.k8s.io/v1"}, {"kind", "AdmissionReview"}, {"response", response}};
}

}  // namespace berth::kube
