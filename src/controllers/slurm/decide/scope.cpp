#include "controllers/slurm/decide/scope.h"

#include <algorithm>

#include "base/core/text.h"
#include "fleet/names.h"

namespace berth::slurm {
namespace {

constexpr Duration kLongestLease = 365 * kDay;
constexpr std::size_t kMostLeaseTargets = 1'000'000;

std::optional<Duration> length_by_rule(const Scope& scope, const std::string& node,
                                       const std::string& island) {
  std::optional<Duration> named;
  std::optional<Duration> general;
  for (const LeaseRule& rule : scope.leases) {
    if (rule.targets.empty()) general = rule.length;
    if (rule.targets.contains(node) || rule.targets.contains(island)) named = rule.length;
  }
  return named ? named : general;
}

}  // namespace

Result<LeaseRule> parse_lease_rule(std::string_view text) {
  const std::size_t equals = text.rfind('=');
  const std::string_view length = equals == std::string_view::npos ? text : text.substr(equals + 1);
  const Result<Duration> parsed = length == "0" ? Duration(0) : parse_duration(length);
  if (!parsed || *parsed > kLongestLease || equals == 0) {
    return fail(
        "--lease needs a length of at most 365d, alone or after nodes or an island, as in 2d, lab=4h or "
        "'gpu[1-2]=0', not {}",
        quote(text));
  }
  if (equals == std::string_view::npos) return LeaseRule{{}, *parsed};
  const auto targets = fleet::expand_nodes(text.substr(0, equals), kMostLeaseTargets);
  if (!targets) return fail("--lease {}: {}", quote(text), targets.error().message);
  return LeaseRule{{targets->begin(), targets->end()}, *parsed};
}

Result<> check_scope(const Scope& scope, const LedgerSnapshot& ledger) {
  if (ledger.scheduler != api::Scheduler::slurm) {
    return fail(
        "the cluster {} is registered for Kubernetes; a Slurm cluster needs `berth cluster register "
        "--scheduler slurm`",
        quote(scope.cluster));
  }
  const auto is_island = [&](const std::string& name) {
    return std::ranges::count(ledger.islands, name, &controllers::FleetIsland::name) > 0;
  };
  for (const std::string& name : scope.islands) {
    if (name != controllers::kEveryIsland && !is_island(name))
      return fail("--fence names {}, which is not an island of the fleet", quote(name));
  }
  for (const LeaseRule& rule : scope.leases) {
    for (const std::string& name : rule.targets) {
      if (ledger.island_of(name) == nullptr && !is_island(name))
        return fail("--lease names {}, which is neither a node nor an island of the fleet", quote(name));
    }
  }
  return {};
}

std::map<std::string, Duration> lease_lengths(const Scope& scope, const LedgerSnapshot& ledger,
                                              const std::vector<Partition>& partitions) {
  std::map<std::string, Duration> lengths;
  for (const Partition& partition : partitions) {
    for (const std::string& node : partition.nodes) {
      const controllers::FleetIsland* island = ledger.island_of(node);
      if (island == nullptr || !scope.fences(island->name)) continue;
      Duration& length = lengths[node];
      length = std::max(length, length_by_rule(scope, node, island->name).value_or(partition.max_time));
    }
  }
  return lengths;
}

Result<> check_lease_lengths(const std::map<std::string, Duration>& lengths) {
  std::vector<std::string> unlimited;
  for (const auto& [node, length] : lengths) {
    if (length == kUnlimited) unlimited.push_back(node);
  }
  if (unlimited.empty()) return {};
  return fail(
      "jobs on {} have no time limit, so no lease is long enough: give their partitions a MaxTime, or "
      "choose a length with --lease",
      fleet::fold_hostlist(unlimited));
}

}  // namespace berth::slurm
