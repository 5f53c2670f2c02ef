#include "buyer/orders/claims.h"

#include <algorithm>

#include "buyer/tags.h"

namespace berth::buyer {
namespace {

bool is_about(const PlanStep& step, const std::string& reservation_id) {
  return step.reservation_id == reservation_id || std::ranges::count(step.sibling_ids, reservation_id) > 0;
}

}  // namespace

void Claims::add(const Order& order, Time now) {
  const bool is_cancelled = order.ending == Order::Ending::cancelled;
  for (const Purchase& purchase : order.purchases) {
    const bool is_coming =
        purchase.state == Purchase::State::sent ||
        (purchase.state == Purchase::State::planned && order.ending == Order::Ending::none);
    const bool matters = is_cancelled || purchase.step.span.end > now;
    if ((purchase.is_live() || is_coming) && matters && !purchase.step.reservation_id.empty()) {
      claims_.push_back({order.name, is_cancelled, purchase.token, purchase.step});
    }
  }
}

// A cancelled order frees what it bought, whatever the tag says.
std::string Claims::holder_by_tag(const Reservation& reservation) const {
  if (const std::string keep = tag_of(reservation, kKeepTag); !keep.empty()) return "keep " + keep;
  const std::string order = tag_of(reservation, kOrderTag);
  const auto frees = [&](const Claim& claim) { return claim.is_cancelled && claim.order == order; };
  return order.empty() || std::ranges::any_of(claims_, frees) ? "" : "order " + order;
}

std::string Claims::holder(const Reservation& reservation) const {
  for (const Claim& claim : claims_) {
    if (!claim.is_cancelled && is_about(claim.step, reservation.id)) return "order " + claim.order;
  }
  return holder_by_tag(reservation);
}

int Claims::unclaimed(const Reservation& reservation, int idle, Span span) const {
  if (!holder_by_tag(reservation).empty()) return 0;
  for (const Claim& claim : claims_) {
    if (claim.is_cancelled || !is_about(claim.step, reservation.id) || !claim.step.span.overlaps(span))
      continue;
    // The types differ where one order counts a rack, and the other its instances.
    idle = std::min(idle, claim.step.instance_type == reservation.instance_type ? claim.step.spare : 0);
  }
  return idle;
}

bool Claims::is_being_extended(const Reservation& block) const {
  return std::ranges::any_of(claims_, [&](const Claim& claim) {
    return claim.step.reservation_id == block.id && claim.step.action == PlanStep::Action::extend &&
           claim.step.span.end > block.end;
  });
}

bool Claims::has_overtaken(const Plan& plan, const Claims& earlier) const {
  return std::ranges::any_of(claims_, [&](const Claim& claim) {
    const auto is_claimed = [&](const PlanStep& step) { return is_about(claim.step, step.reservation_id); };
    return std::ranges::any_of(plan.steps, is_claimed) &&
           std::ranges::count(earlier.claims_, claim.token, &Claim::token) == 0;
  });
}

}  // namespace berth::buyer
