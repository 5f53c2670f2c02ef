#pragma once

#include <functional>
#include <string>

#include "buyer/orders/acquire.h"
#include "buyer/schedule.h"

namespace berth::buyer {

struct OrderListener {
  Prompter prompter;
  std::function<void()> pass_begins;
  // Runs under the order's lock, and may update the order. An error ends the run.
  std::function<Result<>(PassResult& pass, bool is_over)> pass_ended;
};

// Advances the order pass after pass, until nothing more can come of it or the schedule ends. A purchase
// whose outcome is unknown is looked for during five minutes. Gives the last pass.
Result<PassResult> follow_order(const Account& account, Journal& journal, const std::string& name,
                                const Schedule& schedule, const OrderListener& listener);

}  // namespace berth::buyer
