#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "buyer/orders/order.h"
#include "buyer/report/aws_holding.h"

// What a reservation on AWS has in it and what it costs, neither of which EC2 lists with it.
namespace berth::buyer {

// A block as the journal remembers it.
struct OrderedBlock {
  Reservation reservation;  // with the tags that its order gave it
  bool is_paid = false;
  std::vector<Prepayment> extensions;
};
using OrderedBlocks = std::map<std::string, OrderedBlock>;  // by reservation id

// `account` is as the journal names it.
OrderedBlocks ordered_blocks(std::span<const Order> orders, const std::string& account);

// Fills in each holding's GPUs, and its payments or, if it is held during `ahead`, its rate. Or says why not.
void look_up_terms(providers::Provider& provider, const OrderedBlocks& ordered, Span ahead,
                   std::span<AwsHolding> holdings);

}  // namespace berth::buyer
