#include "ledger/waiting/filling.h"

#include <algorithm>
#include <exception>
#include <optional>
#include <string_view>
#include <utility>

#include "ledger/engine/settle.h"
#include "ledger/waiting/request_search.h"
#include "ledger/waiting/wait_list.h"

namespace berth::ledger {
namespace {

class Pass {
 public:
  Pass(State& state, Changes& changes, Openings openings)
      : state_(state), changes_(changes), search_(state), openings_(std::move(openings)) {}

  // Oldest first.
  std::vector<const WaitingRequest*> concerned() const {
    std::vector<const WaitingRequest*> requests;
    const auto add_all = [&](const BySerial<WaitingRequest>& index, auto is_wanted) {
      const auto before = std::ssize(requests);
      for (const auto& [serial, request] : index) {
        if (is_wanted(*request)) requests.push_back(request);
      }
      std::ranges::inplace_merge(requests, requests.begin() + before, {}, &WaitingRequest::serial);
    };
    if (openings_.everything) {
      add_all(state_.waiting(), [](const WaitingRequest&) { return true; });
      return requests;
    }
    for (const auto& [pool, span] : openings_.pools)
      add_all(pool->waiting,
              [&, freed = span](const WaitingRequest& it) { return !starts_near(it, freed).empty(); });
    for (const AccountId& account : openings_.accounts)
      add_all(state_.holdings(account).requests,
              [](const WaitingRequest& it) { return it.passed_over.has_value(); });
    BySerial<WaitingRequest> named;
    for (const RequestId& id : openings_.requests) {
      if (const auto* request = state_.find(id)) named.emplace(request->serial, request);
    }
    add_all(named, [](const WaitingRequest&) { return true; });
    requests.erase(std::unique(requests.begin(), requests.end()), requests.end());
    return requests;
  }

  void consider(const WaitingRequest& request) {
    const auto starts_on = [&](const Pool& nodes) { return starts_to_try(request, nodes); };
    const auto sell = [&](const Choice& choice, Span span) { return fill(request, choice, span); };
    const FillOutcome outcome = search_.search(request, starts_on, sell);
    if (outcome.sold) return;
    const std::optional<Obstacle> obstacle = outcome.obstacle;
    // Only a look at all its starts shows that room is what it lacks.
    if (obstacle == request.passed_over || (!obstacle && !tries_every_start(request))) return;
    Transaction tx(state_);
    tx.edit(request, [&](WaitingRequest& edited) {
      edited.passed_over = obstacle;
      edited.ever_passed_over = true;
    });
    tx.commit(changes_);
  }

 private:
  // Those from which its hold would touch the span. A clock change can add an hour to it.
  Span starts_near(const WaitingRequest& request, Span span) const {
    return search_.window_of(request).intersect(
        {span.start - request.length - state_.policy().turnaround - kHour, span.end});
  }

  bool tries_every_start(const WaitingRequest& request) const {
    return openings_.everything || openings_.requests.contains(request.id) ||
           (request.passed_over && openings_.accounts.contains(request.account));
  }

  Span starts_to_try(const WaitingRequest& request, const Pool& nodes) const {
    if (tries_every_start(request)) return search_.window_of(request);
    const auto found = openings_.pools.find(&nodes);
    return found != openings_.pools.end() ? starts_near(request, found->second) : Span();
  }

  FillOutcome fill(const WaitingRequest& request, const Choice& choice, Span span) {
    Transaction tx(state_);
    const FillOutcome outcome = sell_to_request(tx, request, choice, span);
    if (!outcome.sold) return outcome;
    finish_request(tx, request, RequestState::filled, "");
    settle(tx);
    tx.commit(changes_);
    return outcome;
  }

  State& state_;
  Changes& changes_;
  RequestSearch search_;
  Openings openings_;
};

}  // namespace

void fill_wait_list(State& state, Changes& changes, std::vector<std::string>& faults) {
  // The whole list is looked at when the clock has caught up.
  if (state.now() < state.counters().down_until || state.waiting().empty()) state.openings() = {};
  const auto contain = [&](std::string_view what, const auto& step) {
    try {
      step();
    } catch (const std::exception& bug) {
      faults.push_back(fmt::format("at {}, filling {}: {}", format_time(state.now()), what, bug.what()));
    }
  };
  // A sale that moves holds may open something else.
  while (!state.openings().empty()) {
    Openings openings = std::exchange(state.openings(), {});
    contain("the wait list", [&] {
      Pass pass(state, changes, std::move(openings));
      for (const WaitingRequest* request : pass.concerned()) {
        if (!request->set_aside.marked()) contain(RequestId(request->id), [&] { pass.consider(*request); });
      }
    });
  }
}

}  // namespace berth::ledger
