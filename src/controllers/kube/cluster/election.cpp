#include "controllers/kube/cluster/election.h"

#include "base/os/log.h"
#include "controllers/kube/names.h"

namespace berth::kube {
namespace {

using std::chrono::milliseconds;

// A Lease's times must have six decimals.
std::string micro_time_now() {
  const auto now = std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
  const Time second = std::chrono::floor<Duration>(now);
  return fmt::format("{}.{:06}Z", format_time(second).substr(0, 19), (now - second).count());
}

json::Object amended(json::View lease, const json::Object& spec) {
  return {{"metadata", {{"resourceVersion", lease["metadata"]["resourceVersion"].value()}}}, {"spec", spec}};
}

}  // namespace

std::string lease_path(const std::string& name_space) {
  return fmt::format("/apis/coordination.k8s.io/v1/namespaces/{}/leases/{}", name_space, kInstallName);
}

Election::Election(const std::shared_ptr<Session>& session, const std::string& name_space,
                   std::string identity, Duration term, os::Wakeup& wakeup)
    : path_(lease_path(name_space)),
      identity_(std::move(identity)),
      term_(term),
      wakeup_(wakeup),
      thread_([this, session](const std::stop_token& stop) { run(session, stop); }) {}

void Election::run(const std::shared_ptr<Session>& session, const std::stop_token& stop) {
  // Its calls are not cut short by a stop, or a renewal in flight could undo the resignation.
  Api api(session, {}, milliseconds(term_) / 3);
  std::string last_failure;
  bool was_leading = false;  // kept across the pause, in which the term may run out
  while (!stop.stop_requested()) {
    const Clock::time_point began = Clock::now();
    const KubeResult<bool> won = contend(api);
    if (won.value_or(false)) {
      leading_until_ = began + milliseconds(term_) * 2 / 3;
    } else if (won || won.error().not_found()) {
      leading_until_ = Clock::time_point();
    }
    const std::string failure = won || won.error().conflict() ? "" : won.error().message;
    if (std::exchange(last_failure, failure) != failure && !failure.empty()) {
      log::warning("cannot hold the Lease", {{"cause", failure}});
    }
    if (leading() != was_leading) {
      was_leading = !was_leading;
      log::info(was_leading ? "leading" : "no longer leading", {{"identity", identity_}});
      wakeup_.ring();
    }
    os::sleep(milliseconds(term_) / 7, stop);
  }
  resign(api);
}

KubeResult<bool> Election::contend(Api& api) {
  const json::Value reply = BERTH_TRY(api.get(path_));
  const json::View lease = reply;
  const std::string version = lease["metadata"]["resourceVersion"].text();
  if (std::exchange(seen_version_, version) != version) seen_at_ = Clock::now();

  const json::View spec = lease["spec"];
  const std::string holder = spec["holderIdentity"].text();
  const std::string now = micro_time_now();
  json::Object change{
      {"holderIdentity", identity_}, {"leaseDurationSeconds", term_.count()}, {"renewTime", now}};
  if (holder != identity_) {
    if (!holder.empty() && Clock::now() - seen_at_ < Duration(spec["leaseDurationSeconds"].integer()))
      return false;
    change["acquireTime"] = now;
    change["leaseTransitions"] = spec["leaseTransitions"].integer() + 1;
  }
  BERTH_TRY(api.call({"PATCH", path_, amended(lease, change)}));
  return true;
}

void Election::resign(Api& api) {
  leading_until_ = Clock::time_point();
  const KubeResult<> lease = api.get(path_);
  if (!lease || json::View(*lease)["spec"]["holderIdentity"].text() != identity_) return;
  const KubeResult<> answer = api.call({"PATCH", path_, amended(*lease, {{"holderIdentity", ""}})});
  if (!answer) log::warning("cannot give up the Lease", {{"cause", answer.error().message}});
}

}  // namespace berth::kube
