#include "controllers/kube/install/uninstall.h"

#include "controllers/kube/cluster/election.h"
#include "controllers/kube/cluster/mirror.h"
#include "controllers/kube/decide/steps.h"
#include "controllers/kube/names.h"

namespace berth::kube {
namespace {

constexpr int kMostPasses = 60;
constexpr int kCleanPassesNeeded = 3;
constexpr std::chrono::milliseconds kPause{500};

// How long the leader may go on acting once its Lease has gone.
Result<Duration> leaders_term(Api& api, const std::string& name_space) {
  const KubeResult<> lease = api.get(lease_path(name_space));
  if (!lease && !lease.error().not_found()) return tl::unexpected(Error(lease.error()));
  const json::View spec = lease ? json::View(*lease)["spec"] : json::View();
  return spec["holderIdentity"].text().empty() ? Duration()
                                               : Duration(spec["leaseDurationSeconds"].integer());
}

// The controller loses its rights first, or it would put back what is removed.
std::vector<std::string> installed_objects(const std::string& name_space) {
  const std::string admission = "/apis/admissionregistration.k8s.io/v1/";
  const std::string rbac = "/apis/rbac.authorization.k8s.io/v1/";
  const std::string within = "namespaces/" + name_space + "/";
  std::vector<std::string> paths{rbac + "clusterrolebindings/berth",
                                 lease_path(name_space),
                                 admission + "mutatingwebhookconfigurations/berth",
                                 admission + "validatingadmissionpolicybindings/berth-pods",
                                 admission + "validatingadmissionpolicybindings/berth-bindings",
                                 admission + "validatingadmissionpolicies/berth-pods",
                                 admission + "validatingadmissionpolicies/berth-bindings",
                                 "/apis/apps/v1/" + within + "deployments/berth",
                                 "/apis/policy/v1/" + within + "poddisruptionbudgets/berth",
                                 "/api/v1/" + within + "services/berth",
                                 "/api/v1/" + within + "secrets/berth-webhook",
                                 "/api/v1/" + within + "configmaps/berth-server-ca",
                                 "/api/v1/" + within + "serviceaccounts/berth",
                                 rbac + within + "rolebindings/berth",
                                 rbac + within + "roles/berth",
                                 rbac + "clusterroles/berth",
                                 rbac + "clusterrolebindings/berth-read",
                                 rbac + "clusterroles/berth-read"};
  for (std::size_t index = 0; index < kFencedLists; ++index) {
    paths.push_back(fmt::format("/api/v1/{}limitranges/{}", within, fenced_list_name(index)));
  }
  return paths;
}

std::vector<KubeStep> leftovers(const ClusterSnapshot& cluster) {
  std::vector<KubeStep> steps;
  for (const auto& node : cluster.nodes) {
    if (!node->fence().empty() || node->fenced_at) steps.push_back(unfence_node(*node));
  }
  for (const auto& pod : cluster.pods) {
    if (pod->gated() || !pod->marks.empty()) steps.push_back(forget(*pod));
  }
  return steps;
}

}  // namespace

Result<> uninstall(Api& api, const std::string& name_space, const Progress& say) {
  const Duration term = BERTH_TRY(leaders_term(api, name_space));
  for (const std::string& path : installed_objects(name_space)) {
    const KubeResult<> answer = api.call({"DELETE", path, {}});
    if (!answer && !answer.error().not_found()) return tl::unexpected(Error(answer.error()));
    if (answer) say("delete " + path.substr(path.rfind('/', path.rfind('/') - 1) + 1));
  }
  if (term > Duration()) {
    // Its key outlasts its rights in the cluster, so it could adopt again the pods whose slots we release.
    say(fmt::format("wait {} for the controller to stand down", format_duration(term)));
    os::sleep(term);
  }
  // API servers take a moment to drop the policy and the webhook, so one clean pass proves nothing.
  std::string last_failure = "new fences or gates keep appearing";
  for (int pass = 0, clean = 0; pass < kMostPasses; ++pass) {
    const std::vector<KubeStep> steps = leftovers(BERTH_TRY(read_snapshot(api)));
    clean = steps.empty() ? clean + 1 : 0;
    if (clean == kCleanPassesNeeded) return {};
    std::vector<ApiCall> calls;
    calls.reserve(steps.size());
    for (const KubeStep& step : steps) calls.push_back({step.method(), step.path, step.body});
    const std::vector<KubeResult<>> answers = api.call_all(calls);
    for (std::size_t index = 0; index < steps.size(); ++index) {
      if (answers[index]) say(steps[index].summary);
      if (!answers[index]) last_failure = answers[index].error().message;
    }
    os::sleep(kPause);
  }
  return fail("some fences or gates are left; run this again. {}", last_failure);
}

Result<> vacate_cluster(const LedgerClient& ledger, const Progress& say) {
  const auto take = [&](const LedgerStep& step) -> Result<> {
    BERTH_TRY(ledger.send(step));
    say(summary_of(step));
    return {};
  };
  const LedgerSnapshot before = BERTH_TRY(ledger.snapshot());
  for (const auto& [id, slot] : before.slots) {
    if (!slot.pod_uid.empty()) BERTH_TRY(take(ReleaseSlot{slot}));
  }
  const LedgerSnapshot after = BERTH_TRY(ledger.snapshot());
  for (const auto& [name, member] : after.members) {
    if (member.drain_order) BERTH_TRY(take(ReportDrained{name, *member.drain_order}));
  }
  return take(api::NodeReport());
}

}  // namespace berth::kube
