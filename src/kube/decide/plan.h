#pragma once

// The controller's decisions. plan() is pure: it compares the cluster with the ledger and lists the next
// steps. It remembers nothing, so recovering from a crash is the same as carrying on.

#include <memory>

#include "kube/decide/books.h"
#include "kube/decide/objects.h"

namespace berth::kube {

inline constexpr const char* kEveryIsland = "all";

struct Scope {
  std::string name_space;  // the controller's own
  Names islands;           // to fence
  Names exempt;            // namespaces whose pods are never touched

  bool fences(std::string_view island) const {
    return islands.contains(kEveryIsland) || islands.contains(island);
  }
};

struct Snapshot {
  std::vector<std::shared_ptr<const Node>> nodes;
  std::vector<std::shared_ptr<const Pod>> pods;
};

// Since when a node has been as it is now.
struct Condition {
  std::string fault;  // empty while it is healthy
  Time since{};
};
using Conditions = std::map<std::string, Condition, std::less<>>;

struct Situation {
  const Scope& scope;
  const Snapshot& cluster;
  const Books& books;
  const Conditions& conditions;
  const Labels& refusals;  // what the ledger has just said to claims, by their `kind`
  Duration node_grace{};   // how long a node must stay dead, or well again, before the ledger is told
  Time now{};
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

// A watch can lag, so what frees capacity is first checked against the API server itself.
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
  std::vector<Step> writes;   // to Kubernetes
  std::vector<Step> reports;  // to the ledger, as are the next three
  std::vector<Release> releases;
  std::vector<Drained> drained;
  std::vector<Claim> claims;
  std::vector<Step> events;
  std::vector<std::string> warnings;  // for the operator

  int fenced_nodes = 0;
  int waiting_pods = 0;
};

Plan plan(const Situation& situation);

// While the ledger cannot be asked: lets through only those pods that no fenced node could take.
Plan plan_without_ledger(const Scope& scope, const Snapshot& cluster, Time now);

Conditions track_conditions(const Conditions& before, const Snapshot& cluster, const Books& books, Time now);

// Why a node cannot serve as one of its island; empty if it can. Null is a node that is not in the cluster.
std::string fault_of(const Node* node, const FleetIsland& island);

}  // namespace berth::kube
