#pragma once

// What the controller keeps of Kubernetes' objects.

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/core/time.h"
#include "controllers/common/ledger_snapshot.h"

namespace berth::kube {

using Labels = std::map<std::string, std::string, std::less<>>;
using controllers::Names;

// Empty if there is none.
const std::string& value_of(const Labels& labels, std::string_view key);

struct Resources {
  std::int64_t gpus = 0;
  std::int64_t millicpus = 0;
  std::int64_t memory_bytes = 0;

  Resources& operator+=(const Resources& other);
  bool fits_in(const Resources& room) const;
  bool operator==(const Resources&) const = default;
};

// A quantity such as 500m, 1.5Gi or 2e3, times `scale`, rounded up and capped at 2^50.
std::optional<std::int64_t> parse_quantity(std::string_view text, int scale = 1);

// What a pod asks of its node, in Kubernetes' own form.
struct Constraints {
  json::Value node_selector;
  json::Array node_terms;  // of its required node affinity
  json::Array tolerations;
  json::Array anti_affinity;  // required terms
};

struct Pod {
  std::string uid;
  std::string name_space;
  std::string name;
  std::string version;
  Labels labels;
  Labels marks;
  Time created_at{};

  Resources requests;
  std::string gpu_resource;
  std::string model;               // of GPU, if it names one
  bool whole_node = false;         // asks for the nodes of a subscription, block or capacity reservation
  bool other_needs = false;        // requests something that slots do not count
  Names extended_resources;        // those of them that a node must advertise, such as rdma/hca
  bool uncounted_devices = false;  // could get GPUs beyond `requests`, as through a resource claim
  std::string scheduler;
  std::set<std::int64_t> host_ports;
  std::int64_t priority = 0;
  Duration grace{};
  bool node_agent = false;  // a DaemonSet's, or static
  std::vector<std::string> gates;
  Constraints constraints;  // empty once it is bound

  std::string node;
  Time bound_at{};
  bool unschedulable = false;
  bool terminating = false;
  bool finished = false;

  bool gated() const;
  bool marked() const;
  bool needs_admission() const { return requests.gpus > 0 || whole_node; }
  std::string path() const;
};

struct Taint {
  std::string key;
  std::string value;
  std::string effect;
};

struct Node {
  std::string name;
  std::string version;
  Labels labels;
  json::Array taints;
  std::optional<Time> fenced_at;
  Resources allocatable;
  Names resources;  // of which it has any capacity
  bool ready = false;
  bool cordoned = false;

  // The value of Berth's taint; empty if it has none.
  std::string fence() const;
  std::string path() const;
};

// The API server has checked these objects, so what is missing reads as empty.
Pod read_pod(json::View object);
Node read_node(json::View object);
Constraints read_constraints(json::View pod_spec);
Taint read_taint(json::View taint);

}  // namespace berth::kube
