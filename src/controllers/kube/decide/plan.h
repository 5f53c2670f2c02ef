#pragma once

// The controller's decisions. plan() is pure: it compares the cluster with the ledger and lists the next
// steps. All that it carries from one plan to the next is how long each node has been as it is, so a crash
// only makes it wait longer.

#include <memory>

#include "controllers/kube/decide/books.h"
#include "controllers/kube/decide/objects.h"

namespace berth::kube {

inline constexpr const char* kEveryIsland = "all";

struct Scope {
  std::string name_space;  // the controller's own
  Names islands;           // to fence
  Names exempt;            // namespaces whose pods are never touched
  Labels schedulers;       // that may bind pods to fenced nodes: by schedulerName, the user that each acts as
  bool overflow = false;   // a pod with no slot goes to the unfenced nodes even if none could take it yet

  bool fences(std::string_view island) const {
    return islands.contains(kEveryIsland) || islands.contains(island);
  }
};

struct Snapshot {
  std::vector<std::shared_ptr<const Node>> nodes;
  std::vector<std::shared_ptr<const Pod>> pods;
};

enum class Health : std::uint8_t {
  well,
  unwell,  // it is Ready, and its pods may be running well, but it cannot be relied on for new ones
  lost,    // it is gone or not Ready, or the operator's checks have condemned it
};

struct Diagnosis {
  Health health = Health::well;
  std::string fault;  // empty while it is well
};

// Since when a node has been as it is now, by Situation::uptime.
struct Condition {
  Health health = Health::well;
  Duration since{};
  std::optional<Duration> smaller_since;  // than the ledger thinks
};
using Conditions = std::map<std::string, Condition, std::less<>>;

struct Situation {
  const Scope& scope;
  const Snapshot& cluster;
  const Books& books;
  const Conditions& conditions;  // from the last plan
  const Labels& refusals;        // what the ledger has just said to claims, by their `kind`
  Duration node_grace{};         // how long a node must stay as it is before the ledger is told
  Time now{};                    // only ever written down, since this clock can be wrong, and can jump
  Duration uptime{};             // by a clock that does not jump
};

// One request, to Kubernetes or to the ledger. Each is harmless if it is repeated or comes late.
struct Step {
  std::string key;      // steps with one key supersede each other
  std::string summary;  // for the log: "admit team/train-0 to gpu-3"
  std::string method;
  std::string path;  // for the ledger, below /v1/clusters/NAME
  Json body;
};

struct Claim {
  std::string kind;  // claims of one kind are refused alike
  Step step;
};

// A watch can lag, so what ends work or frees capacity is first checked against the API server itself.
struct Failure {
  std::string node;  // must still be in this health and, unless it is lost, hold no pod that Berth admitted
  Health health = Health::lost;
  Step step;
};
struct Release {
  std::string pod_uid;
  std::string pod_path;  // if set, the pod must be gone from there
  Step step;
};
struct Drained {
  std::string node;  // must hold no pod that Berth admitted
  Step step;
};

// In the order of execution.
struct Plan {
  std::vector<Step> writes;       // to Kubernetes
  std::vector<Failure> failures;  // to the ledger, as are the next four
  std::vector<Step> reports;
  std::vector<Release> releases;
  std::vector<Drained> drained;
  std::vector<Claim> claims;
  std::vector<Step> events;
  std::vector<std::string> warnings;  // for the operator

  Conditions conditions;  // for the next plan
  int fenced_nodes = 0;
  int waiting_pods = 0;
};

Plan plan(const Situation& situation);

// While the ledger cannot be asked: lets through only those pods that no fenced node could take.
Plan plan_without_ledger(const Scope& scope, const Snapshot& cluster, Time now);

// Whether a node can serve as one of its island. Null is a node that is not in the cluster.
Diagnosis diagnose(const Node* node, const FleetIsland& island);

}  // namespace berth::kube
