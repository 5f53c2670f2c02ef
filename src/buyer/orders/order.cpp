#include "buyer/orders/order.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/core/text.h"

namespace berth::buyer {
namespace {

constexpr std::size_t kLongestName = 63;

bool may_have_cost(const Purchase& purchase) {
  return purchase.step.action != PlanStep::Action::use && purchase.state != Purchase::State::planned &&
         purchase.state != Purchase::State::failed;
}

}  // namespace

Order::State Order::state() const {
  const auto any = [&](Purchase::State state) {
    return std::ranges::count(purchases, state, &Purchase::state) > 0;
  };
  if (any(Purchase::State::sent)) return State::unknown;
  if (ending == Ending::cancelled) {
    const auto still_bills = [](const Purchase& p) {
      return p.is_live() && p.step.action == PlanStep::Action::reserve;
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
    for (const std::string& id : purchase.step.reservation_ids()) {
      if (purchase.is_live() && std::ranges::count(ids, id) == 0) ids.push_back(id);
    }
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

std::span<const std::string> json_names(Purchase::State /*state*/) {
  static const std::vector<std::string> names{"planned", "sent", "pending", "held", "failed", "released"};
  return names;
}

std::span<const std::string> json_names(Order::Ending /*ending*/) {
  static const std::vector<std::string> names{"none", "cancelled", "expired"};
  return names;
}

std::string_view to_string(Purchase::State state) {
  return json_names(state)[static_cast<std::size_t>(state)];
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

Result<> check_tags(const client::Tags& tags) {
  constexpr std::size_t kMostTags = 40;  // EC2 allows 50, and an order adds its own
  constexpr std::size_t kLongestKey = 128;
  constexpr std::size_t kLongestValue = 256;
  if (tags.size() > kMostTags) return fail("an order can have at most {} tags", kMostTags);
  for (const auto& [key, value] : tags) {
    if (to_lower(key).starts_with("berth:") || to_lower(key).starts_with("aws:"))
      return fail("the tag {} is reserved: its key may not begin with berth: or aws:", quote(key));
    if (key.size() > kLongestKey || value.size() > kLongestValue || !is_utf8(key) || !is_utf8(value))
      return fail("the tag {} must be UTF-8, with a key of at most {} bytes and a value of {}", quote(key),
                  kLongestKey, kLongestValue);
  }
  return {};
}

}  // namespace berth::buyer
