#pragma once

// The site's Prometheus, as the operator has named it. UsePoller asks it. See docs/measured-use.md.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/core/result.h"
#include "base/core/time.h"
#include "ledger/model/refusal.h"

namespace berth::service {

class Work;
struct Memory;

struct PrometheusSettings {
  std::string url;    // with no slash at its end
  std::string query;  // a series selector
  std::string node_label;
  std::string gpu_label;
  std::string domain;
  Duration interval{};
  std::string user;
  std::string password;
  std::string token;
  std::string ca_pem;
};

// How much of the fleet an answer measured, and why not the rest.
struct Coverage {
  struct Names {
    int count = 0;
    std::vector<std::string> first;
  };

  int gpus = 0;
  int measured_gpus = 0;
  std::map<std::string, Names> problems;
  std::string error;  // if it measured nothing
};

// Memory's part for measuring. Only the settings are stored: a new writer asks at once.
struct Measuring {
  std::optional<PrometheusSettings> settings;
  std::uint64_t revision = 1;  // of the settings
  Time asked_at = kForever;
  Coverage coverage;
  Time measured_until = kForever;
};

Result<> load_measuring(Memory& memory);

// The operator's.
ledger::Decision<> set_prometheus(Work& work, PrometheusSettings settings);
void forget_prometheus(Work& work);
const Measuring& measuring(Work& work);  // with its secrets

}  // namespace berth::service
