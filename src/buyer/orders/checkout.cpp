#include "buyer/orders/checkout.h"

#include <algorithm>
#include <utility>

#include "base/core/text.h"
#include "buyer/tags.h"
#include "client/ultraserver.h"

namespace berth::buyer {
namespace {

using providers::Refusal;
using Action = PlanStep::Action;
using State = Purchase::State;

Receipt receipt_for_failure(const Failure& failure) {
  return {failure.kind == Failure::Kind::outcome_unknown ? State::sent : State::planned, "", failure};
}

State state_of_reservation(const Reservation& reservation) {
  const Phase phase = client::phase_of(reservation.state);
  if (phase == Phase::failed) return State::failed;
  const bool obtained = phase == Phase::scheduled || phase == Phase::active || phase == Phase::ended;
  return obtained ? State::held : State::pending;
}

int reservations_made_by(const PlanStep& step) {
  return step.in_racks && step.action == Action::buy ? step.count : 1;
}

// A block that starts today is offered with a start that creeps forward.
bool is_same_window(const PlanStep& step, const client::BlockOffering& offering) {
  const Duration slack = step.action == Action::buy ? kHour : Duration(0);
  return offering.zone == step.zone && offering.count == step.count && offering.end == step.span.end &&
         offering.start >= step.span.start && offering.start <= step.span.start + slack;
}

Outcome<std::vector<client::BlockOffering>> search_again(const Account& account, const PlanStep& step) {
  if (step.action == Action::extend) {
    auto offerings = BERTH_TRY(account.provider->extension_offerings(
        step.region, step.reservation_id, step.search_hours, client::SearchPriority::recheck));
    for (client::BlockOffering& offering : offerings)
      offering = client::counted_as(step.instance_type, offering);
    return offerings;
  }
  client::BlockSearch search{.instance_type = step.instance_type,
                             .count = step.count,
                             .hours = step.search_hours,
                             .latest_end = step.span.end,
                             .priority = client::SearchPriority::recheck};
  if (step.span.length() == step.search_hours * kHour) search.earliest_start = step.span.start;
  return account.provider->block_offerings(step.region, search);
}

// The extensions of the block that begin where this one does.
Outcome<std::vector<client::BlockExtension>> history_of(const Account& account, const PlanStep& step) {
  auto history = BERTH_TRY(account.provider->extension_history(step.region, step.reservation_id));
  std::erase_if(history,
                [&](const client::BlockExtension& extension) { return extension.start != step.span.start; });
  return history;
}

// How many extensions like this one have failed, at the least.
int failures_known(const Order& order, const PlanStep& step) {
  int known = 0;
  for (const Purchase& it : order.purchases) {
    if (it.state == State::failed && it.step.action == Action::extend &&
        it.step.reservation_id == step.reservation_id && it.step.span.start == step.span.start) {
      known = std::max(known, it.earlier_failures) + 1;
    }
  }
  return known;
}

Receipt send_extension(providers::Provider& provider, const Order& order, const PlanStep& step) {
  const std::string key = extension_tag(order.name);
  const Outcome<> tagged =
      provider.set_tag(step.region, step.reservation_id, key, format_time(step.span.start));
  if (!tagged) return {State::planned, "", tagged.error()};
  const auto extension = provider.purchase_extension(step.region, {step.offering_id, step.reservation_id});
  if (extension) return {state_of_extension(*extension), step.reservation_id};
  Receipt receipt = receipt_for_failure(extension.error());
  // A tag that is left behind counts for nothing unless the block's history bears it out.
  if (receipt.state == State::planned)
    static_cast<void>(provider.set_tag(step.region, step.reservation_id, key, std::nullopt));
  return receipt;
}

// Those that reads show: by their ids, and by the purchase's tag while any id is unknown.
Outcome<std::vector<Reservation>> reservations_of(const Account& account, const Purchase& purchase) {
  const PlanStep& step = purchase.step;
  const std::vector<std::string> known = step.reservation_ids();
  std::vector<Reservation> made;
  for (const std::string& id : known) {
    if (const auto reservation = BERTH_TRY(account.provider->reservation(step.region, id)))
      made.push_back(*reservation);
  }
  if (std::ssize(known) >= reservations_made_by(step)) return made;
  for (const Reservation& reservation :
       BERTH_TRY(account.provider->reservations(step.region, {.tags = {{kPurchaseTag, purchase.token}}}))) {
    if (tag_of(reservation, kPurchaseTag) == purchase.token && std::ranges::count(known, reservation.id) == 0)
      made.push_back(reservation);
  }
  return made;
}

// AWS does not promise to tag every rack, so those that are not found by then may never be.
Receipt receipt_for_some(const Account& account, const Purchase& purchase,
                         const std::vector<Reservation>& made) {
  Receipt receipt = receipt_for(purchase.step, made);
  const int racks = reservations_made_by(purchase.step);
  const std::size_t named = receipt.sibling_ids.size() + 1;
  if (std::cmp_greater_equal(named, racks)) return receipt;
  const auto is_held = [](const Reservation& it) { return state_of_reservation(it) == State::held; };
  if (account.reads_have_settled(purchase.sent) && std::ranges::all_of(made, is_held))
    receipt.state = State::held;
  receipt.failure = {Failure::Kind::refused, "",
                     fmt::format("only {} of its {} UltraServers can be found by their tags. `berth capacity "
                                 "--blocks` lists every block.",
                                 named, racks)};
  return receipt;
}

// Nothing if reads do not show it.
Outcome<std::optional<Receipt>> look_for(const Account& account, const Purchase& purchase) {
  const PlanStep& step = purchase.step;
  std::optional<Receipt> found;
  if (step.action == Action::extend) {
    int failures = 0;
    for (const client::BlockExtension& extension : BERTH_TRY(history_of(account, step))) {
      const State state = state_of_extension(extension);
      if (state != State::failed) return std::optional(Receipt{state, step.reservation_id});
      ++failures;
    }
    if (failures > purchase.earlier_failures) found = Receipt{State::failed, step.reservation_id};
  } else if (const auto made = BERTH_TRY(reservations_of(account, purchase)); !made.empty()) {
    found = receipt_for_some(account, purchase, made);
  }
  return found;
}

// That a repeat could not be sent says nothing of the first copy. That it was refused may mean that the
// first copy took the offering.
Receipt repeat(const Account& account, const Order& order, const Purchase& purchase) {
  Receipt receipt = send(account, order, purchase);
  if (receipt.state != State::planned) return receipt;
  const Refusal cause = providers::refusal_of(*receipt.failure);
  if (cause == Refusal::none || cause == Refusal::token_reused) return {State::sent, "", receipt.failure};
  const auto found = look_for(account, purchase);
  if (!found) return {State::sent, "", found.error()};
  return found->value_or(receipt);
}

}  // namespace

Receipt receipt_for(const PlanStep& step, const std::vector<Reservation>& made) {
  const auto count_in = [&](State state) { return std::ranges::count(made, state, state_of_reservation); };
  Receipt receipt{count_in(State::failed) == std::ssize(made) ? State::failed : State::held};
  if (count_in(State::pending) > 0 || std::ssize(made) < reservations_made_by(step))
    receipt.state = State::pending;
  // A lagging read may lack what an earlier one showed.
  std::vector<std::string> ids = step.reservation_ids();
  const auto add = [&](const std::string& id) {
    if (std::ranges::count(ids, id) == 0) ids.push_back(id);
  };
  for (const Reservation& reservation : made) {
    add(reservation.id);
    std::ranges::for_each(reservation.sibling_ids, add);
  }
  receipt.reservation_id = ids.front();
  receipt.sibling_ids.assign(ids.begin() + 1, ids.end());
  return receipt;
}

State state_of_extension(const client::BlockExtension& extension) {
  const client::Payment payment = client::payment_of(extension);
  if (payment == client::Payment::succeeded) return State::held;
  return payment == client::Payment::failed ? State::failed : State::pending;
}

std::string extension_tag(const std::string& order_name) {
  return fmt::format("{}:{}", kOrderTag, order_name);
}

std::string need_tag(const Need& need) {
  if (need.gpus == 0) return fmt::format("{} for {}d", need.count, need.days);
  std::vector<std::string> models = need.accelerators;
  std::ranges::sort(models);
  models.emplace_back("GPUs");
  return fmt::format("{} {} for {}d", need.gpus, join(models, " "), need.days);
}

client::Tags tags_for(const Order& order, const Purchase& purchase) {
  const auto pieces = std::ranges::count_if(order.purchases, [](const Purchase& p) {
    return p.step.action != Action::use && p.state != State::failed;
  });
  const PlanStep& step = purchase.step;
  client::Tags tags{
      {kOrderTag, order.name},
      {kPurchaseTag, purchase.token},
      {kNeedTag, need_tag(order.need)},
      {kPiecesTag, std::to_string(pieces)},
      {kCostTag, format_money(step.cost.value_or(Money()).scaled(1, reservations_made_by(step)))},
      {kPaidForTag, format_duration(step.span.length())}};
  if (step.in_racks) tags[kRacksTag] = fmt::format("{} {}", step.count, step.instance_type);
  tags.insert(order.need.tags.begin(), order.need.tags.end());
  return tags;
}

Outcome<std::optional<Purchase>> recheck(const Account& account, const Order& order, Purchase purchase) {
  PlanStep& step = purchase.step;
  if (step.action == Action::reserve) return std::optional(purchase);
  if (step.action == Action::extend) {
    const auto history = BERTH_TRY(history_of(account, step));
    const auto shown = std::ranges::count(history, client::Payment::failed, client::payment_of);
    if (shown < std::ssize(history)) return std::optional<Purchase>();
    // A lagging read may miss a failure that the order has seen, which would later pass for this attempt's.
    purchase.earlier_failures = std::max(static_cast<int>(shown), failures_known(order, step));
  }
  std::optional<PlanStep> cheapest;
  for (const client::BlockOffering& offering : BERTH_TRY(search_again(account, step))) {
    const PlanStep offered = step_for(step.action, offering, step.search_hours);
    const bool still_serves =
        offering.start == step.span.start ||
        (order.need.may_start(offering.start) && offered.span.length() >= step.search_hours * kHour);
    // The zone is the one that was agreed to.
    const bool is_plain = std::ranges::all_of(offered.caveats, [&](const Caveat& caveat) {
      return caveat.kind == Caveat::Kind::local_zone ||
             (caveat.kind == Caveat::Kind::ultraserver && step.in_racks);
    });
    if (!is_same_window(step, offering) || !still_serves || !is_plain || !offered.cost) continue;
    if (!cheapest || offered.cost < cheapest->cost) cheapest = offered;
  }
  if (!cheapest) return std::optional<Purchase>();
  cheapest->reservation_id = step.reservation_id;
  cheapest->gpus_each = step.gpus_each;
  step = *cheapest;
  return std::optional(purchase);
}

Receipt send(const Account& account, const Order& order, const Purchase& purchase) {
  const PlanStep& step = purchase.step;
  if (step.action == Action::extend) return send_extension(*account.provider, order, step);
  const Outcome<Reservation> reservation =
      step.action == Action::buy
          ? account.provider->purchase_block(
                step.region, {step.offering_id, order.need.platform, tags_for(order, purchase)})
          // Targeted, or instances that are already running would take the slots.
          : account.provider->create_reservation(step.region, {.instance_type = step.instance_type,
                                                               .zone = step.zone,
                                                               .count = step.count,
                                                               .platform = order.need.platform,
                                                               .targeted = true,
                                                               .end = step.span.end,
                                                               .tags = tags_for(order, purchase),
                                                               .client_token = purchase.token});
  return reservation ? receipt_for(step, {*reservation}) : receipt_for_failure(reservation.error());
}

Receipt follow_up(const Account& account, const Order& order, const Purchase& purchase, bool still_wanted) {
  const auto found = look_for(account, purchase);
  if (!found) return {purchase.state, "", found.error()};
  if (*found) return **found;

  const bool is_reservation = purchase.step.action == Action::reserve;
  if (is_reservation && account.reads_have_settled(purchase.sent)) {
    return {purchase.state == State::sent ? State::planned : State::failed};
  }
  const bool may_repeat = still_wanted && (is_reservation || account.capabilities().idempotent_purchase);
  return purchase.state == State::sent && may_repeat ? repeat(account, order, purchase)
                                                     : Receipt{purchase.state};
}

}  // namespace berth::buyer
