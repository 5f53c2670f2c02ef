#pragma once

#include <vector>

#include "buyer/order.h"

// The second line of defence: tags show what was bought for an order that this journal does not know of,
// because another machine bought it or the journal was lost.
namespace berth::buyer {

struct Tagged {
  std::vector<Purchase> purchases;
  int pieces = 1;          // how many their plan has
  std::string other_need;  // if they were bought for something else under the same name, what
};

// The live purchases among `reservations` that carry the order's name and are news to it.
Outcome<Tagged> find_tagged(const Market& market, const Order& order,
                            const std::vector<Reservation>& reservations);

// Takes them into the order. Fails if they were bought for something else, or beside its own purchases.
Result<> adopt(Order& order, const Tagged& tagged);

}  // namespace berth::buyer
