#include "buyer/orders/follow.h"

namespace berth::buyer {
namespace {

// How long, and how often, to look for a purchase whose reply was lost.
constexpr std::chrono::minutes kLongestDoubt{5};
constexpr std::chrono::seconds kLookAgainAfter{3};
constexpr std::chrono::seconds kPaymentPoll{30};

// A run with less than this left waits for no more searches, and buys the best that it has seen.
constexpr std::chrono::seconds kTimeToBuy{15};

bool is_under_way(const PassResult& pass) {
  using enum Order::State;
  const Order::State state = pass.order.state();
  return !pass.payment_failed && (state == open || state == partial || state == payment_pending);
}

Schedule::Millis longest_pause(Order::State state) {
  if (state == Order::State::unknown) return kLookAgainAfter;
  return state == Order::State::payment_pending ? kPaymentPoll : Schedule::Millis::max();
}

}  // namespace

Result<PassResult> follow_order(const Account& account, Journal& journal, const std::string& name,
                                const Schedule& schedule, const OrderListener& listener) {
  PassResult pass;
  Prompter prompter = listener.prompter;
  prompter.effort.may_wait = [&] { return schedule.left() > kTimeToBuy; };
  Schedule::Millis doubt_ends = schedule.elapsed() + kLongestDoubt;
  do {
    listener.pass_begins();
    const auto lock = BERTH_TRY(journal.lock(order_lock(name), schedule.lock_timeout()));
    if (!lock) {
      listener.prompter.tell(fmt::format("Another process is working on {}.", name));
      pass.order = *BERTH_TRY(journal.find(name));
      continue;
    }
    pass = BERTH_TRY(advance_order(account, journal, name, prompter));
    const bool is_in_doubt = pass.order.state() == Order::State::unknown;
    if (!is_in_doubt) doubt_ends = schedule.elapsed() + kLongestDoubt;
    const bool is_over = is_in_doubt ? schedule.elapsed() >= doubt_ends : !is_under_way(pass);
    BERTH_TRY(listener.pass_ended(pass, is_over));
    if (is_over) break;
  } while (schedule.await_next_pass(longest_pause(pass.order.state())));
  return pass;
}

}  // namespace berth::buyer
