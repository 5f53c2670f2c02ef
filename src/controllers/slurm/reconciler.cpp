#include "controllers/slurm/reconciler.h"

#include "base/core/text.h"
#include "base/os/clock.h"
#include "controllers/slurm/decide/cluster_view.h"

namespace berth::slurm {
namespace {

using controllers::Clock;

// Then Slurm is read again, so that no step is taken long after what it was decided on.
constexpr std::chrono::seconds kWritingPerRound{5};

std::string describe_lease(const std::string& nodes, Duration length) {
  if (length == Duration()) return fmt::format("keep the queue off {}, for want of a lease", nodes);
  if (length >= kUnlimited) return fmt::format("need a --lease for {}, whose MaxTime is unlimited", nodes);
  return fmt::format("lease {} to the queue, and keep the fence {} ahead where nothing is booked", nodes,
                     format_duration(length));
}

}  // namespace

Result<ClusterSnapshot> read_cluster(const Slurm& slurm) {
  ClusterSnapshot cluster;
  cluster.config = BERTH_TRY(slurm.config());
  cluster.partitions = BERTH_TRY(slurm.partitions());
  cluster.nodes = BERTH_TRY(slurm.nodes());
  cluster.reservations = BERTH_TRY(slurm.reservations());
  cluster.jobs = BERTH_TRY(slurm.jobs());
  return cluster;
}

Result<bool> may_reserve(const Slurm& slurm, const Config& config, const std::string& user) {
  if (user == "root" || user == config.slurm_user) return true;
  return config.has_accounting ? slurm.is_operator(user) : false;
}

Result<> check_clock(std::string_view whose, Time theirs, Time asked_at) {
  if (asked_at - kClockSlack <= theirs && theirs <= os::wall_time() + kClockSlack) return {};
  return fail("the clock of {} is more than {} {} this machine's, and Slurm acts on real time", whose,
              format_duration(kClockSlack), theirs < asked_at ? "behind" : "ahead of");
}

Result<Names> find_unknown_grants(const Slurm& slurm, const Config& config, const LedgerSnapshot& ledger) {
  const bool has_database = config.has_accounting && !ledger.grants.empty();
  const bool needs_association = has_database && config.enforced.contains("associations");
  const Names accounts = has_database ? BERTH_TRY(slurm.accounts()) : Names();
  const Names users = needs_association ? BERTH_TRY(slurm.users()) : Names();
  const auto is_known = [&](const std::string& grant) {
    const std::string name = grant.substr(grant.find(':') + 1);
    if (grant.starts_with("account:")) return !has_database || accounts.contains(to_lower(name));
    if (grant.starts_with("group:")) return group_exists(name);
    return user_exists(name) &&
           (!needs_association || users.contains(name) || users.contains(to_lower(name)));
  };
  Names unknown;
  for (const auto& [grant, account] : ledger.grants) {
    if (!is_known(grant)) unknown.insert(grant);
  }
  return unknown;
}

// Slurm is read first, so that whatever another copy has done there was decided on a ledger no newer than
// ours.
Result<RoundReport> Reconciler::round() {
  throttle_.expire();
  const Time asked_at = os::wall_time();
  const Result<ClusterSnapshot> cluster = read_cluster(slurm_);
  if (!cluster) return wait_because("cannot read Slurm: " + cluster.error().message);

  Result<> sound = check_clock("slurmctld", cluster->config.time, asked_at);
  if (sound) sound = read_ledger();
  if (sound && !has_begun_ && last_ledger_) {
    sound = check_scope(options_.scope, *last_ledger_);
    if (sound && !options_.observe_only)
      sound = check_lease_lengths(lease_lengths(options_.scope, *last_ledger_, cluster->partitions));
  }
  if (!sound && !has_begun_) return fail("{}", sound.error().message);
  if (!sound) return wait_because(sound.error().message);
  if (!last_ledger_) return RoundReport{.warnings = 1};
  has_begun_ = true;
  return act(*cluster);
}

// A server that is away is no failure: the last reading stands.
Result<> Reconciler::read_ledger() {
  const Time asked_at = os::wall_time();
  ledger_.begin_round();
  if (!ledger_.snapshot()) return {};
  last_ledger_.reset();
  BERTH_TRY(check_clock("the Berth server", ledger_.snapshot()->time, asked_at));
  if (ledger_.snapshot()->scheduler != api::Scheduler::slurm)
    return check_scope(options_.scope, *ledger_.snapshot());
  last_ledger_ = ledger_.snapshot();
  return {};
}

// The answers come from a directory or a database, so they are kept for a while, and if it cannot be asked.
void Reconciler::look_up_grants(const Config& config) {
  std::string grants;
  for (const auto& [grant, account] : last_ledger_->grants) grants += grant + ' ';
  if (!throttle_.is_due("grants", grants)) return;
  throttle_.hold("grants", std::move(grants), controllers::kAfterSuccess);
  Result<Names> unknown = find_unknown_grants(slurm_, config, *last_ledger_);
  if (!unknown) return throttle_.warn("cannot look up the grants: " + unknown.error().message);
  unknown_grants_ = *std::move(unknown);
}

RoundReport Reconciler::act(const ClusterSnapshot& cluster) {
  look_up_grants(cluster.config);
  const bool stale = !ledger_.snapshot();
  const auto uptime = std::chrono::floor<Duration>(Clock::now().time_since_epoch());
  RoundPlan next = plan({options_.scope, cluster, *last_ledger_, memory_, unknown_grants_, stale,
                         options_.node_grace, os::wall_time(), uptime});
  memory_ = std::move(next.memory);
  const Names warnings(next.warnings.begin(), next.warnings.end());
  for (const std::string& warning : warnings) throttle_.warn(warning);

  RoundReport report{
      .compared = !stale, .fenced_nodes = next.fenced_nodes, .warnings = static_cast<int>(warnings.size())};
  if (options_.observe_only) {
    observe(cluster, next);
  } else {
    report.reported = next.report && report_queue(next);
    for (const controllers::LedgerStep& notice : next.notices) ledger_.send(notice);
    report.changes = write(next.writes);
    report.again = report.changes > 0 || ledger_.was_answered();
  }
  return report;
}

RoundReport Reconciler::wait_because(const std::string& reason) {
  if (!stop_.stop_requested()) throttle_.warn(reason);
  // A node's grace counts only while it is seen.
  memory_.timers.clear();
  return {.warnings = 1};
}

void Reconciler::observe(const ClusterSnapshot& cluster, const RoundPlan& plan) {
  const auto say = [this](const std::string& what) { throttle_.say(log::Level::kInfo, "would " + what); };
  for (const controllers::LedgerStep& notice : plan.notices) say(summary_of(notice));
  for (const SlurmStep& step : plan.writes) say(step.summary);

  // Leases follow a report, so no plan shows them here.
  std::map<Duration, Names> by_length;
  for (const auto& [node, length] : lease_lengths(options_.scope, *last_ledger_, cluster.partitions))
    by_length[length].insert(node);
  for (const auto& [length, nodes] : by_length) say(describe_lease(hostlist_of(nodes), length));
}

bool Reconciler::report_queue(const RoundPlan& plan) {
  std::string gist = fmt::format("{} {}", ledger_.changes(), plan.report_gist);
  if (!throttle_.is_due("report", gist) || !ledger_.send(plan.report.value())) return false;
  throttle_.hold("report", std::move(gist), controllers::kAfterSuccess);
  return true;
}

// A step that Slurm refuses, or takes to no effect, is repeated ever more slowly, so that it neither fills
// the log nor uses up the time of the steps behind it.
int Reconciler::write(const std::vector<SlurmStep>& steps) {
  std::map<std::string, Duration> still_planned;
  for (const SlurmStep& step : steps) still_planned.insert(pauses_.extract(step.summary));
  pauses_ = std::move(still_planned);

  const Clock::time_point until = Clock::now() + kWritingPerRound;
  int changes = 0;
  for (const SlurmStep& step : steps) {
    if (stop_.stop_requested() || Clock::now() > until) break;
    if (!throttle_.is_due(step.summary, "")) continue;
    const Result<> taken = take(step);
    const bool unseen = taken && step.kind == SlurmStep::Kind::signal;
    Duration& pause = pauses_[step.summary];
    pause = std::clamp<Duration>(2 * pause, controllers::kAfterFailure, controllers::kAfterSuccess);
    throttle_.hold(step.summary, "", unseen ? controllers::kAfterTelling : pause);
    if (taken) log::info(step.summary);
    if (!taken) throttle_.warn(fmt::format("cannot {}: {}", step.summary, taken.error().message));
    changes += taken ? 1 : 0;
  }
  return changes;
}

Result<> Reconciler::take(const SlurmStep& step) const {
  using Kind = SlurmStep::Kind;
  switch (step.kind) {
    case Kind::create:
      return slurm_.create_reservation(step.wanted);
    case Kind::update:
      return slurm_.update_reservation(step.present, step.wanted);
    case Kind::remove:
      return slurm_.delete_reservation(step.present.name);
    case Kind::rebook:
      return slurm_.set_job_reservation(step.job, step.wanted.name);
    case Kind::release:
      return slurm_.release_job(step.job);
    case Kind::set_limit:
      return slurm_.set_job_limit(step.job, step.limit);
    case Kind::set_deadline:
      return slurm_.set_job_deadline(step.job, step.deadline);
    case Kind::signal:
      return slurm_.signal_job(step.job, "USR1");
    case Kind::requeue:
      return slurm_.requeue_job(step.job);
    case Kind::cancel:
      break;
  }
  return slurm_.cancel_job(step.job);
}

}  // namespace berth::slurm
