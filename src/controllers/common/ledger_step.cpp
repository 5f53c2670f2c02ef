#include "controllers/common/ledger_step.h"

namespace berth::controllers {
namespace {

template <typename... Cases>
struct Match : Cases... {
  using Cases::operator()...;
};
template <typename... Cases>
Match(Cases...) -> Match<Cases...>;

}  // namespace

std::string summary_of(const LedgerStep& step) {
  const Match summary{
      [](const api::NodeReport& it) {
        return fmt::format("report {} of the fleet's nodes", it.nodes.size());
      },
      [](const api::QueueReport& it) {
        return fmt::format("report the queue on {} of the fleet's nodes", it.nodes.size());
      },
      [](const FailNode& it) {
        return fmt::format("report {} {}: {}", it.node, it.dead ? "dead" : "out of service", it.reason);
      },
      [](const RestoreNode& it) { return fmt::format("report that {} is back", it.node); },
      [](const ReportDrained& it) { return "hand back " + it.node; },
      [](const api::Claim& it) {
        return (it.running_on ? "adopt " : "claim a slot for ") + it.pod.namespace_ + "/" + it.pod.name;
      },
      [](const ReleaseSlot& it) {
        return fmt::format("release {} from {}/{}", it.slot.id, it.slot.pod_namespace, it.slot.pod_name);
      }};
  return std::visit(summary, step);
}

client::ApiRequest request_for(const LedgerStep& step, const std::string& cluster) {
  using Request = client::ApiRequest;
  const Match request{
      [&](const api::NodeReport& it) { return Request::of(api::kReportClusterNodes, it, {cluster}); },
      [&](const api::QueueReport& it) { return Request::of(api::kReportQueue, it, {cluster}); },
      [&](const FailNode& it) { return Request::of(api::kReportDeadNode, {it.reason}, {cluster, it.node}); },
      [&](const RestoreNode& it) { return Request::of(api::kReportRecoveredNode, {}, {cluster, it.node}); },
      [&](const ReportDrained& it) {
        return Request::of(api::kReportDrained, {it.order}, {cluster, it.node});
      },
      [&](const api::Claim& it) { return Request::of(api::kClaimSlot, it, {cluster}); },
      [&](const ReleaseSlot& it) { return Request::of(api::kReleaseSlot, {}, {cluster, it.slot.pod_uid}); }};
  return std::visit(request, step);
}

}  // namespace berth::controllers
