#include "buyer/journal_records.h"

#include "base/json/codec.h"

namespace berth::buyer {
namespace {

// A purchase and an order are each stored as one flat object. These hand each field to `visit` with its key,
// for as long as it gives true.
template <typename Visit>
bool visit_fields(Purchase& purchase, Visit visit) {
  PlanStep& step = purchase.step;
  return visit("state", purchase.state) && visit("token", purchase.token) && visit("sent", purchase.sent) &&
         visit("earlier_failures", purchase.earlier_failures) && visit("action", step.action) &&
         visit("instance_type", step.instance_type) && visit("region", step.region) &&
         visit("zone", step.zone) && visit("count", step.count) && visit("start", step.span.start) &&
         visit("end", step.span.end) && visit("cost", step.cost) &&
         visit("reservation_id", step.reservation_id) && visit("offering_id", step.offering_id) &&
         visit("search_hours", step.search_hours) && visit("spare", step.spare) &&
         visit("shared_by", step.shared_by);
}

template <typename Visit>
bool visit_fields(Order& order, Visit visit) {
  Need& need = order.need;
  need.max_cost = need.max_cost.value_or(Money());  // An order always has a budget.
  return visit("name", order.name) && visit("account", order.account) &&
         visit("instance_types", need.instance_types) && visit("count", need.count) &&
         visit("days", need.days) && visit("platform", need.platform) && visit("regions", need.regions) &&
         visit("start_by", need.start_by) && visit("max_cost", *need.max_cost) &&
         visit("soonest", need.soonest) && visit("allow_split", need.allow_split) &&
         visit("allow_local_zones", need.allow_local_zones) && visit("placed", order.placed) &&
         visit("pieces", order.pieces) && visit("purchases", order.purchases) &&
         visit("ending", order.ending) && visit("announced", order.announced) &&
         visit("search_failed", order.search_failed);
}

}  // namespace

template <typename T>
concept FlatRecord = std::same_as<T, Purchase> || std::same_as<T, Order>;

template <FlatRecord Record>
json::Value write_json(json::Writer writer, Record record) {
  json::Object object;
  visit_fields(record, [&](std::string_view key, const auto& field) {
    return object.emplace(key, write_json(writer, field)).second;
  });
  return object;
}

template <FlatRecord Record>
bool read_json(const json::Value& from, Record& record, json::Mismatch& mismatch) {
  if (!from.is_object()) return mismatch.expected("an object");
  return visit_fields(record, [&](std::string_view key, auto& field) {
    const bool added_later = key == "shared_by" || key == "allow_local_zones";
    if (added_later && !from.get_object().contains(key)) return true;
    return json::read_member(from.get_object(), key, field, mismatch);
  });
}

BERTH_FIELDS(TargetChange, token, instance_type, targeted, region, zone, reservation_id, count, sent,
             confirmed, pending)
BERTH_FIELDS(TargetRecord, regions, changes)

std::string encode(const Order& order) {
  return json::compact(json::encode(order));
}

Result<Order> decode_order(std::string_view text) {
  return json::decode<Order>(BERTH_TRY(json::parse(text)));
}

std::string encode(const TargetRecord& record) {
  return json::compact(json::encode(record));
}

Result<TargetRecord> decode_target(std::string_view text) {
  return json::decode<TargetRecord>(BERTH_TRY(json::parse(text)));
}

}  // namespace berth::buyer
