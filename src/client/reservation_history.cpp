#include "client/reservation_history.h"

#include <cmath>
#include <map>

#include "client/ec2_call.h"
#include "client/ec2_records.h"

namespace berth::client {
namespace {

constexpr const char* kHoursMetric = "reservation-total-capacity-hrs-inst";
constexpr const char* kIdleHoursMetric = "reservation-unused-total-capacity-hrs-inst";
constexpr const char* kCostMetric = "reservation-total-estimated-cost";
constexpr const char* kIdleCostMetric = "reservation-unused-total-estimated-cost";

// Far above any real figure, and still safe in millionths.
constexpr double kLargestMetric = 1e12;

Failure no_history(std::string why) {
  return {Failure::Kind::unsupported, "", std::move(why)};
}

Failure manager_is_off() {
  return no_history("it is not enabled (`aws ec2 enable-capacity-manager` enables it)");
}

Outcome<CapacityManager> capacity_manager_in(const Region& region) {
  Ec2Call call(region, "GetCapacityManagerAttributes");
  CapacityManager manager{.region = region.name()};
  std::string status;
  const Outcome<> asked = call.change(Effect::reads, false, [&](aws::XmlNode root) {
    status = root.text("capacityManagerStatus");
    manager.covers_organization = root.boolean("organizationsAccess").value_or(false);
    const std::optional<Time> first = root.time("earliestDatapointTimestamp");
    const std::optional<Time> last = root.time("latestDatapointTimestamp");
    if (first && last && root.text("ingestionStatus") != "initial-ingestion-in-progress")
      manager.recorded = {ceil<std::chrono::hours>(*first), floor<std::chrono::hours>(*last)};
    return true;
  });
  if (!asked) return asked.error().code == "CapacityManager.Disabled" ? manager_is_off() : asked.error();
  if (status.empty()) return call.garbled("it has no status");
  if (status != "enabled") return manager_is_off();
  if (manager.recorded.empty()) return no_history("it has recorded nothing yet, which takes some hours");
  return manager;
}

// Nothing if its hours are missing, since they would read as 0.
std::optional<RecordedUse> read_recorded_use(aws::XmlNode point) {
  std::map<std::string, double> values;
  for (const aws::XmlNode item : point.items("metricValueSet")) {
    const std::optional<double> value = item.number("value");
    if (value && *value >= 0 && *value < kLargestMetric) values[item.text("metric")] = *value;
  }
  if (!values.contains(kHoursMetric) || !values.contains(kIdleHoursMetric)) return std::nullopt;
  const auto amount = [&](const char* metric) {
    return values.contains(metric) ? std::optional(Money{std::llround(values[metric] * 1e6)}) : std::nullopt;
  };
  return RecordedUse{values[kHoursMetric], values[kIdleHoursMetric], amount(kCostMetric),
                     amount(kIdleCostMetric)};
}

Reservation read_dimension(aws::XmlNode dimension) {
  return {.id = dimension.text("reservationId"),
          .owner_id = dimension.text("accountId"),
          .instance_type = dimension.text("instanceType"),
          .region = dimension.text("resourceRegion"),
          .is_block = dimension.text("reservationType") == "capacity-block",
          .start = dimension.time("reservationStartTimestamp"),
          .end = dimension.time("reservationEndTimestamp"),
          .tags = read_tags(dimension)};
}

}  // namespace

Outcome<CapacityManager> find_capacity_manager(const Client& client) {
  Outcome<CapacityManager> here = capacity_manager_in(client.in(Connection::of(client)->home_region()));
  if (here || here.error().code != "CapacityManager.IncorrectRegion") return here;
  // Only the message says which region is the right one.
  for (const std::string& region : BERTH_TRY(client.regions())) {
    if (here.error().message.find(region) == std::string::npos) continue;
    Outcome<CapacityManager> there = capacity_manager_in(client.in(region));
    if (there || there.error().code != here.error().code) return there;
  }
  return here;
}

Outcome<std::vector<RecordedReservation>> reservation_history(const Region& region, Span span) {
  Ec2Call call(region, "GetCapacityManagerMetricData");
  call.query()
      .texts("MetricName", {kHoursMetric, kIdleHoursMetric, kCostMetric, kIdleCostMetric})
      .texts("GroupBy", {"reservation-id", "account-id", "instance-type", "resource-region",
                         "reservation-type", "reservation-start-timestamp", "reservation-end-timestamp"})
      .time("StartTime", span.start)
      .time("EndTime", span.end)
      .integer("Period", span.length().count());
  std::vector<RecordedReservation> records;
  bool is_whole = true;
  BERTH_TRY(call.read_each("metricDataResultSet", [&](aws::XmlNode point) {
    if (point.time("timestamp") >= span.end) return;
    Reservation reservation = read_dimension(point.child("dimension"));
    const std::optional<RecordedUse> use = read_recorded_use(point);
    is_whole = is_whole && use && !reservation.id.empty() && !reservation.owner_id.empty();
    if (is_whole) records.push_back({std::move(reservation), *use});
  }));
  if (!is_whole) return call.garbled("a data point lacks its reservation, account or hours");
  return records;
}

}  // namespace berth::client
