#include "buyer/journal_records.h"

#include <algorithm>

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
         visit("shared_by", step.shared_by) && visit("gpus_each", step.gpus_each) &&
         visit("in_racks", step.in_racks) && visit("sibling_ids", step.sibling_ids);
}

// The terms of journal format 2.
template <typename Visit>
bool visit_newer_terms(Need& need, Visit visit) {
  return visit("gpus", need.gpus) && visit("accelerators", need.accelerators) &&
         visit("start_after", need.start_after) && visit("end_by", need.end_by) &&
         visit("zones", need.zones) && visit("max_price", need.max_price) &&
         visit("by_price", need.by_price) && visit("thorough", need.thorough) && visit("tags", need.tags);
}

// Such a field is stored only when it is set, so that an order without any stays in format 1.
bool is_optional(std::string_view key) {
  Need any;
  return key == "gpus_each" || key == "in_racks" || key == "sibling_ids" ||
         !visit_newer_terms(any, [&](std::string_view term, auto&) { return term != key; });
}

template <typename Field>
bool is_unset(const Field& field) {
  if constexpr (requires { field.empty(); }) {
    return field.empty();
  } else {
    return field == Field();
  }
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
         visit("search_failed", order.search_failed) && visit_newer_terms(need, visit);
}

}  // namespace

template <typename T>
concept FlatRecord = std::same_as<T, Purchase> || std::same_as<T, Order>;

template <FlatRecord Record>
json::Value write_json(json::Writer writer, Record record) {
  json::Object object;
  visit_fields(record, [&](std::string_view key, const auto& field) {
    if (is_optional(key) && is_unset(field)) return true;
    return object.emplace(key, write_json(writer, field)).second;
  });
  return object;
}

template <FlatRecord Record>
bool read_json(const json::Value& from, Record& record, json::Mismatch& mismatch) {
  if (!from.is_object()) return mismatch.expected("an object");
  return visit_fields(record, [&](std::string_view key, auto& field) {
    const bool added_later = key == "shared_by" || key == "allow_local_zones" || is_optional(key);
    if (added_later && !from.get_object().contains(key)) return true;
    return json::read_member(from.get_object(), key, field, mismatch);
  });
}

BERTH_FIELDS(TargetChange, token, instance_type, targeted, region, zone, reservation_id, count, sent,
             confirmed, pending)
BERTH_FIELDS(TargetRecord, regions, changes)

int format_for(const Order& order) {
  // An older Berth would forget all but the first rack.
  if (std::ranges::any_of(order.purchases, [](const Purchase& it) { return it.step.in_racks; })) return 2;
  Need need = order.need;
  return visit_newer_terms(need, [](std::string_view, const auto& field) { return is_unset(field); }) ? 1 : 2;
}

// An older Berth that is already running has checked the journal's format for the last time. It cannot read
// a wrapped order, and so stops.
std::string encode(const Order& order) {
  if (format_for(order) == 1) return json::compact(json::encode(order));
  return json::compact(json::Object{{"order", json::encode(order)}});
}

Result<Order> decode_order(std::string_view text) {
  const json::Value record = BERTH_TRY(json::parse(text));
  const json::Value* wrapped = record.is_object() ? record.get_object().if_contains("order") : nullptr;
  return json::decode<Order>(wrapped != nullptr ? *wrapped : record);
}

std::string encode(const TargetRecord& record) {
  return json::compact(json::encode(record));
}

Result<TargetRecord> decode_target(std::string_view text) {
  return json::decode<TargetRecord>(BERTH_TRY(json::parse(text)));
}

}  // namespace berth::buyer
