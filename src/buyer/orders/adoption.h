#pragma once

#include <vector>

#include "buyer/orders/order.h"

// The second line of defence: tags show what was bought for an order that this journal does not know of,
// because another machine bought it or the journal was lost.
namespace berth::buyer {

struct TaggedPurchases {
  std::vector<Purchase> purchases;
  int pieces = 1;          // how many their plan has
  std::string other_need;  // if they were bought for something else under the same name, what
};

// The live purchases among `reservations` that carry the order's name and are news to it.
Outcome<TaggedPurchases> find_tagged(const Account& account, const Order& order,
                                     const std::vector<Reservation>& reservations);

// Takes them into the order. Fails if they were bought for something else, or beside its own purchases.
Result<> adopt(Order& order, const TaggedPurchases& tagged);

}  // namespace berth::buyer
