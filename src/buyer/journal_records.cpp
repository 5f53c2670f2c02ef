#include "buyer/journal_records.h"

#include "base/json/codec.h"

namespace berth::buyer {

// What is Omittable came later, and older records lack it.
struct StoredPurchase {
  Purchase::State state{};
  std::string token;
  Time sent;
  int earlier_failures = 0;
  PlanStep::Action action{};
  std::string instance_type, region, zone;
  int count = 0;
  Time start, end;
  std::optional<Money> cost;
  std::string reservation_id, offering_id;
  int search_hours = 0;
  int spare = 0;
  json::Omittable<std::string> shared_by;
};
BERTH_FIELDS(StoredPurchase, state, token, sent, earlier_failures, action, instance_type, region, zone, count,
             start, end, cost, reservation_id, offering_id, search_hours, spare, shared_by)

struct StoredOrder {
  std::string name, account;
  std::vector<std::string> instance_types;
  int count = 0;
  int days = 0;
  std::string platform;
  std::vector<std::string> regions;
  std::optional<Time> start_by;
  Money max_cost;
  bool soonest = false;
  bool allow_split = false;
  json::Omittable<bool> allow_local_zones;
  Time placed;
  int pieces = 0;
  std::vector<StoredPurchase> purchases;
  Order::Ending ending{};
  std::string announced;
  bool search_failed = false;
};
BERTH_FIELDS(StoredOrder, name, account, instance_types, count, days, platform, regions, start_by, max_cost,
             soonest, allow_split, allow_local_zones, placed, pieces, purchases, ending, announced,
             search_failed)

BERTH_FIELDS(TargetChange, token, instance_type, targeted, region, zone, reservation_id, count, sent,
             confirmed, pending)
BERTH_FIELDS(TargetRecord, regions, changes)

std::string encode(const Order& order) {
  std::vector<StoredPurchase> purchases;
  purchases.reserve(order.purchases.size());
  for (const auto& [step, state, token, sent, earlier_failures] : order.purchases) {
    purchases.push_back({state, token, sent, earlier_failures, step.action, step.instance_type, step.region,
                         step.zone, step.count, step.span.start, step.span.end, step.cost,
                         step.reservation_id, step.offering_id, step.search_hours, step.spare,
                         step.shared_by});
  }
  const Need& need = order.need;
  return json::compact(json::encode(StoredOrder{
      order.name, order.account, need.instance_types, need.count, need.days, need.platform, need.regions,
      need.start_by, need.max_cost.value_or(Money()), need.soonest, need.allow_split, need.allow_local_zones,
      order.placed, order.pieces, std::move(purchases), order.ending, order.announced, order.search_failed}));
}

Result<Order> decode_order(std::string_view text) {
  const json::Value document = BERTH_TRY(json::parse(text));
  const StoredOrder row = BERTH_TRY(json::decode<StoredOrder>(document));
  std::vector<Purchase> purchases;
  for (const StoredPurchase& p : row.purchases) {
    const PlanStep step{.action = p.action,
                        .instance_type = p.instance_type,
                        .region = p.region,
                        .zone = p.zone,
                        .count = p.count,
                        .span = {p.start, p.end},
                        .cost = p.cost,
                        .reservation_id = p.reservation_id,
                        .offering_id = p.offering_id,
                        .search_hours = p.search_hours,
                        .spare = p.spare,
                        .shared_by = p.shared_by.value_or("")};
    purchases.push_back({step, p.state, p.token, p.sent, p.earlier_failures});
  }
  const Need need{
      row.instance_types, row.count,    row.days,    row.platform,    row.regions,
      row.start_by,       row.max_cost, row.soonest, row.allow_split, row.allow_local_zones.value_or(false)};
  return Order{row.name,   row.account,   need,
               row.placed, row.pieces,    std::move(purchases),
               row.ending, row.announced, row.search_failed};
}

std::string encode(const TargetRecord& record) {
  return json::compact(json::encode(record));
}

Result<TargetRecord> decode_target(std::string_view text) {
  json::Value document = BERTH_TRY(json::parse(text));
  if (json::View(document)["changes"].value().is_array()) {
    for (json::Value& change : document.at("changes").get_array()) {
      if (change.is_object()) change.get_object().emplace("pending", false);  // Older records lack it.
    }
  }
  return json::decode<TargetRecord>(document);
}

}  // namespace berth::buyer
