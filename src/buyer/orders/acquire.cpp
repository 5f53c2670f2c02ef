#include "buyer/orders/acquire.h"

#include <algorithm>

#include "base/core/dollar_text.h"
#include "base/core/text.h"
#include "buyer/orders/adoption.h"
#include "buyer/orders/checkout.h"
#include "buyer/tags.h"

namespace berth::buyer {
namespace {

using Action = PlanStep::Action;
using State = Purchase::State;

bool is_buying(const Order& order) {
  return order.state() == Order::State::open || order.state() == Order::State::partial;
}

bool spends(const Plan& plan) {
  return plan.purchases() > 0 || plan.cost() != Money();
}

// What the order will have cost once its plan is carried out.
Money full_cost(const Order& order) {
  Money total = order.spent();
  for (const Purchase& purchase : order.purchases) {
    if (purchase.state == State::planned) total += purchase.step.cost.value_or(Money());
  }
  return total;
}

void apply(Order& order, const std::string& token, const Receipt& receipt) {
  Purchase* purchase = order.find(token);
  if (purchase == nullptr) return;
  Purchase again{.step = purchase->step, .token = new_token()};
  purchase->state = receipt.state;
  if (!receipt.reservation_id.empty()) {
    purchase->step.reservation_id = receipt.reservation_id;
    purchase->step.sibling_ids = receipt.sibling_ids;
  }
  if (receipt.state == State::failed && again.step.action == Action::buy && again.step.search_hours > 0) {
    again.step.reservation_id.clear();
    again.step.sibling_ids.clear();
    order.purchases.push_back(std::move(again));
  }
  order.drop_idle_plan();
}

std::string describe(const PlanStep& step) {
  return fmt::format("{} x {} in {}", step.count, step.instance_type, step.zone);
}

class OrderRun {
 public:
  OrderRun(const Account& account, Journal& journal, std::string name, const Prompter& prompter)
      : account_(account), journal_(journal), name_(std::move(name)), prompter_(prompter) {}

  Result<PassResult> advance() {
    may_spend_ = true;
    BERTH_TRY(settle());
    if (order().state() == Order::State::filled) BERTH_TRY(check_still_held());
    if (is_buying(order()) && !pass_.payment_failed) BERTH_TRY(plan_and_buy());
    if (has_lost_a_reply_) BERTH_TRY(settle());
    if (order().state() == Order::State::cancelling) BERTH_TRY(release_reservations());
    return pass_;
  }

  Result<Order> release() {
    BERTH_TRY(settle());
    BERTH_TRY(release_reservations());
    return order();
  }

  Result<Order> resolve(const Purchase& denied) {
    BERTH_TRY(settle());
    if (follow_up_failure_) return fail("could not look for the purchase: {}", follow_up_failure_->message);
    for (const Purchase& purchase : std::vector(order().purchases)) {
      if (purchase.state != State::sent) continue;
      if (purchase.token != denied.token || purchase.sent != denied.sent) {
        return fail("order {} has sent another purchase meanwhile, whose outcome is unknown too", name_);
      }
      BERTH_TRY(record(purchase, {State::planned}));
    }
    BERTH_TRY(edit([](Order& stored) { stored.announced.clear(); }));
    return order();
  }

 private:
  const Order& order() const { return pass_.order; }

  Result<> update(const std::function<Result<>(Order&)>& change) {
    pass_.order = BERTH_TRY(journal_.update(name_, change));
    return {};
  }

  Result<> edit(const std::function<void(Order&)>& change) {
    return update([&](Order& stored) {
      change(stored);
      return Result<>();
    });
  }

  Result<> record(const Purchase& purchase, const Receipt& receipt) {
    if (receipt.state == State::failed) {
      const bool is_payment = purchase.step.action != Action::reserve;
      pass_.payment_failed = pass_.payment_failed || is_payment;
      prompter_.tell(fmt::format("{} failed for {}", is_payment ? "The payment" : "The reservation",
                                 describe(purchase.step)));
    }
    return edit([&](Order& stored) { apply(stored, purchase.token, receipt); });
  }

  bool has_ended(const Purchase& purchase) const {
    const auto found = account_.provider->reservation(purchase.step.region, purchase.step.reservation_id);
    if (!found) return false;
    if (!*found) return account_.reads_have_settled(purchase.sent);
    return client::is_over(client::phase_of((*found)->state));
  }

  Result<> release_reservations() {
    for (const Purchase& purchase : std::vector(order().purchases)) {
      if (!purchase.is_live() || purchase.step.action != Action::reserve) continue;
      const std::string& id = purchase.step.reservation_id;
      const Outcome<> cancelled = account_.provider->resize_reservation(purchase.step.region, id, 0);
      if (!cancelled && !has_ended(purchase)) {
        prompter_.tell(fmt::format("{} could not be released: {}", id, cancelled.error().message));
        continue;
      }
      BERTH_TRY(record(purchase, {State::released}));
    }
    return {};
  }

  // Empty if the order has what it counted on, or has had it.
  std::string describe_loss(const PlanStep& step, const std::optional<Reservation>& listed) const {
    if (!listed) {
      if (step.shared_by.empty()) return "";
      const Outcome<Time> now = account_.provider_time();
      return now && *now >= step.span.end ? "" : "is no longer shared with this account";
    }
    const Phase phase = client::phase_of(listed->state);
    if (phase == Phase::requested || phase == Phase::unknown)
      prompter_.tell(fmt::format("{} is {}, and takes no instances for now.", listed->id, listed->state));
    if (phase == Phase::failed) return "has since become " + listed->state;
    const bool has_expired = client::state_of(listed->state) == ReservationState::expired;
    return phase == Phase::ended && !has_expired ? "has since been cancelled" : "";
  }

  Result<> check_still_held() const {
    for (const Purchase& purchase : order().purchases) {
      const PlanStep& step = purchase.step;
      if (!purchase.is_live()) continue;
      for (const std::string& id : step.reservation_ids()) {
        const auto found = account_.provider->reservation(step.region, id);
        if (!found) prompter_.tell(fmt::format("{} could not be read: {}", id, found.error().message));
        if (const std::string loss = found ? describe_loss(step, *found) : ""; !loss.empty()) {
          return fail("order {} was filled, but {} {}. It buys nothing more: place a new order.", name_, id,
                      loss);
        }
      }
    }
    return {};
  }

  // Before anything else: what became of the purchases that were sent?
  Result<> settle() {
    BERTH_TRY(edit([](Order& stored) { stored.drop_idle_plan(); }));
    if (order().account != account_.name()) {
      return fail("order {} belongs to {}, and this is {}", name_, order().account, account_.name());
    }
    for (const Purchase& purchase : std::vector(order().purchases)) {
      if (purchase.state != State::sent && purchase.state != State::pending) continue;
      const Receipt receipt =
          follow_up(account_, order(), purchase, may_spend_ && order().ending == Order::Ending::none);
      if (receipt.failure) prompter_.tell(describe(purchase.step) + ": " + receipt.failure->message);
      if (receipt.failure && receipt.state == State::sent) follow_up_failure_ = receipt.failure;
      BERTH_TRY(record(purchase, receipt));
    }
    return {};
  }

  // Gives a value, or nothing after a failure that may pass.
  template <typename T>
  Result<std::optional<T>> unless_transient(Outcome<T> outcome) {
    if (outcome) return std::optional<T>(*std::move(outcome));
    const Failure& failure = outcome.error();
    if (failure.kind == Failure::Kind::denied || failure.kind == Failure::Kind::refused) {
      return fail("{}", failure.message);
    }
    pass_.regions = {{"all regions", failure}};
    return std::optional<T>();
  }

  // Reads the account's reservations, and adopts any that were bought for this order. Gives them only if the
  // order may go on to buy. A region that denies us is passed over: these credentials bought nothing there.
  Result<std::optional<client::Survey<Reservation>>> read_and_adopt(
      const providers::ReservationFilter& filter) {
    using Survey = std::optional<client::Survey<Reservation>>;
    Survey owned =
        BERTH_TRY(unless_transient(account_.provider->find_reservations(order().need.regions, filter)));
    if (!owned) return Survey();
    const std::optional<TaggedPurchases> tagged =
        BERTH_TRY(unless_transient(find_tagged(account_, order(), owned->items)));
    if (!tagged) return Survey();
    for (const Purchase& purchase : tagged->purchases) {
      prompter_.tell(fmt::format("{} is already tagged for {}.", purchase.step.reservation_id, name_));
    }
    BERTH_TRY(update([&](Order& stored) { return adopt(stored, *tagged); }));
    if (!tagged->purchases.empty() || !is_buying(order())) return Survey();

    for (const client::RegionStatus& status : owned->regions) {
      if (!status.is_gap() || status.failure->kind == Failure::Kind::denied) continue;
      pass_.regions = owned->regions;
      prompter_.tell(
          fmt::format("Nothing is bought until {} answers, since this order may have been filled "
                      "there. --regions can leave it out.",
                      status.region));
      return Survey();
    }
    return owned;
  }

  Result<> plan_and_buy() {
    const auto owned = BERTH_TRY(read_and_adopt({}));
    const std::optional<Time> now =
        owned ? BERTH_TRY(unless_transient(account_.provider_time())) : std::nullopt;
    if (!now) return {};
    if (is_too_late(*now)) {
      return edit([](Order& stored) {
        if (stored.ending == Order::Ending::none) stored.ending = Order::Ending::expired;
      });
    }
    if (order().state() == Order::State::partial) return finish_plan();

    planned_at_ = *now;
    planned_for_ = order().need;
    claims_ = BERTH_TRY(journal_.claims(order().account, name_, planned_at_));
    const std::optional<Plans> plans =
        BERTH_TRY(unless_transient(make_plans(account_, order().need, *owned, claims_, prompter_.effort)));
    if (!plans) return {};
    pass_.regions = plans->regions;
    if (!plans->dead_end.empty()) return fail("order {} cannot be filled: {}", name_, plans->dead_end);
    for (const std::string& note : plans->notes) prompter_.tell(note);
    if (plans->ranked.empty() && !plans->other_sizes.empty()) prompter_.tell(plans->other_sizes);
    prompter_.tell_coverage(plans->coverage);
    const bool search_again = BERTH_TRY(note_gaps(plans->coverage));
    for (const Plan& plan : plans->ranked) {
      if (!plan.obstacle.empty()) {
        pass_.nearest = plan;
        break;
      }
      if (search_again && spends(plan)) {
        prompter_.tell(
            "A better plan may be where the search failed, so nothing is bought before the next try.");
        break;
      }
      if (!BERTH_TRY(try_plan(plan))) break;
    }
    return {};
  }

  // Says whether to wait for another search. A fault gets one pass to clear: GPUs that are on sale do not
  // wait. A thorough order waits for as long as it takes.
  Result<bool> note_gaps(const std::vector<client::Coverage>& coverage) {
    bool may_clear = false;
    for (const client::RegionStatus& status : pass_.regions) {
      may_clear = may_clear || (status.is_gap() && status.failure->kind != Failure::Kind::denied &&
                                status.failure->kind != Failure::Kind::refused);
    }
    prompter_.tell_gaps(pass_.regions);
    const bool is_new = may_clear && !order().search_failed;
    BERTH_TRY(edit([&](Order& stored) { stored.search_failed = may_clear; }));
    const auto is_open = [&](const client::Coverage& dates) {
      const auto status = std::ranges::find(pass_.regions, dates.region, &client::RegionStatus::region);
      return !dates.complete() && !status->failure;
    };
    return is_new || (order().need.thorough && (may_clear || std::ranges::any_of(coverage, is_open)));
  }

  bool is_too_late(Time now) const {
    if (!order().has_bought()) return now > order().need.last_start();
    return std::ranges::any_of(order().purchases, [&](const Purchase& purchase) {
      return purchase.state == State::planned && purchase.step.span.start + kHour < now;
    });
  }

  // Says whether to go on to the next plan.
  Result<bool> try_plan(Plan plan) {
    if (spends(plan)) {
      BERTH_TRY(prompter_.approve(plan));
      // The search, or the user, may have taken minutes.
      if (!BERTH_TRY(read_and_adopt({.tag_keys = {kOrderTag, extension_tag(name_)}}))) return false;
    }
    std::vector<std::string> zones = plan.other_zones;
    zones.insert(zones.begin(), plan.steps.back().zone);
    for (const std::string& zone : zones) {
      plan.steps.back().zone = zone;
      BERTH_TRY(begin(plan));
      if (BERTH_TRY(is_all_on_sale())) BERTH_TRY(buy_planned(*plan.cost()));
      BERTH_TRY(edit([](Order& stored) { stored.drop_idle_plan(); }));
      if (order().state() != Order::State::open || pass_.payment_failed || has_to_wait_) return false;
    }
    return true;
  }

  // Claims what the plan relies on, in one transaction with the check that no other order has.
  Result<> begin(const Plan& plan) {
    return update([&](Order& stored) -> Result<> {
      if (stored.state() != Order::State::open) return {};
      if (stored.need != planned_for_) {
        prompter_.tell("The order was changed during the search, so nothing is bought before the next try.");
        has_to_wait_ = true;
        return {};
      }
      if (BERTH_TRY(journal_.claims(stored.account, name_, planned_at_)).has_overtaken(plan, claims_)) {
        prompter_.tell("Another order has just taken what this plan relies on.");
        has_to_wait_ = true;
        return {};
      }
      stored.pieces = static_cast<int>(plan.steps.size());
      for (const PlanStep& step : plan.steps) {
        const State owned = step.awaits_payment ? State::pending : State::held;
        stored.purchases.push_back({step, step.action == Action::use ? owned : State::planned, new_token()});
      }
      return {};
    });
  }

  Result<> finish_plan() {
    if (next_planned()) {
      BERTH_TRY(prompter_.approve_rest(order()));
      return buy_planned(*order().need.max_cost);
    }
    prompter_.tell("Another journal began this order's plan, and only that one buys the rest.");
    return {};
  }

  std::optional<Purchase> next_planned() const {
    const auto next = std::ranges::find(order().purchases, State::planned, &Purchase::state);
    return next == order().purchases.end() || !is_buying(order()) ? std::nullopt : std::optional(*next);
  }

  // Rechecks a purchase, and notes its offering and fee. Nothing if it cannot be had now.
  Result<std::optional<Purchase>> refresh(const Purchase& purchase) {
    const Outcome<std::optional<Purchase>> fresh = recheck(account_, order(), purchase);
    if (!fresh) BERTH_TRY(note_failure(purchase.step, fresh.error()));
    if (fresh && !*fresh) prompter_.tell(describe(purchase.step) + ": no longer on sale");
    if (!fresh || !*fresh) return std::optional<Purchase>();
    BERTH_TRY(edit([&](Order& stored) {
      if (Purchase* old = stored.find(purchase.token); old && old->state == State::planned) *old = **fresh;
    }));
    return *fresh;
  }

  // Before paying for the first purchase of several, looks again at those that differ from it.
  Result<bool> is_all_on_sale() {
    const std::optional<Purchase> first = next_planned();
    if (!first) return false;
    const auto shape = [](const Purchase& p) { return std::tuple(p.step.count, p.step.span.start); };
    auto last = shape(*first);
    for (const Purchase& purchase : std::vector(order().purchases)) {
      if (purchase.state != State::planned || std::exchange(last, shape(purchase)) == shape(purchase))
        continue;
      if (!BERTH_TRY(refresh(purchase))) return false;
    }
    return true;
  }

  // `limit` is for the next purchase. Once part of a plan is paid for, the rest may use the whole budget.
  Result<> buy_planned(Money limit) {
    while (const std::optional<Purchase> planned = next_planned()) {
      const std::optional<Purchase> purchase = BERTH_TRY(refresh(*planned));
      if (!purchase || !BERTH_TRY(commit_to(*purchase, limit))) break;
      const Receipt receipt = send(account_, order(), *purchase);
      has_lost_a_reply_ = receipt.state == State::sent;
      BERTH_TRY(record(*purchase, receipt));
      if (receipt.failure) return note_failure(purchase->step, *receipt.failure);
      if (receipt.state == State::failed) break;
      limit = *order().need.max_cost;
    }
    return {};
  }

  // The one gate to spending. It judges the stored order, which another process may have cancelled or given
  // narrower limits, and marks the purchase as sent in the same transaction.
  Result<bool> commit_to(const Purchase& purchase, Money limit) {
    bool committed = false;
    bool too_dear = false;
    std::string broken;
    BERTH_TRY(edit([&](Order& stored) {
      Purchase* own = stored.find(purchase.token);
      if (!is_buying(stored) || own == nullptr || own->state != State::planned) return;
      too_dear = !own->step.cost || full_cost(stored) > std::min(limit, *stored.need.max_cost);
      broken = limit_broken_by(own->step, stored.need);
      if (!stored.has_bought() && stored.need != planned_for_) broken = "the order has just been changed";
      if (too_dear || !broken.empty()) return;
      own->state = State::sent;
      own->sent = account_.clock->now();
      committed = true;
    }));
    if (too_dear) {
      prompter_.tell(fmt::format("{}: the plan now costs {}, which is more than was agreed",
                                 describe(purchase.step), dollar_text(full_cost(order()))));
    } else if (!broken.empty()) {
      prompter_.tell(fmt::format("{} was not bought: {}", describe(purchase.step), broken));
    }
    return committed;
  }

  // A refusal leaves the next plan worth trying. A fault does not: it says nothing against this plan.
  Result<> note_failure(const PlanStep& step, const Failure& failure) {
    if (failure.kind == Failure::Kind::denied) return fail("{}: {}", describe(step), failure.message);
    has_to_wait_ = failure.kind != Failure::Kind::refused && failure.kind != Failure::Kind::unsupported;
    prompter_.tell(describe(step) + ": " + failure.message);
    return {};
  }

  const Account& account_;
  Journal& journal_;
  const std::string name_;
  const Prompter& prompter_;
  PassResult pass_;
  Time planned_at_{};
  Need planned_for_;
  Claims claims_;  // as they were then
  std::optional<Failure> follow_up_failure_;
  bool may_spend_ = false;
  bool has_lost_a_reply_ = false;
  bool has_to_wait_ = false;
};

}  // namespace

std::string order_lock(const std::string& name) {
  return "order-" + name;
}

Result<PassResult> advance_order(const Account& account, Journal& journal, const std::string& name,
                                 const Prompter& prompter) {
  return OrderRun(account, journal, name, prompter).advance();
}

Result<Order> release_order(const Account& account, Journal& journal, const std::string& name,
                            const Prompter& prompter) {
  return OrderRun(account, journal, name, prompter).release();
}

Result<Order> resolve_order(const Account& account, Journal& journal, const std::string& name,
                            const Prompter& prompter, const Purchase& denied) {
  return OrderRun(account, journal, name, prompter).resolve(denied);
}

}  // namespace berth::buyer
