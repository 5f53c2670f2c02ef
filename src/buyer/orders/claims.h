#pragma once

#include <string>
#include <vector>

#include "buyer/orders/order.h"

namespace berth::buyer {

// What a journal's orders count on in an account's reservations, which the provider's reads do not show.
class Claims {
 public:
  void add(const Order& order, Time now);

  // Who counts on a reservation: "order train" or "keep serving". Empty if nobody does.
  std::string holder(const Reservation& reservation) const;

  // How many of a reservation's `idle` slots nobody counts on during `span`.
  int unclaimed(const Reservation& reservation, int idle, Span span) const;

  // Whether an order has extended a block, or is about to, beyond the end that it is listed with.
  bool is_being_extended(const Reservation& block) const;

  // Whether a reservation that the plan relies on has been claimed since `earlier`.
  bool has_overtaken(const Plan& plan, const Claims& earlier) const;

 private:
  struct Claim {
    std::string order;
    bool is_cancelled = false;
    std::string token;
    PlanStep step;
  };

  std::string holder_by_tag(const Reservation& reservation) const;

  std::vector<Claim> claims_;
};

}  // namespace berth::buyer
