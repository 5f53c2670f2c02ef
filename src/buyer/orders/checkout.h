#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "buyer/orders/order.h"

// The provider's side of one purchase. Nothing here writes the journal.
namespace berth::buyer {

// What is known to have become of a purchase.
struct Receipt {
  // `planned` if it is certain that nothing was bought, and `sent` if that is unknown.
  Purchase::State state = Purchase::State::sent;
  std::string reservation_id;
  std::optional<Failure> failure;
  std::vector<std::string> sibling_ids;
};

// For the purchase that made these, of which there is at least one. It is pending until all that it made are
// listed, and has failed only if all have.
Receipt receipt_for(const PlanStep& step, const std::vector<Reservation>& made);

// An extension cannot be tagged, so its block is: this key, with the extension's start as the value.
std::string extension_tag(const std::string& order_name);

// The value of kNeedTag.
std::string need_tag(const Need& need);

// Those of each reservation that the purchase makes: Berth's own, and the order's.
client::Tags tags_for(const Order& order, const Purchase& purchase);

// Searches again for a block or an extension. Gives the purchase with today's offering id and fee, or nothing
// if it is no longer on sale.
Outcome<std::optional<Purchase>> recheck(const Account& account, const Order& order, Purchase purchase);

// Sends a purchase, which the journal must already show as sent.
Receipt send(const Account& account, const Order& order, const Purchase& purchase);

// Finds out what became of a purchase that is sent or pending. If `still_wanted`, repeats it where the
// provider is certain to act once: a reservation, by its client token, or anything where purchases are
// idempotent.
Receipt follow_up(const Account& account, const Order& order, const Purchase& purchase, bool still_wanted);

Purchase::State state_of_extension(const client::BlockExtension& extension);

}  // namespace berth::buyer
