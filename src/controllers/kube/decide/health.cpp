// When a node is reported dead. The ledger then ends its work, so doubt counts in the node's favour.

#include "controllers/kube/decide/steps.h"
#include "controllers/kube/decide/survey.h"
#include "controllers/kube/names.h"

namespace berth::kube {
namespace {

// Kubernetes holds back its own evictions at the same share of nodes.
constexpr int kOutagePercent = 55;

// A node that we reported dead counts towards an outage for this long, so that one which spreads is seen.
constexpr Duration kRecent = kHour;

// When most nodes fail together, the fault more likely lies in what they share: the network to the control
// plane, a device plugin, a health check. Their work is then still running, and has nowhere better to go.
struct Tally {
  int nodes = 0;
  int faulty = 0;
  int silent = 0;

  void count(const Site& site) {
    ++nodes;
    faulty += site.health != Health::well ? 1 : 0;
    silent += site.node == nullptr || !site.node->ready ? 1 : 0;
  }
  bool is_outage() const { return faulty > 1 && faulty * 100 >= nodes * kOutagePercent; }
};

class Brake {
 public:
  Brake(const Survey& survey, const Conditions& conditions) {
    for (const auto& [name, site] : survey.sites) {
      if (site.health != Health::well && !is_news(site, conditions, survey.situation.uptime)) continue;
      cluster_.count(site);
      islands_[site.island].count(site);
    }
  }

  // Why the node's fault is not held against it; empty if it is.
  std::string excuse(const Site& site) const {
    const auto said = [](const Tally& tally, const std::string& where) {
      return fmt::format(
          "{} of {} fenced nodes{} are lost or unwell, so none is reported dead; use `berth admin node fail` "
          "on any that is",
          tally.faulty, tally.nodes, where);
    };
    // If no node answers, not even a lone one can be told from a fault in the network.
    if (cluster_.is_outage() || cluster_.silent == cluster_.nodes) return said(cluster_, "");
    const Tally& island = islands_.at(site.island);
    return island.is_outage() ? said(island, " in " + site.island->name) : "";
  }

 private:
  static bool is_news(const Site& site, const Conditions& conditions, Duration uptime) {
    const auto condition = conditions.find(site.name);
    if (condition == conditions.end()) return false;
    return !site.member->failed ||
           (site.member->failed_by_cluster && uptime - condition->second.since < kRecent);
  }

  Tally cluster_;
  std::map<const FleetIsland*, Tally> islands_;
};

Conditions track_conditions(const Survey& survey) {
  const Situation& situation = survey.situation;
  Conditions conditions;
  for (const auto& [name, site] : survey.sites) {
    const Member* member = site.member;
    // Such a node is away on purpose.
    if (member == nullptr || member->arriving || member->maintenance || member->use == Use::machine) continue;
    const auto known = situation.conditions.find(name);
    const bool same = known != situation.conditions.end() && known->second.health == site.health;
    conditions.emplace_hint(conditions.end(), name,
                            same ? known->second : Condition{site.health, situation.uptime});
  }
  return conditions;
}

void wind_down(const Survey& survey, const Site& site, Plan& plan) {
  plan.warnings.push_back(
      fmt::format("{} takes no new pods, and is replaced when its last has gone: {}", site.name, site.fault));
  for (const Pod* pod : site.pods) {
    if (pod->node.empty() || !pod->marked()) continue;
    plan.events.push_back(event(
        *pod, Tone::warning, "NodeUnwell",
        fmt::format("Node {} is unwell: {}. Its pods may stay, and it is replaced when the last has gone",
                    site.name, site.fault),
        survey.situation.now));
  }
}

}  // namespace

Diagnosis diagnose(const Node* node, const FleetIsland& island) {
  if (node == nullptr) return {Health::lost, "it is not in the cluster"};
  if (!node->ready) return {Health::lost, "it is not Ready"};
  for (const char* label : {kAnomalyLabel, kAcsAnomalyLabel}) {
    if (node->labels.contains(label)) return {Health::lost, fmt::format("it is labelled {}", label)};
  }
  // The count says what the device plugin would hand out next. Pods keep the GPUs that they have.
  if (node->allocatable.gpus != island.gpus) {
    return {Health::unwell,
            fmt::format("it offers {} GPUs where the fleet has {}", node->allocatable.gpus, island.gpus)};
  }
  return {};
}

void plan_health(Survey& survey, Plan& plan) {
  const Situation& situation = survey.situation;
  plan.conditions = track_conditions(survey);
  const Brake brake(survey, plan.conditions);
  Names excuses;
  for (auto& [name, condition] : plan.conditions) {
    Site& site = survey.sites.at(name);
    const bool suspect = site.health != Health::well && !site.member->failed;
    if (std::string excuse = suspect ? brake.excuse(site) : ""; !excuse.empty()) {
      excuses.insert(std::move(excuse));
      // Nodes come back from an outage one by one, and the last deserve as long as any.
      condition.since = situation.uptime;
      continue;
    }
    site.settled = situation.uptime - condition.since >= situation.node_grace;
    if (!site.settled) continue;

    if (!suspect) {
      if (site.health == Health::well && site.member->failed_by_cluster && !survey.holds_our_pods(site)) {
        plan.reports.push_back(report_back(name));
      }
    } else if (site.health == Health::unwell && survey.holds_our_pods(site)) {
      wind_down(survey, site, plan);
    } else {
      plan.failures.push_back({name, site.health, report_dead(name, site.fault)});
    }
  }
  plan.warnings.insert(plan.warnings.end(), excuses.begin(), excuses.end());
}

}  // namespace berth::kube
