#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "buyer/order.h"

// The seller's side of one purchase. Nothing here writes the journal.
namespace berth::buyer {

// What is known to have become of a purchase.
struct Receipt {
  // `planned` if it is certain that nothing was bought, and `sent` if that is unknown.
  Purchase::State state = Purchase::State::sent;
  std::string reservation_id;
  std::optional<Failure> failure;
};

Receipt receipt_for(const Reservation& reservation);

// An extension cannot be tagged, so its block is: this key, with the extension's start as the value.
std::string extension_tag(const std::string& order_name);

// The value of kNeedTag.
std::string need_tag(const Need& need);

// Searches again for a block or an extension. Gives the purchase with today's offering id and fee, or nothing
// if it is no longer on sale.
Outcome<std::optional<Purchase>> recheck(const Market& market, const Order& order, Purchase purchase);

// Sends a purchase, which the journal must already show as sent.
Receipt send(const Market& market, const Order& order, const Purchase& purchase);

// Finds out what became of a purchase that is sent or pending. If `still_wanted`, repeats it where the seller
// is certain to act once: a reservation, by its ClientToken, or on a Berth server, where an offering sells
// once.
Receipt follow_up(const Market& market, const Order& order, const Purchase& purchase, bool still_wanted);

// The state of a purchase whose extension has this status.
Purchase::State state_of_extension(const std::string& status);

}  // namespace berth::buyer
