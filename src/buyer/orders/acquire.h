#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "buyer/journal.h"
#include "buyer/planner/planner.h"

// A standing order. docs/buying.md states the promise that it buys at most once; order.h, the rule that
// keeps it. Callers of these functions hold the journal's lock for the order.
namespace berth::buyer {

std::string order_lock(const std::string& name);

// How a pass tells the user what happens, and asks for consent.
struct Prompter {
  std::function<void(const std::string&)> tell;
  std::function<void(const std::vector<client::RegionStatus>&)> tell_gaps;
  // An error from either ends the pass, with nothing bought.
  std::function<Result<>(const Plan&)> approve;
  std::function<Result<>(const Order&)> approve_rest;  // of a plan that is partly bought
  std::function<void(const std::vector<client::Coverage>&)> tell_coverage = [](const auto&) {};
  client::SearchEffort effort;  // follow_order() lets it wait while the run has time
};

struct PassResult {
  Order order;
  std::vector<client::RegionStatus> regions;  // empty if it had no need to ask them
  std::optional<Plan> nearest;                // the best plan that has an obstacle
  bool payment_failed = false;
};

// Takes an order as far as it can go now. An error is something that waiting will not cure.
Result<PassResult> advance_order(const Account& account, Journal& journal, const std::string& name,
                                 const Prompter& prompter);

// Cancels the reservations that a cancelled order made. One that cannot be released stays in the order.
Result<Order> release_order(const Account& account, Journal& journal, const std::string& name,
                            const Prompter& prompter);

// Takes the user's word that this purchase of unknown outcome was not made, unless the provider now shows it.
Result<Order> resolve_order(const Account& account, Journal& journal, const std::string& name,
                            const Prompter& prompter, const Purchase& denied);

}  // namespace berth::buyer
