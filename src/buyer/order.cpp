#include "buyer/order.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/core/text.h"
#include "buyer/record_reader.h"

namespace berth::buyer {
namespace {

constexpr std::size_t kLongestName = 63;
constexpr std::array kPurchaseStates{"planned", "sent", "pending", "held", "failed", "released"};
constexpr std::array kEndings{"none", "cancelled", "expired"};

bool may_have_cost(const Purchase& purchase) {
  return purchase.step.action != Step::Action::use && purchase.state != Purchase::State::planned &&
         purchase.state != Purchase::State::failed;
}

Json encode(const Purchase& purchase) {
  const Step& step = purchase.step;
  return Json::object({{"state", to_string(purchase.state)},
                       {"token", purchase.token},
                       {"sent", format_time(purchase.sent)},
                       {"earlier_failures", purchase.earlier_failures},
                       {"action", to_string(step.action)},
                       {"instance_type", step.instance_type},
                       {"region", step.region},
                       {"zone", step.zone},
                       {"count", step.count},
                       {"start", format_time(step.span.start)},
                       {"end", format_time(step.span.end)},
                       {"cost", step.cost ? Json(format_money(*step.cost)) : Json()},
                       {"reservation_id", step.reservation_id},
                       {"offering_id", step.offering_id},
                       {"search_hours", step.search_hours},
                       {"spare", step.spare},
                       {"shared_by", step.shared_by}});
}

Result<Purchase> decode_purchase(const Json& record) {
  RecordReader read(record);
  return read.checked(Purchase{.step = {.action = read.choice<Step::Action>("action", kActionNames),
                                        .instance_type = read.text("instance_type"),
                                        .region = read.text("region"),
                                        .zone = read.text("zone"),
                                        .count = read.integer("count"),
                                        .span = {read.time("start"), read.time("end")},
                                        .cost = read.if_any("cost", parse_money),
                                        .reservation_id = read.text("reservation_id"),
                                        .offering_id = read.text("offering_id"),
                                        .search_hours = read.integer("search_hours"),
                                        .spare = read.integer("spare"),
                                        .shared_by = read.text_if_any("shared_by")},
                               .state = read.choice<Purchase::State>("state", kPurchaseStates),
                               .token = read.text("token"),
                               .sent = read.time("sent"),
                               .earlier_failures = read.integer("earlier_failures")});
}

}  // namespace

Order::State Order::state() const {
  const auto any = [&](Purchase::State state) {
    return std::ranges::count(purchases, state, &Purchase::state) > 0;
  };
  if (any(Purchase::State::sent)) return State::unknown;
  if (ending == Ending::cancelled) {
    const auto still_bills = [](const Purchase& p) {
      return p.is_live() && p.step.action == Step::Action::reserve;
    };
    return std::ranges::any_of(purchases, still_bills) ? State::cancelling : State::cancelled;
  }
  if (pieces > 0 && std::ranges::count_if(purchases, &Purchase::is_live) >= pieces) {
    return any(Purchase::State::pending) ? State::payment_pending : State::filled;
  }
  if (ending == Ending::expired) return State::expired;
  return has_bought() ? State::partial : State::open;
}

bool Order::is_over() const {
  return state() == State::filled || state() == State::cancelled || state() == State::expired;
}

bool Order::has_bought() const {
  return std::ranges::any_of(purchases, may_have_cost);
}

Money Order::spent() const {
  Money total;
  for (const Purchase& purchase : purchases) {
    if (may_have_cost(purchase) || purchase.is_live()) total += purchase.step.cost.value_or(Money());
  }
  return total;
}

std::vector<std::string> Order::reservation_ids() const {
  std::vector<std::string> ids;
  for (const Purchase& purchase : purchases) {
    const std::string& id = purchase.step.reservation_id;
    if (purchase.is_live() && std::ranges::count(ids, id) == 0) ids.push_back(id);
  }
  return ids;
}

Purchase* Order::find(std::string_view token) {
  const auto found = std::ranges::find(purchases, token, &Purchase::token);
  return found == purchases.end() ? nullptr : &*found;
}

void Order::drop_idle_plan() {
  if (has_bought() || state() == State::filled || state() == State::payment_pending) return;
  std::erase_if(purchases,
                [](const Purchase& purchase) { return purchase.state != Purchase::State::failed; });
  pieces = 0;
}

std::string_view to_string(Purchase::State state) {
  return kPurchaseStates.at(static_cast<std::size_t>(state));
}

std::string_view to_string(Order::State state) {
  constexpr std::array kNames{"open",    "partial",    "payment-pending", "filled",
                              "unknown", "cancelling", "cancelled",       "expired"};
  return kNames.at(static_cast<std::size_t>(state));
}

Result<> check_name(std::string_view name) {
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0; };
  const auto is_allowed = [&](char c) { return is_plain(c) || c == '-' || c == '_' || c == '.'; };
  if (!name.empty() && name.size() <= kLongestName && is_plain(name.front()) &&
      std::ranges::all_of(name, is_allowed)) {
    return {};
  }
  return fail("{} is not a name: use up to {} letters, digits and -_. and start with a letter or digit",
              quote(name), kLongestName);
}

Json encode(const Order& order) {
  const Need& need = order.need;
  Json::Array purchases;
  for (const Purchase& purchase : order.purchases) purchases.push_back(encode(purchase));
  return Json::object({{"name", order.name},
                       {"account", order.account},
                       {"instance_types", need.instance_types},
                       {"count", need.count},
                       {"days", need.days},
                       {"platform", need.platform},
                       {"regions", need.regions},
                       {"start_by", need.start_by ? Json(format_time(*need.start_by)) : Json()},
                       {"max_cost", need.max_cost ? Json(format_money(*need.max_cost)) : Json()},
                       {"soonest", need.soonest},
                       {"allow_split", need.allow_split},
                       {"allow_local_zones", need.allow_local_zones},
                       {"placed", format_time(order.placed)},
                       {"pieces", order.pieces},
                       {"purchases", std::move(purchases)},
                       {"ending", kEndings.at(static_cast<std::size_t>(order.ending))},
                       {"announced", order.announced},
                       {"search_failed", order.search_failed}});
}

Result<Order> decode_order(const Json& record) {
  RecordReader read(record);
  Order order{.name = read.text("name"),
              .account = read.text("account"),
              .need = {.instance_types = read.texts("instance_types"),
                       .count = read.integer("count"),
                       .days = read.integer("days"),
                       .platform = read.text("platform"),
                       .regions = read.texts("regions"),
                       .start_by = read.if_any("start_by", parse_time),
                       .max_cost = read.parsed("max_cost", parse_money),
                       .soonest = read.boolean("soonest"),
                       .allow_split = read.boolean("allow_split"),
                       .allow_local_zones = read.flag("allow_local_zones")},
              .placed = read.time("placed"),
              .pieces = read.integer("pieces"),
              .ending = read.choice<Order::Ending>("ending", kEndings),
              .announced = read.text("announced"),
              .search_failed = read.boolean("search_failed")};
  for (const Json& purchase : read.items("purchases")) {
    order.purchases.push_back(BERTH_TRY(decode_purchase(purchase)));
  }
  return read.checked(std::move(order));
}

}  // namespace berth::buyer
