#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/money.h"
#include "base/core/time.h"
#include "berth/finder.h"

// A training plan is SageMaker's counterpart of a block: paid in advance, and usable only in SageMaker.
namespace berth::client {

struct TrainingPlanQuery {
  struct Size {
    std::string type;  // as EC2 names an instance type or an UltraServer type
    int count = 1;
    int gpus_each = 0;  // 0 if unknown
  };

  std::vector<std::string> regions;  // empty for all
  std::vector<Size> sizes;           // any one of them will do
  std::vector<std::string> targets;  // what a plan is to be used for, such as "training-job"
  int hours = 24;                    // rounded up to whole days
  std::optional<Time> earliest_start;
  std::optional<Time> latest_start;
  std::optional<Time> latest_end;
  std::vector<std::string> zones;  // empty for any
  std::optional<Money> max_price_per_gpu_hour;
};

struct TrainingPlanOffering {
  // A plan may come in pieces, with gaps between them and in different zones.
  struct Piece {
    std::string zone;
    std::string type;  // as SageMaker names it: "ml.p5.48xlarge", or a rack's
    int count = 0;
    Time start{};
    Time end{};
  };

  std::string id;  // lower-case letters, digits and hyphens
  std::string region;
  std::vector<std::string> targets;
  std::vector<Piece> pieces;  // at least one, earliest first
  std::string upfront_fee;    // as the server wrote it
  Money fee;
  std::string currency;
  std::optional<Money> price_per_gpu_hour;  // if the fee is in dollars and the GPUs are known

  Time start() const { return pieces.front().start; }
  Time end() const;
  Duration length() const;  // without the gaps
};

struct FoundTrainingPlans : Survey<TrainingPlanOffering> {
  // SageMaker cannot be asked for zones, a price or a latest start. So many plans that it showed did not fit,
  // and may have taken the place of some that do.
  std::int64_t misfits = 0;
};

// The count that is searched for: SageMaker sells instances in powers of two.
int training_plan_count(const TrainingPlanQuery::Size& size);

// One search for each region, size and target, to which SageMaker gives up to three plans. Cheapest first. A
// region that fails midway keeps what it had offered. On a Berth server the failure is `unsupported`.
Outcome<FoundTrainingPlans> find_training_plans(const Client& client, const TrainingPlanQuery& query);

inline bool is_training_plan_offering(std::string_view id) {
  return id.starts_with("tpo-");
}

}  // namespace berth::client
