#pragma once

// One account's charges for a month, summed into lines that its customer can read.

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "ledger/model/changes.h"

namespace berth::ledger {

struct StatementLine {
  std::string resource;
  std::string instance_type;
  std::string user;
  ChargeKind kind{};
  std::string description;
  std::int64_t gpu_seconds = 0;  // used or idle
  MoneySum amount;

  bool operator==(const StatementLine&) const = default;
};

class StatementLines {
 public:
  // Past these, what would begin a new line is summed in one for its kind.
  static constexpr std::size_t kMostItems = 2000;
  static constexpr std::size_t kMostAdjustments = 500;

  void add(const Charge& charge);

  // Each resource's together, in the order of their first charges. Adjustments come last.
  std::vector<StatementLine> lines() const;

 private:
  struct Key {
    std::string resource;
    ChargeKind kind{};
    std::string user;
    std::string instance_type;
    Serial adjustment = 0;

    auto operator<=>(const Key&) const = default;
  };

  struct Sum {
    Time first = kForever;
    std::int64_t gpu_seconds = 0;
    std::int64_t charged_gpu_seconds = 0;  // also those that were bought, given back or not delivered
    MoneySum amount;
    std::string reason;
  };

  static std::string describe(const Key& key, const Sum& sum);

  std::map<Key, Sum> sums_;
  std::size_t items_ = 0;
  std::size_t adjustments_ = 0;
};

}  // namespace berth::ledger
