#pragma once

// The site's Prometheus, which tells how busy the GPUs really are.

#include "api/common.h"

namespace berth::api {

// Replaces every setting.
struct NewPrometheus {
  std::string url;  // What comes before /api/v1/query.
  // A series selector, with no function or range. The default suits NVIDIA's DCGM exporter.
  std::string query = R"({__name__=~"DCGM_FI_DEV_GPU_UTIL|DCGM_FI_PROF_GR_ENGINE_ACTIVE"})";
  std::string node_label = "Hostname";
  std::string gpu_label = "gpu";  // Holds the GPU's place on its node, from 0.
  std::string domain;             // Taken off the end of a node's label, as in node1.example.org.
  int interval_seconds = 60;      // How often to ask. Prometheus must scrape at least as often.
  std::string user;
  std::string password;  // Never shown again.
  std::string token;     // A bearer token, in place of a user. Never shown again.
  std::string ca;        // PEM: authorities to trust in place of the system's.
  static constexpr std::array kRules{required("url"), Rule{.name = "token", .document = true},
                                     Rule{.name = "ca", .document = true}};
};
BERTH_REQUEST(NewPrometheus, url, query, node_label, gpu_label, domain, interval_seconds, user, password,
              token, ca)

// One reason why something in the last answer was not used.
struct MeasuringProblem {
  std::string problem;
  int count = 0;   // Of nodes, or of names that are no node's.
  Names examples;  // Ten at most.
};
BERTH_REPLY(MeasuringProblem, problem, count, examples)

struct Prometheus {
  std::optional<std::string> url;  // Null while nothing is measured, as are the other settings.
  std::optional<std::string> query;
  std::optional<std::string> node_label;
  std::optional<std::string> gpu_label;
  std::optional<std::string> domain;
  std::optional<int> interval_seconds;
  std::optional<std::string> user;
  bool has_token = false;
  bool custom_ca = false;
  std::optional<Time> asked_at;        // Of the last try that has ended. Null until one has.
  std::optional<std::string> error;    // Why that try measured nothing.
  std::optional<Time> measured_until;  // Null until the ledger has had a reading, and always in a sandbox.
  int gpus = 0;                        // In the fleet, at that try.
  int measured_gpus = 0;
  std::vector<MeasuringProblem> problems;
};
BERTH_REPLY(Prometheus, url, query, node_label, gpu_label, domain, interval_seconds, user, has_token,
            custom_ca, asked_at, error, measured_until, gpus, measured_gpus, problems)

inline constexpr Operation<Empty, Prometheus> kGetPrometheus{"GET", "/v1/admin/prometheus", "getPrometheus"};
inline constexpr Operation<NewPrometheus, Prometheus> kSetPrometheus{"PUT", "/v1/admin/prometheus",
                                                                     "setPrometheus"};
inline constexpr Operation<Empty, Prometheus> kDeletePrometheus{"DELETE", "/v1/admin/prometheus",
                                                                "deletePrometheus"};

}  // namespace berth::api
