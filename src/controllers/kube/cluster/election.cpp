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

Json amended(const Json& lease, Json spec) {
  return Json::object(
      {{"metadata", Json::object({{"resourceVersion", lease["metadata"]["resourceVersion"]}})},
       {"spec", std::move(spec)}});
}

}  // namespace

std::string lease_path(const std::string& name_space) {
  return fmt::format("/apis/coordination.k8s.io/v1/namespaces/{}/leases/{}", name_space, kInstallName);
}

Election::Election(const std::shared_ptr<Session>& session, const std::string& name_space,
                   std::string identity, Duration term, Alarm& alarm)
    : path_(lease_path(name_space)),
      identity_(std::move(identity)),
      term_(term),
      alarm_(alarm),
      thread_([this, session](const std::stop_token& stop) { run(session, stop); }) {}

void Election::run(const std::shared_ptr<Session>& session, const std::stop_token& stop) {
  // Its calls are not cut short by a stop, or a renewal in flight could undo the resignation.
  Api api(session, {}, milliseconds(term_) / 3);
  std::string last_failure;
  bool was_leading = false;  // kept across the pause, in which the term may run out
  while (!stop.stop_requested()) {
    const Clock::time_point began = Clock::now();
    const Answer<bool> won = contend(api);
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
      alarm_.ring();
    }
    Alarm().wait(milliseconds(term_) / 7, stop);
  }
  resign(api);
}

Answer<bool> Election::contend(Api& api) {
  const Json lease = BERTH_TRY(api.get(path_));
  const std::string& version = lease["metadata"]["resourceVersion"].text();
  if (std::exchange(seen_version_, version) != version) seen_at_ = Clock::now();

  const Json& spec = lease["spec"];
  const std::string& holder = spec["holderIdentity"].text();
  Json change = Json::object({{"holderIdentity", identity_},
                              {"leaseDurationSeconds", term_.count()},
                              {"renewTime", micro_time_now()}});
  if (holder != identity_) {
    if (!holder.empty() && Clock::now() - seen_at_ < Duration(spec["leaseDurationSeconds"].integer()))
      return false;
    change.set("acquireTime", change["renewTime"])
        .set("leaseTransitions", spec["leaseTransitions"].integer() + 1);
  }
  BERTH_TRY(api.call({"PATCH", path_, amended(lease, std::move(change))}));
  return true;
}

void Election::resign(Api& api) {
  leading_until_ = Clock::time_point();
  const Answer<> lease = api.get(path_);
  if (!lease || (*lease)["spec"]["holderIdentity"].text() != identity_) return;
  const Answer<> answer = api.call({"PATCH", path_, amended(*lease, Json::object({{"holderIdentity", ""}}))});
  if (!answer) log::warning("cannot give up the Lease", {{"cause", answer.error().message}});
}

}  // namespace berth::kube
