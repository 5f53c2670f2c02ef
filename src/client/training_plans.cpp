#include "client/training_plans.h"

#include <algorithm>
#include <bit>
#include <mutex>
#include <tuple>

#include "base/core/text.h"
#include "base/os/clock.h"
#include "client/connection.h"
#include "client/ec2_records.h"
#include "client/ultraserver.h"

namespace berth::client {
namespace {

using PlanPiece = TrainingPlanOffering::Piece;
using PlanSize = TrainingPlanQuery::Size;
using TrainingPlans = std::vector<TrainingPlanOffering>;

constexpr int kLargestPlan = 256;  // instances

json::Object plan_request(const TrainingPlanQuery& query, const PlanSize& size, const std::string& target) {
  const bool racks = names_ultraserver(size.type);
  json::Object request{{racks ? "UltraServerType" : "InstanceType", "ml." + size.type},
                       {racks ? "UltraServerCount" : "InstanceCount", training_plan_count(size)},
                       {"DurationHours", (query.hours + 23) / 24 * 24},
                       {"TargetResources", json::Array(1, json::Value(target))}};
  // SageMaker wants a start in the future.
  if (query.earliest_start && *query.earliest_start > os::wall_time() + kMinute)
    request["StartTimeAfter"] = query.earliest_start->time_since_epoch().count();
  if (query.latest_end) request["EndTimeBefore"] = query.latest_end->time_since_epoch().count();
  return request;
}

std::optional<Time> read_epoch_seconds(json::View value) {
  constexpr double kFarFuture = 1e11;
  if (value.real() <= 0 || value.real() > kFarFuture) return std::nullopt;
  return Time(Duration(static_cast<std::int64_t>(value.real())));
}

std::optional<PlanPiece> read_plan_piece(json::View item, bool racks) {
  const std::optional<Time> start = read_epoch_seconds(item["StartTime"]);
  const std::optional<Time> end = read_epoch_seconds(item["EndTime"]);
  const std::int64_t count = item[racks ? "UltraServerCount" : "InstanceCount"].integer();
  if (!start || !end || *end <= *start || count < 1 || count > kLargestPlan) return std::nullopt;
  return PlanPiece{item["AvailabilityZone"].text(), item[racks ? "UltraServerType" : "InstanceType"].text(),
                   static_cast<int>(count), *start, *end};
}

// The id goes into a command that someone will run, so nothing else may pass for one.
bool is_plan_id(std::string_view id) {
  return !id.empty() && !id.starts_with('-') && !id.ends_with('-') &&
         id.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos;
}

std::optional<TrainingPlanOffering> read_plan(json::View item, const std::string& region,
                                              const PlanSize& size) {
  const std::optional<std::int64_t> fee = read_micros(item["UpfrontFee"].text());
  TrainingPlanOffering plan{.id = item["TrainingPlanOfferingId"].text(),
                            .region = region,
                            .upfront_fee = item["UpfrontFee"].text(),
                            .fee = Money{fee.value_or(0)},
                            .currency = item["CurrencyCode"].text()};
  for (const json::View target : item["TargetResources"].items()) plan.targets.push_back(target.text());
  std::int64_t gpu_seconds = 0;
  for (const json::View part : item["ReservedCapacityOfferings"].items()) {
    const std::optional<PlanPiece> piece = read_plan_piece(part, names_ultraserver(size.type));
    if (!piece) return std::nullopt;
    gpu_seconds += (piece->end - piece->start).count() * piece->count * size.gpus_each;
    plan.pieces.push_back(*piece);
  }
  if (!is_plan_id(plan.id) || !fee || plan.pieces.empty()) return std::nullopt;
  std::ranges::sort(plan.pieces, {}, &PlanPiece::start);
  if (gpu_seconds >= kHour.count() && plan.currency == "USD")
    plan.price_per_gpu_hour = plan.fee.scaled(kHour.count(), gpu_seconds);
  return plan;
}

bool plan_fits(const TrainingPlanOffering& plan, const TrainingPlanQuery& query) {
  const auto in_zones = [&](const PlanPiece& piece) {
    return query.zones.empty() || std::ranges::count(query.zones, piece.zone) > 0;
  };
  const std::optional<Money>& limit = query.max_price_per_gpu_hour;
  return plan.start() >= query.earliest_start.value_or(Time()) &&
         plan.start() <= query.latest_start.value_or(kForever) &&
         plan.end() <= query.latest_end.value_or(kForever) && std::ranges::all_of(plan.pieces, in_zones) &&
         (!limit || (plan.price_per_gpu_hour && *plan.price_per_gpu_hour <= *limit));
}

// ValidationException also covers bad counts and dates, so only the message shows that a type is not sold.
bool refuses_the_type(const Failure& failure) {
  const std::string message = to_lower(failure.message);
  const auto mentions = [&](std::string_view words) { return message.find(words) != std::string::npos; };
  return failure.code == "ValidationException" &&
         (mentions("invalid instance type") || mentions("at 'instancetype' failed"));
}

Outcome<TrainingPlans> search_plans(Connection& connection, const Call& call, const TrainingPlanQuery& query,
                                    const PlanSize& size, const std::string& target) {
  if (training_plan_count(size) > kLargestPlan) {
    return Failure{Failure::Kind::unsupported, "",
                   fmt::format("a plan has at most {} instances", kLargestPlan)};
  }
  const Outcome<json::Value> reply =
      connection.read_json(call, "SageMaker", plan_request(query, size, target));
  if (!reply && refuses_the_type(reply.error()))
    return Failure{Failure::Kind::unsupported, reply.error().code,
                   "SageMaker sells no plan of ml." + size.type};
  if (!reply) return reply.error();
  const json::View offerings = json::View(*reply)["TrainingPlanOfferings"];
  if (!offerings.value().is_array()) return garbled(call, "it holds no list of offerings");
  TrainingPlans plans;
  for (const json::View item : offerings.items()) {
    const std::optional<TrainingPlanOffering> plan = read_plan(item, call.region, size);
    if (!plan) return garbled(call, "an offering lacks a proper id, count, dates or fee");
    plans.push_back(*plan);
  }
  return plans;
}

// A region is `unsupported` only if it sells none of the sizes.
Outcome<> search_region_for_plans(Connection& connection, const std::string& region,
                                  const TrainingPlanQuery& query, TrainingPlans& found) {
  const Call call{.service = "sagemaker",
                  .region = region,
                  .action = "SearchTrainingPlanOfferings",
                  .deadline = connection.deadline_from_now()};
  RegionStatus status{region, Failure{Failure::Kind::unsupported}};
  for (const PlanSize& size : query.sizes) {
    for (const std::string& target : query.targets) {
      const Outcome<TrainingPlans> plans = search_plans(connection, call, query, size, target);
      if (plans) found.insert(found.end(), plans->begin(), plans->end());
      const RegionStatus last{region, plans ? std::nullopt : std::optional(plans.error())};
      if (last.is_gap() && last.failure->kind != Failure::Kind::refused) return *last.failure;
      // A refusal may be of this size alone, as for its quota, so the others are still asked about.
      if (!status.is_gap() && (status.failure || last.is_gap())) status = last;
    }
  }
  return status.failure ? Outcome<>(*status.failure) : Outcome<>();
}

}  // namespace

Time TrainingPlanOffering::end() const {
  return std::ranges::max(pieces, {}, &Piece::end).end;
}

Duration TrainingPlanOffering::length() const {
  Duration total{};
  for (const Piece& piece : pieces) total += piece.end - piece.start;
  return total;
}

int training_plan_count(const TrainingPlanQuery::Size& size) {
  return names_ultraserver(size.type) ? size.count
                                      : static_cast<int>(std::bit_ceil(static_cast<unsigned>(size.count)));
}

Outcome<FoundTrainingPlans> find_training_plans(const Client& client, const TrainingPlanQuery& query) {
  if (BERTH_TRY(client.is_berth_server()))
    return Failure{Failure::Kind::unsupported, "", "a Berth server sells no SageMaker training plans"};
  if (query.sizes.empty()) return Failure{Failure::Kind::unsupported, "", "no type was found to ask about"};
  FoundTrainingPlans found;
  std::mutex mutex;
  found.regions = BERTH_TRY(for_each_region(client, query.regions, [&](const Region& region) {
    TrainingPlans plans;
    Outcome<> outcome = search_region_for_plans(*Connection::of(client), region.name(), query, plans);
    const std::scoped_lock lock(mutex);
    found.items.insert(found.items.end(), plans.begin(), plans.end());
    return outcome;
  }));
  std::ranges::sort(found.items, {}, [](const TrainingPlanOffering& plan) {
    return std::tuple(plan.fee, plan.start(), plan.id);
  });
  // A plan that serves two targets may answer both searches.
  const auto repeats = std::ranges::unique(found.items, {}, &TrainingPlanOffering::id);
  found.items.erase(repeats.begin(), repeats.end());
  found.misfits = static_cast<std::int64_t>(
      std::erase_if(found.items, [&](const TrainingPlanOffering& plan) { return !plan_fits(plan, query); }));
  return found;
}

}  // namespace berth::client
