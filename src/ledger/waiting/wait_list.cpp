#include "ledger/waiting/wait_list.h"

#include <algorithm>
#include <set>
#include <utility>

#include "base/core/dollar_text.h"
#include "base/core/text.h"
#include "ledger/billing/pricing.h"
#include "ledger/compute/tenure.h"
#include "ledger/engine/checks.h"
#include "ledger/products/block/booking_search.h"
#include "ledger/queries.h"

namespace berth::ledger {
namespace {

Decision<> set_choices(const State& state, WaitingRequest& draft) {
  BERTH_TRY(check_whole_length(state.policy(), draft.length));
  Wish wish;
  BERTH_TRY(choose(state,
                   {.caller = {draft.account, draft.region},
                    .gpus = draft.gpus,
                    .accelerator = draft.accelerator,
                    .instance_type = draft.instance_type,
                    .count = draft.count,
                    .zone = draft.zone,
                    .cluster = draft.cluster},
                   wish));
  std::erase_if(wish.choices, [&](const Choice& it) { return !has_island_for(state, it); });
  if (wish.choices.empty()) {
    return refuse(Code::insufficient_capacity, "That cannot be booked at any time: {}.",
                  why_no_island(draft.cluster));
  }
  draft.choices.clear();
  for (const Choice& it : wish.choices)
    draft.choices.push_back({it.pool->zone, it.pool->type->name, it.count});
  draft.gpus_wanted = wish.choices.front().gpus();
  return {};
}

// The latest start is made one that is sold, so that the request expires as soon as it has no chance left.
Decision<> set_window(const State& state, const JoinWaitList& command, WaitingRequest& draft) {
  const BlockClock clock(state);
  const Time now = state.now();
  const std::optional<Time> start = command.booking.start;
  draft.earliest_start = start ? BERTH_TRY(clock.sold_start(*start)) : now;
  const Time first = clock.boundary_from(std::max(draft.earliest_start, clock.soonest()));
  const Time far = std::min(clock.horizon() + state.policy().booking_horizon, now + kLongestWait);
  const Time latest = command.latest_start.value_or(start ? first : std::max(first, far));
  if (latest < first) {
    return refuse(Code::invalid_value, "The latest start, {}, is before the first that could be had, {}.",
                  clock.text(latest), clock.text(first));
  }
  if (latest > std::max(first, now + kLongestWait)) {
    return refuse(Code::invalid_value, "The latest start can be at most {} days away.", kLongestWait / kDay);
  }
  draft.latest_start = clock.boundary_before(latest + kSecond);
  return {};
}

Decision<> check_room_in_line(const State& state, const AccountId& account) {
  const int limit = state.policy().wait_list_limit;
  if (limit == 0) return refuse(Code::unsupported_operation, "The operator has closed the wait list.");
  if (std::ssize(state.holdings(account).requests) < limit) return {};
  return refuse(Code::quota_exceeded, "An account can have at most {} on the wait list. Cancel one first.",
                count_of(limit, "request"));
}

Money fee_at(const State& state, const WaitingRequest& request, const RequestChoice& choice, int permille,
             Duration length) {
  const Money price = price_for(state, request.account, *state.find_pool(choice.zone, choice.instance_type));
  return fee_for(price.scaled(permille, kPermille), choice.count, {Time{}, Time{} + length});
}

Decision<> check_could_pay(const State& state, const WaitingRequest& request) {
  std::set<Money> fees;
  for (const RequestChoice& choice : request.choices)
    fees.insert(fee_at(state, request, choice, state.policy().price_floor_permille, request.length));
  if (request.max_total.value_or(*fees.begin()) >= *fees.begin()) return {};
  return refuse(Code::invalid_value,
                "That never costs less than {}, which is over the {} that you would pay.",
                dollar_text(*fees.begin()), dollar_text(request.max_total.value()));
}

}  // namespace

Decision<std::string> decide(Transaction& tx, const JoinWaitList& command) {
  const State& state = tx.state();
  const BookBlocks& booking = command.booking;
  if (booking.every_days != 0)
    return refuse(Code::invalid_combination,
                  "A series cannot wait. Put each date on the wait list by itself.");
  BERTH_TRY(wish_of(state, booking));
  WaitingRequest draft{.serial = tx.next_serial(),
                       .account = booking.caller.account,
                       .user = booking.caller.user,
                       .personal = booking.caller.member,
                       .created_at = tx.now(),
                       .region = booking.caller.region,
                       .zone = booking.zone,
                       .gpus = booking.gpus,
                       .accelerator = booking.accelerator,
                       .instance_type = booking.instance_type,
                       .count = booking.count,
                       .length = booking.length,
                       .max_total = booking.max_total,
                       .tags = booking.tags,
                       .cluster = booking.cluster};
  draft.id = tx.id_for("cr", draft.serial);
  BERTH_TRY(set_choices(state, draft));
  BERTH_TRY(set_window(state, command, draft));
  BERTH_TRY(check_could_pay(state, draft));
  BERTH_TRY(check_room_in_line(state, draft.account));
  const WaitingRequest& request = tx.put(std::move(draft));
  tx.note_opening(request);
  return request.id;
}

Decision<> decide(Transaction& tx, const LeaveWaitList& command) {
  const auto* request = tx.state().find(command.id);
  if (request == nullptr || request->account != command.caller.account) {
    const auto* block = tx.state().find<Reservation>(command.id.text());
    if (block != nullptr && block->account == command.caller.account)
      return refuse(Code::incorrect_state, "{} is not waiting: it has been booked.", command.id);
    return refuse(Code::not_found, "{} is not on the wait list.", quote(command.id));
  }
  BERTH_TRY(check_may_change(command.caller, request->id, request->user));
  finish_request(tx, *request, RequestState::cancelled, "");
  return {};
}

void finish_request(Transaction& tx, const WaitingRequest& request, RequestState outcome,
                    std::string reason) {
  tx.edit(request, [&](WaitingRequest& edited) {
    edited.state = outcome;
    edited.finished_at = tx.now();
    edited.reason = std::move(reason);
  });
  tx.retire(request);
}

void choose_again(Transaction& tx) {
  for (const WaitingRequest* request : snapshot(tx.state().waiting())) {
    WaitingRequest draft = *request;
    if (const Decision<> chosen = set_choices(tx.state(), draft); !chosen) {
      finish_request(tx, *request, RequestState::expired, "The fleet has changed. " + chosen.error().message);
    } else if (draft != *request) {
      tx.put(std::move(draft));
    }
  }
}

Time next_look_at_wait_list(const State& state) {
  if (state.now() < state.counters().down_until) return state.counters().down_until;
  const BlockClock clock(state);
  const Duration until_next_start = clock.boundary_after(clock.horizon()) - clock.horizon();
  return state.now() + (until_next_start - kSecond) % kHour + kSecond;
}

int place_in_line(const State& state, const WaitingRequest& request) {
  std::set<const Pool*> pools;
  for (const RequestChoice& it : request.choices)
    pools.insert(&state.find_pool(it.zone, it.instance_type)->nodes());
  std::vector<Serial> ahead;
  for (const Pool* pool : pools) {
    for (const auto& [serial, other] : pool->waiting) {
      if (serial >= request.serial) break;
      if (other->wanted().overlaps(request.wanted())) ahead.push_back(serial);
    }
  }
  if (pools.size() > 1) std::ranges::sort(ahead);
  return 1 + static_cast<int>(std::unique(ahead.begin(), ahead.end()) - ahead.begin());
}

Money highest_fee(const State& state, const WaitingRequest& request) {
  // One that starts between two hours runs on to the next.
  const bool may_start_at_once =
      BlockClock(state).sells_hours() && request.earliest_start < request.latest_start;
  Money most;
  for (const RequestChoice& choice : request.choices) {
    most = std::max(most, fee_at(state, request, choice, state.policy().price_ceiling_permille,
                                 request.length + (may_start_at_once ? kHour : Duration{})));
  }
  return std::min(most, request.max_total.value_or(most));
}

}  // namespace berth::ledger
