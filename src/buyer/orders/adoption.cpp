#include "buyer/orders/adoption.h"

#include <algorithm>
#include <iterator>
#include <limits>

#include "base/core/text.h"
#include "buyer/orders/checkout.h"
#include "buyer/tags.h"

namespace berth::buyer {
namespace {

PlanStep step_that_made(const Reservation& reservation) {
  const Result<Money> cost = parse_money(tag_of(reservation, kCostTag));
  const Time start = reservation.start.value_or(Time());
  return {.action = reservation.is_block ? PlanStep::Action::buy : PlanStep::Action::reserve,
          .instance_type = reservation.instance_type,
          .region = reservation.region,
          .zone = reservation.zone,
          .count = reservation.size,
          .span = {start, reservation.end.value_or(start)},
          .cost = cost ? std::optional(*cost) : std::nullopt,
          .reservation_id = reservation.id};
}

// Makes the step that of all the racks that were bought with this one, if its tags say that it is a rack.
void widen_to_racks(const Reservation& reservation, PlanStep& step) {
  const std::string racks = tag_of(reservation, kRacksTag);
  const std::size_t space = racks.find(' ');
  const std::int64_t count = parse_integer(racks.substr(0, space)).value_or(0);
  if (space == std::string::npos || count < 1 || count > client::kLargestBlock) return;
  step.in_racks = true;
  step.instance_type = racks.substr(space + 1);
  step.count = static_cast<int>(count);
  // Anybody in the account can write a tag, and this one would overflow.
  const bool is_absurd = step.cost && step.cost->micros > std::numeric_limits<std::int64_t>::max() / count;
  if (step.cost) step.cost = is_absurd ? std::nullopt : std::optional(step.cost->scaled(count, 1));
}

Purchase purchase_of(const Reservation& reservation, const std::vector<Reservation>& all, Time now) {
  const std::string token = tag_of(reservation, kPurchaseTag);
  Purchase purchase{
      .step = step_that_made(reservation), .token = token.empty() ? reservation.id : token, .sent = now};
  widen_to_racks(reservation, purchase.step);
  std::vector<Reservation> made{reservation};
  if (purchase.step.in_racks && !token.empty()) {
    std::ranges::copy_if(all, std::back_inserter(made), [&](const Reservation& other) {
      return other.id != reservation.id && tag_of(other, kPurchaseTag) == token;
    });
  }
  const Receipt receipt = receipt_for(purchase.step, made);
  purchase.state = receipt.state;
  purchase.step.sibling_ids = receipt.sibling_ids;
  return purchase;
}

Outcome<std::optional<Purchase>> extension_of(const Account& account, const Reservation& block, Time start) {
  for (const auto& extension : BERTH_TRY(account.provider->extension_history(block.region, block.id))) {
    Purchase purchase{step_that_made(block), state_of_extension(extension), new_token(),
                      account.clock->now()};
    purchase.step.action = PlanStep::Action::extend;
    purchase.step.span = {start, extension.end.value_or(start)};
    purchase.step.cost = Money{extension.upfront_fee_micros};
    if (extension.start == start && purchase.is_live()) return std::optional(purchase);
  }
  return std::optional<Purchase>();
}

bool is_known(const Order& order, const Purchase& purchase) {
  return std::ranges::any_of(order.purchases, [&](const Purchase& own) {
    // A block may be extended again after a failed payment, under the same id.
    const bool superseded =
        own.step.action == PlanStep::Action::extend && own.state == Purchase::State::failed;
    const bool is_same = own.step.reservation_id == purchase.step.reservation_id ||
                         (own.step.in_racks && own.token == purchase.token);
    return is_same && own.step.action == purchase.step.action && own.state != Purchase::State::planned &&
           !superseded;
  });
}

}  // namespace

Outcome<TaggedPurchases> find_tagged(const Account& account, const Order& order,
                                     const std::vector<Reservation>& reservations) {
  TaggedPurchases tagged;
  for (const Reservation& reservation : reservations) {
    if (reservation.owner_id != account.id ||
        client::state_of(reservation.state) == ReservationState::cancelled)
      continue;
    if (const Result<Time> start = parse_time(tag_of(reservation, extension_tag(order.name)))) {
      const std::optional<Purchase> extension = BERTH_TRY(extension_of(account, reservation, *start));
      if (extension && !is_known(order, *extension)) tagged.purchases.push_back(*extension);
    }
    if (tag_of(reservation, kOrderTag) != order.name) continue;
    const Purchase purchase = purchase_of(reservation, reservations, account.clock->now());
    const bool is_sibling =
        purchase.step.in_racks && std::ranges::count(tagged.purchases, purchase.token, &Purchase::token) > 0;
    if (!purchase.is_live() || is_sibling || is_known(order, purchase)) continue;
    tagged.purchases.push_back(purchase);
    tagged.pieces = static_cast<int>(std::clamp<std::int64_t>(
        parse_integer(tag_of(reservation, kPiecesTag)).value_or(1), tagged.pieces, 100));
    const std::string need = tag_of(reservation, kNeedTag);
    const std::vector<std::string>& types = order.need.instance_types;
    if ((!need.empty() && need != need_tag(order.need)) ||
        (!types.empty() && std::ranges::count(types, purchase.step.instance_type) == 0)) {
      tagged.other_need = fmt::format("{} ({}, {})", reservation.id, reservation.instance_type, need);
    }
  }
  return tagged;
}

Result<> adopt(Order& order, const TaggedPurchases& tagged) {
  if (!tagged.other_need.empty()) {
    return fail("{} was bought for a different order called {}: choose another name", tagged.other_need,
                order.name);
  }
  for (const Purchase& purchase : tagged.purchases) {
    if (Purchase* own = order.find(purchase.token);
        own != nullptr && own->state == Purchase::State::planned) {
      *own = purchase;  // It was declared not bought, and had been.
      continue;
    }
    order.drop_idle_plan();
    if (std::ranges::count(order.purchases, Purchase::State::planned, &Purchase::state) > 0) {
      return fail(
          "{} was bought for {} from another journal, while this one was part way through its own "
          "plan. Nothing more will be bought.",
          purchase.step.reservation_id, order.name);
    }
    order.purchases.push_back(purchase);
    order.pieces = tagged.pieces;
  }
  return {};
}

}  // namespace berth::buyer
