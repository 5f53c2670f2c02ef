#include "controllers/kube/reconciler.h"

#include "base/os/clock.h"
#include "net/http/url.h"

namespace berth::kube {
namespace {

// So that a round stays short, and a new pod never waits long for the next.
constexpr std::size_t kWritesPerRound = 256;
constexpr std::size_t kEventsPerRound = 8;

// An event is the same whenever it is told, though its body has the time.
std::string content_of(const KubeStep& step) {
  return step.kind == KubeStep::Kind::event ? "" : json::compact(step.body);
}

}  // namespace

RoundReport Reconciler::round(const ClusterSnapshot& cluster) {
  writes_left_ = false;
  throttle_.expire();
  ledger_.begin_round();

  const Time now = os::wall_time();
  const auto uptime = std::chrono::floor<Duration>(Clock::now().time_since_epoch());
  const std::optional<LedgerSnapshot>& ledger = ledger_.snapshot();
  RoundPlan next = ledger ? plan({options_.scope, cluster, *ledger, timers_, ledger_.refusals(),
                                  options_.node_grace, now, uptime})
                          : plan_without_ledger(options_.scope, cluster, now);
  timers_ = std::move(next.timers);
  for (const std::string& warning : next.warnings) throttle_.warn(warning);
  if (options_.observe_only) {
    observe(next);
  } else {
    carry_out(next);
  }
  return {writes_left_ || ledger_.was_answered(), ledger.has_value(), next.fenced_nodes, next.waiting_pods,
          static_cast<int>(next.warnings.size())};
}

void Reconciler::observe(const RoundPlan& plan) {
  const auto say = [this](const std::string& what) { throttle_.say(log::Level::kInfo, "would " + what); };
  for (const KubeStep& step : plan.writes) say(step.summary);
  for (const DeadNode& dead : plan.dead_nodes) say(summary_of(dead.step));
  for (const SlotRelease& release : plan.releases) say(summary_of(release.step));
  for (const ReportDrained& drained : plan.drained_nodes) say(summary_of(drained));
  for (const SlotClaim& claim : plan.claims) say(summary_of(claim.step));
}

void Reconciler::carry_out(const RoundPlan& plan) {
  write(plan.writes, kAfterSuccess, kWritesPerRound);
  for (const DeadNode& dead : plan.dead_nodes) ledger_.send(dead.step, [&] { return is_confirmed(dead); });
  for (const RestoreNode& recovered : plan.recovered_nodes) ledger_.send(recovered);
  if (plan.members) ledger_.send(*plan.members);
  for (const SlotRelease& release : plan.releases) {
    ledger_.send(release.step, [&] { return !release.pod_is_missing || is_pod_gone(release.step.slot); });
  }
  for (const ReportDrained& drained : plan.drained_nodes) {
    ledger_.send(drained, [&] { return is_empty(drained.node); });
  }
  for (const SlotClaim& claim : plan.claims) ledger_.claim(claim.step, claim.group);
  write(plan.events, kAfterTelling, kEventsPerRound);
}

void Reconciler::write(const std::vector<KubeStep>& steps, Clock::duration quiet, std::size_t most) {
  std::vector<const KubeStep*> due;
  std::vector<ApiCall> calls;
  for (const KubeStep& step : steps) {
    if (due.size() == most) break;
    if (!throttle_.is_due(step.key, content_of(step))) continue;
    due.push_back(&step);
    calls.push_back({step.method(), step.path, step.body});
  }
  if (calls.empty() || !may_act_()) return;
  writes_left_ = writes_left_ || due.size() == most;

  const std::vector<KubeResult<>> answers = api_.call_all(calls);
  for (std::size_t index = 0; index < due.size(); ++index) {
    const KubeStep& step = *due[index];
    const KubeResult<>& answer = answers[index];
    const bool is_event = step.kind == KubeStep::Kind::event;
    const bool is_list = step.kind == KubeStep::Kind::list_fenced_nodes;
    // Someone else was first, or the object has gone: the watch brings the news. Nothing watches the lists.
    const bool overtaken = !answer && (answer.error().conflict() || (answer.error().not_found() && !is_list));
    throttle_.hold(step.key, content_of(step), answer || (overtaken && is_event) ? quiet : kAfterFailure);
    if (answer) {
      log::write(is_event || is_list ? log::Level::kDebug : log::Level::kInfo, step.summary);
    } else if (!overtaken) {
      throttle_.warn(fmt::format("cannot {}: {}", step.summary, answer.error().message));
    }
  }
}

bool Reconciler::is_confirmed(const DeadNode& dead) {
  const std::string& name = dead.step.node;
  const KubeResult<> object = api_.get(Node{.name = name}.path());
  if (!object) return object.error().not_found() && dead.health == Health::lost;
  const Node node = read_node(*object);
  return diagnose(&node, *ledger_.snapshot()->island_of(name)).health == dead.health &&
         (dead.health == Health::lost || is_empty(name));
}

bool Reconciler::is_pod_gone(const PodSlot& slot) {
  const KubeResult<> pod = api_.get(Pod{.name_space = slot.pod_namespace, .name = slot.pod_name}.path());
  return pod ? json::View(*pod)["metadata"]["uid"].text() != slot.pod_uid : pod.error().not_found();
}

bool Reconciler::is_empty(const std::string& node) {
  bool empty = true;
  const KubeResult<std::string> listed = api_.list(
      "/api/v1/pods?fieldSelector=" + http::percent_encode("spec.nodeName=" + node), [&](json::View item) {
        const Pod pod = read_pod(item);
        empty = empty && (pod.finished || !pod.marked());
      });
  return listed && empty;
}

}  // namespace berth::kube
