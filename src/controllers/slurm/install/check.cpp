#include "controllers/slurm/install/check.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/core/text.h"
#include "controllers/slurm/decide/cluster_view.h"
#include "controllers/slurm/decide/names.h"
#include "controllers/slurm/install/clashes.h"
#include "fleet/import/slurm/gres.h"
#include "fleet/names.h"

namespace berth::slurm {
namespace {

using enum Finding::Level;

constexpr int kOldestYear = 22;

// How often slurmctld looks for jobs that are past their time.
constexpr Duration kTimeLimitPeriod{30};

// How soon a booked job should start.
constexpr Duration kPromptStart{30};

// What Slurm gives a job that has no limit.
constexpr Duration kSlurmsYear = 365 * kDay;

std::string length_in_words(Duration length) {
  return length >= kUnlimited ? "unlimited" : format_duration(length);
}

std::string nodes_subject(const Names& nodes) {
  return (nodes.size() == 1 ? "node " : "nodes ") + hostlist_of(nodes);
}

// "jobs 7, 8, 9 and 40 more"
std::string jobs_subject(const std::vector<const Job*>& jobs) {
  constexpr std::size_t kMostNamed = 3;
  std::vector<std::string> ids;
  for (std::size_t at = 0; at < std::min(jobs.size(), kMostNamed); ++at)
    ids.push_back(std::to_string(jobs[at]->id));
  const std::string rest =
      jobs.size() > kMostNamed ? fmt::format(" and {} more", jobs.size() - kMostNamed) : "";
  return fmt::format("{} {}{}", jobs.size() == 1 ? "job" : "jobs", join(ids, ", "), rest);
}

// Sites spell a model as they please: h100, nvidia_h100_80gb_hbm3.
bool could_be_same_model(std::string_view type, std::string_view model) {
  std::string left = fleet::slug(type);
  std::string right = fleet::slug(model);
  std::erase(left, '-');
  std::erase(right, '-');
  return left.find(right) != std::string::npos || right.find(left) != std::string::npos;
}

using Verdict = std::pair<Finding::Level, std::string>;

std::optional<Verdict> judge_gpus(const Node& node, const controllers::FleetIsland& island) {
  const Result<fleet::Gres> gres = fleet::parse_gres(node.gres);
  if (!gres) return Verdict{warning, "Gres is not understood: " + gres.error().message};
  if (gres->has_slices) return Verdict{blocker, "the GPUs are split with MIG, and Berth counts whole GPUs"};
  std::int64_t gpus = 0;
  for (const auto& [type, count] : gres->gpus) gpus += count;
  if (gpus != island.gpus) {
    // A site that gives out whole nodes need not tell Slurm of their GPUs.
    return Verdict{
        gpus == 0 ? warning : blocker,
        fmt::format("Slurm counts {}, and the fleet sells {}{}", count_of(gpus, "GPU"), island.gpus,
                    gpus == 0 ? ", so tenants must take --gres out of their sbatch line" : "")};
  }
  for (const auto& [type, count] : gres->gpus) {
    if (could_be_same_model(type, island.model)) continue;
    return Verdict{warning,
                   fmt::format("Slurm calls the GPUs {}, and the fleet {}", quote(type), island.model)};
  }
  return std::nullopt;
}

class Checker {
 public:
  Checker(const Survey& survey, const Scope& scope)
      : survey_(survey),
        scope_(scope),
        leases_(lease_lengths(scope, survey.ledger, survey.cluster.partitions)) {}

  std::vector<Finding> findings() {
    check_setup();
    check_grants();
    check_nodes();
    check_leases();
    for (const Partition& partition : cluster_.partitions) check_partition(partition);
    check_job_endings();
    check_site_reservations();
    check_running_jobs();
    check_pending_jobs();
    check_fleet();
    std::ranges::stable_sort(findings_, {}, &Finding::level);
    return std::move(findings_);
  }

 private:
  void add(Finding::Level level, std::string subject, std::string message) {
    findings_.push_back({level, std::move(subject), std::move(message)});
  }

  Names fenced_among(const Names& nodes) const {
    Names fenced;
    for (const std::string& node : nodes) {
      if (leases_.contains(node)) fenced.insert(node);
    }
    return fenced;
  }

  void claim(const Names& nodes, Span span) {
    for (const std::string& node : nodes) {
      claims_[ledger_.island_of(node)->name].push_back(
          {node, {std::max(span.start, now_), span.end + ledger_.turnaround}});
    }
  }

  void check_setup() {
    if (const Result<> valid = check_scope(scope_, ledger_); !valid)
      add(blocker, "cluster", valid.error().message);
    if (parse_integer(split(config_.version, '.').front()) < kOldestYear) {
      add(blocker, "cluster",
          fmt::format("Berth needs Slurm 22.05 or later, not {}", quote(config_.version)));
    }
    for (const std::string& fault : survey_.clock_faults) add(blocker, "cluster", fault);
    if (config_.scheduling_period > kPromptStart) {
      add(warning, "cluster",
          fmt::format("a booked job may start late, by the time between Slurm's scheduling passes ({}): "
                      "lower sched_interval or bf_interval",
                      length_in_words(config_.scheduling_period)));
    }
    if (survey_.may_reserve) return;
    add(blocker, "user " + survey_.user,
        "only root, SlurmUser and Slurm's operators may make reservations: run Berth as one of them");
    if (config_.private_data.contains("jobs") || config_.private_data.contains("reservations")) {
      add(warning, "user " + survey_.user,
          "PrivateData hides others' jobs or reservations, so they were not checked");
    }
  }

  void check_grants() {
    if (ledger_.grants.empty()) {
      add(warning, "cluster", "nobody could use a booking: add a grant with `berth cluster grant`");
    }
    const bool enforced = config_.has_accounting && config_.enforced.contains("associations");
    for (const auto& [grant, account] : ledger_.grants) {
      if (grant.starts_with("account:") && !enforced) {
        add(blocker, "grant " + grant,
            "Slurm lets any job name any account, and so use its bookings: set "
            "AccountingStorageEnforce=associations, or grant users or groups");
      } else if (survey_.unknown_grants.contains(grant)) {
        add(blocker, "grant " + grant, "Slurm does not know that name, so it could not use a booking");
      }
    }
  }

  // Nodes of which the same is said share a row.
  void check_nodes() {
    std::map<Verdict, Names> verdicts;
    Names known;
    for (const Node& node : cluster_.nodes) {
      const auto say = [&](Verdict verdict) { verdicts[std::move(verdict)].insert(node.name); };
      known.insert(node.name);
      const controllers::FleetIsland* island = ledger_.island_of(node.name);
      if (island == nullptr) {
        const Result<fleet::Gres> gres = fleet::parse_gres(node.gres);
        if (gres && !gres->gpus.empty())
          say({note, "in Slurm with GPUs but not in the fleet, so left to the queue"});
        continue;
      }
      if (!scope_.fences(island->name)) continue;
      if (!leases_.contains(node.name))
        say({warning, "in no partition, so neither fenced nor given to bookings here"});
      if (std::optional<Verdict> verdict = judge_gpus(node, *island)) say(*std::move(verdict));
      if (node.is("DOWN") || node.is("DRAIN") || node.is("FAIL")) {
        say({warning, "down or drained in Slurm, so no booking could run there"});
      }
    }
    for (const auto& [name, index] : ledger_.island_index) {
      if (known.contains(name) || !scope_.fences(ledger_.islands[index].name)) continue;
      verdicts[{warning, "in the fleet but not shown by Slurm, so never given to bookings here"}].insert(
          name);
    }
    for (const auto& [verdict, nodes] : verdicts) add(verdict.first, nodes_subject(nodes), verdict.second);
  }

  void check_leases() {
    std::map<std::string, Names> by_island;
    std::map<Duration, Names> by_length;
    for (const auto& [node, length] : leases_) {
      by_island[ledger_.island_of(node)->name].insert(node);
      if (length < kUnlimited) by_length[length].insert(node);
    }
    for (const controllers::FleetIsland& island : ledger_.islands) {
      if (scope_.islands.contains(island.name) && !by_island.contains(island.name)) {
        add(blocker, "island " + island.name,
            "no node in Slurm's partitions has a name that the fleet gives it");
      }
    }
    if (leases_.empty()) add(blocker, "cluster", "no node would be fenced");
    for (const auto& [island, nodes] : by_island) check_island(island, nodes);
    for (const auto& [length, nodes] : by_length) check_lease(length, nodes);
  }

  void check_island(const std::string& name, const Names& nodes) {
    Names open = nodes;
    for (const Reservation& it : cluster_.reservations) {
      if (!is_fence(scope_.cluster, it.name)) continue;
      for (const std::string& node : it.nodes) open.erase(node);
    }
    if (const std::int64_t fenced = std::ssize(nodes) - std::ssize(open); fenced > 0)
      add(note, "island " + name, count_of(fenced, "node") + " already fenced");
    if (!open.empty()) add(note, "island " + name, count_of(std::ssize(open), "node") + " would be fenced");
    const auto serves = [&](const Partition& it) {
      return it.up && it.open_to_all && std::ranges::includes(it.nodes, nodes);
    };
    if (std::ranges::any_of(cluster_.partitions, serves)) return;
    add(warning, "island " + name,
        "no partition that is up and open to all has all its nodes, so a tenant may be unable to use a whole "
        "booking");
  }

  void check_lease(Duration length, const Names& nodes) {
    const Duration ahead = length + scope_.lease_step + ledger_.turnaround;
    if (length == Duration()) {
      add(note, nodes_subject(nodes), "no lease: bookable at once, and idle otherwise");
    } else if (survey_.fleet && ahead >= survey_.fleet->booking_horizon) {
      add(blocker, nodes_subject(nodes),
          fmt::format(
              "a lease of {} covers the whole booking_horizon of {}: shorten it with MaxTime or --lease",
              format_duration(length), format_duration(survey_.fleet->booking_horizon)));
    } else {
      add(note, nodes_subject(nodes),
          fmt::format("a lease of {}: bookable from about {} ahead", format_duration(length),
                      format_duration(ahead)));
    }
  }

  // The longest job that could start in it, as far as fences go.
  Duration longest_in(const Partition& partition) const {
    Duration longest = partition.nodes.empty() ? kUnlimited : Duration();
    for (const std::string& node : partition.nodes) {
      const auto lease = leases_.find(node);
      longest = std::max(longest, lease == leases_.end() ? kUnlimited : lease->second);
    }
    return longest;
  }

  void check_partition(const Partition& partition) {
    const Names fenced = fenced_among(partition.nodes);
    if (fenced.empty()) return;
    const std::string subject = "partition " + partition.name;
    check_overrun(subject, "OverTimeLimit", partition.over_time_limit.value_or(config_.over_time_limit));
    if (partition.preempt_modes.contains("SUSPEND") || partition.preempt_modes.contains("GANG")) {
      add(blocker, subject,
          "its PreemptMode suspends jobs, which then end later than the fence allows and would have to be "
          "requeued: use REQUEUE or CANCEL");
    }
    const auto is_endless = [&](const std::string& node) { return leases_.at(node) == kUnlimited; };
    if (partition.max_time == kUnlimited && std::ranges::any_of(fenced, is_endless)) {
      add(blocker, subject,
          "its MaxTime is unlimited, so its nodes could never be booked: set one, or pass --lease");
    }
    check_time_limits(partition, subject);
  }

  void check_time_limits(const Partition& partition, const std::string& subject) {
    const Duration longest = longest_in(partition);
    if (longest == kUnlimited) return;
    if (longest == Duration())
      return add(warning, subject, "none of its nodes has a lease, so only bookings' jobs would start");
    const std::string lease = format_duration(longest);
    if (const Duration usual = partition.default_time.value_or(partition.max_time); usual > longest) {
      add(blocker, subject,
          fmt::format(
              "a job with no --time would wait for ever, since its limit ({}) is over the longest lease: set "
              "DefaultTime to {} or less",
              length_in_words(usual), lease));
    }
    if (partition.max_time > longest) {
      add(warning, subject,
          fmt::format(
              "its MaxTime ({}) is over the longest lease, so a job of more than {} would be accepted and "
              "never start",
              length_in_words(partition.max_time), lease));
    }
    for (const Qos& qos : survey_.qos) {
      const bool allowed = partition.allowed_qos.empty() ? !partition.denied_qos.contains(qos.name)
                                                         : partition.allowed_qos.contains(qos.name);
      if (!qos.overrides_max_time || qos.max_wall <= longest || (!allowed && qos.name != partition.qos))
        continue;
      add(warning, subject,
          fmt::format(
              "the QOS {} overrides its MaxTime (MaxWall: {}), but a job of more than {} would never start: "
              "pass a longer --lease",
              qos.name, length_in_words(qos.max_wall), lease));
    }
  }

  void check_overrun(const std::string& subject, std::string_view setting, Duration overrun) {
    if (overrun == Duration() || overrun + time_to_end() <= ledger_.turnaround) return;
    add(blocker, subject,
        fmt::format(
            "{} ({}) lets a job run on into the next holder's time, since the turnaround is {}: lower the "
            "one or raise the other",
            setting, length_in_words(overrun), format_duration(ledger_.turnaround)));
  }

  Duration time_to_end() const { return kTimeLimitPeriod + config_.kill_wait; }

  void check_job_endings() {
    check_overrun("cluster", "ResvOverRun", config_.reservation_overrun);
    if (config_.preempt_modes.contains("GANG")) {
      add(blocker, "cluster",
          "PreemptMode=GANG has jobs take turns, which then end later than the fence allows and would have "
          "to be requeued");
    }
    if (ledger_.turnaround >= time_to_end()) return;
    add(warning, "cluster",
        fmt::format(
            "Slurm may take {} to end a job{}, and the turnaround is {}, so a booking could start late",
            format_duration(time_to_end()), config_.has_epilog ? ", and then runs its Epilog" : "",
            format_duration(ledger_.turnaround)));
  }

  void check_site_reservations() {
    for (const Reservation& it : cluster_.reservations) {
      if (is_ours(scope_.cluster, it.name)) continue;
      const Names fenced = fenced_among(it.nodes);
      if (fenced.empty() || it.end <= now_) continue;
      claim(fenced, {it.start, it.end});
      const bool passes_fences = it.flags.contains("OVERLAP") || it.flags.contains("MAINT");
      add(warning, "reservation " + it.name,
          fmt::format(
              "it has {} from {}{}. Berth leaves it alone, but could sell that time first: hold it with "
              "`berth admin maintenance schedule`{}",
              hostlist_of(fenced), format_time(it.start),
              it.end == kForever ? "" : " to " + format_time(it.end),
              passes_fences ? "" : ". Give it Flags+=OVERLAP, or the fences will keep its own jobs out"));
    }
  }

  void check_running_jobs() {
    std::vector<const Job*> within;
    std::vector<const Job*> beyond;
    std::vector<const Job*> endless;
    Time last_end = now_;
    for (const Job& job : cluster_.jobs) {
      const Names fenced = job.holds_nodes() && job.reservations.empty() ? fenced_among(job.nodes) : Names();
      if (fenced.empty()) continue;
      const Time end = end_of(job, now_);
      claim(fenced, {now_, end});
      const auto outlasts = [&](const std::string& node) { return end > now_ + leases_.at(node); };
      if (job.limit >= kSlurmsYear && job.state != Job::State::completing) {
        endless.push_back(&job);
      } else if (std::ranges::any_of(fenced, outlasts)) {
        beyond.push_back(&job);
        last_end = std::max(last_end, end);
      } else {
        within.push_back(&job);
      }
    }
    if (!endless.empty()) {
      add(warning, jobs_subject(endless),
          "running with no limit: left to run, on nodes that cannot be booked meanwhile");
    }
    if (!beyond.empty()) {
      add(warning, jobs_subject(beyond),
          fmt::format(
              "running beyond the lease, until {} at the latest: left to run, on nodes that cannot be booked "
              "meanwhile",
              format_time(last_end)));
    }
    if (!within.empty()) add(note, jobs_subject(within), "running within the lease: left to run");
  }

  void check_pending_jobs() {
    std::map<std::string, Duration> longest;
    for (const Partition& partition : cluster_.partitions) longest[partition.name] = longest_in(partition);
    std::vector<const Job*> stuck;
    for (const Job& job : cluster_.jobs) {
      if (job.state != Job::State::pending || !job.reservations.empty()) continue;
      const auto fits = [&](const std::string& partition) {
        return !longest.contains(partition) || job.least_time.value_or(job.limit) <= longest.at(partition);
      };
      if (std::ranges::none_of(job.partitions, fits)) stuck.push_back(&job);
    }
    if (stuck.empty()) return;
    add(warning, jobs_subject(stuck),
        "pending with a limit that fits no lease, so never to start: lower it with `scontrol update job ID "
        "TimeLimit=...`");
  }

  void check_fleet() {
    if (!survey_.fleet) {
      return add(
          warning, "cluster",
          "what is sold, the spares, the booking horizon and the driver were not checked, which takes an "
          "operator's key: " +
              survey_.fleet.error().message);
    }
    if (survey_.fleet->has_driver && config_.return_to_service != 2) {
      add(warning, "cluster",
          fmt::format(
              "with ReturnToService={}, a node that the driver hands back may stay down: set it to 2, or "
              "have the driver's join resume the node",
              config_.return_to_service));
    }
    for (const api::Island& island : survey_.fleet->islands) {
      if (!scope_.fences(island.name)) continue;
      if (island.spares > 0) {
        add(warning, "island " + island.name,
            fmt::format("it keeps {}, which the queue cannot lease: lower `spares` to keep every node busy",
                        count_of(island.spares, "spare")));
      }
      if (const std::optional<Clash> clash = first_clash(island, claims_[island.name])) {
        add(blocker, "island " + island.name,
            fmt::format("at {}, what is sold would lack {}, since jobs or the site's reservations have {}",
                        format_time(clash->time), count_of(clash->lacking, "node"),
                        hostlist_of(clash->nodes)));
      }
    }
  }

  const Survey& survey_;
  const Scope& scope_;
  const ClusterSnapshot& cluster_ = survey_.cluster;
  const Config& config_ = cluster_.config;
  const LedgerSnapshot& ledger_ = survey_.ledger;
  const Time now_ = config_.time;
  const std::map<std::string, Duration> leases_;          // of the nodes that would be fenced
  std::map<std::string, std::vector<NodeClaim>> claims_;  // by island
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> check_cluster(const Survey& survey, const Scope& scope) {
  return Checker(survey, scope).findings();
}

}  // namespace berth::slurm
