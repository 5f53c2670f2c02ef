// The wait list: joining it, leaving it, and seeing what waits.

#include "api/wait_list.h"
#include "base/core/gpu_hours.h"
#include "ledger/reports/demand.h"
#include "ledger/waiting/wait_list.h"
#include "ledger/waiting/wait_quote.h"
#include "server/rest/lookup.h"
#include "server/rest/reservation_view.h"
#include "server/rest/views.h"

namespace berth::server::rest {
namespace {

template <typename Request>
ApiResult<ledger::JoinWaitList> joining_of(const Exchange& exchange, const Request& request) {
  ledger::JoinWaitList command{BERTH_TRY(one_booking_of(exchange, request)), request.start_by};
  command.booking.max_total = request.max_total;
  return command;
}

std::vector<api::WaitChoice> view_choices(const ledger::WaitingRequest& request) {
  std::vector<api::WaitChoice> seen;
  for (const ledger::RequestChoice& it : request.choices)
    seen.push_back({it.instance_type, it.zone, it.count});
  return seen;
}

// A place costs a walk along the line, so a list of everyone's goes without.
api::WaitingRequest view_request(const ledger::State& state, const ledger::WaitingRequest& request,
                                 bool with_place = true) {
  api::WaitingRequest seen{.id = request.id,
                           .account_id = request.account,
                           .account_name = account_name(state, request.account),
                           .user = unless_empty(request.user),
                           .state = to_api<api::WaitState>(request.state),
                           .choices = view_choices(request),
                           .gpus = request.gpus_wanted,
                           .start = request.earliest_start,
                           .start_by = request.latest_start,
                           .seconds = request.length.count(),
                           .max_total = request.max_total,
                           .created_at = request.created_at,
                           .finished_at = unless_forever(request.finished_at),
                           .reason = unless_empty(request.reason),
                           .tags = request.tags,
                           .cluster = unless_empty(request.cluster)};
  if (request.passed_over) seen.passed_over = api::name_of(to_api<api::Obstacle>(*request.passed_over));
  if (request.state != ledger::RequestState::waiting) return seen;
  seen.highest_total = ledger::highest_fee(state, request);
  if (with_place) seen.place = ledger::place_in_line(state, request);
  return seen;
}

ApiResult<api::WaitOutcome> outcome_of(const Exchange& exchange, Work& work, const std::string& id) {
  const auto is_shown = [&](const auto& found) {
    return found && exchange.principal.reaches(found->account);
  };
  const ledger::State& state = work.state();
  if (const auto* request = state.find<ledger::WaitingRequest>(id); is_shown(request))
    return api::WaitOutcome{.request = view_request(state, *request)};
  if (const auto* block = state.find<ledger::Reservation>(id); is_shown(block))
    return api::WaitOutcome{.reservation = view_for(exchange, work, *block)};
  if (const auto request = work.past_request(id); is_shown(request))
    return api::WaitOutcome{.request = view_request(state, *request)};
  if (const auto block = work.past_reservation(id); is_shown(block))
    return api::WaitOutcome{.reservation = view_for(exchange, work, *block)};
  return not_found("request", id);
}

ApiResult<api::WaitOutcome> get_wait_outcome(const Exchange& exchange, api::Empty, Work& work) {
  return outcome_of(exchange, work, exchange.in.path("id"));
}

ApiResult<api::WaitQuote> get_wait_quote(const Exchange& exchange, const api::WaitQuery& query, Work& work) {
  const ledger::JoinWaitList question = BERTH_TRY(joining_of(exchange, query));
  const ledger::WaitQuote found = BERTH_TRY(granted(work.preview(question)));
  api::WaitQuote seen{.choices = view_choices(found.request),
                      .gpus = found.request.gpus_wanted,
                      .start = found.request.earliest_start,
                      .start_by = found.request.latest_start,
                      .seconds = found.request.length.count(),
                      .highest_total = found.highest_fee};
  if (const std::optional<ledger::WaitFilling>& it = found.filling) {
    seen.booked = {it->choice.instance_type, it->choice.zone, it->choice.count,
                   it->span.start,           it->span.end,    it->fee};
  } else {
    seen.place = found.place;
  }
  return seen;
}

ApiResult<api::WaitOutcomeOrDryRun> join_wait_list(const Exchange& exchange,
                                                   const api::NewWaitingRequest& request, Work& work) {
  ledger::JoinWaitList command = BERTH_TRY(joining_of(exchange, request));
  command.booking.tags = request.tags;
  const std::string id = BERTH_TRY(carry_out(exchange.in, work, command));
  if (exchange.in.is_dry_run()) return api::WaitOutcomeOrDryRun();
  return api::WaitOutcomeOrDryRun(BERTH_TRY(outcome_of(exchange, work, id)));
}

ApiResult<api::WaitingRequestOrDryRun> leave_wait_list(const Exchange& exchange,
                                                       const api::WaitCancellation& /*request*/, Work& work) {
  const std::string id = exchange.in.path("id");
  BERTH_TRY(carry_out(exchange.in, work, ledger::LeaveWaitList{exchange.caller(), id}));
  if (exchange.in.is_dry_run()) return api::WaitingRequestOrDryRun();
  return api::WaitingRequestOrDryRun(BERTH_TRY(outcome_of(exchange, work, id)).request.value());
}

PageOf<api::WaitingRequest> list_waiting_requests(const Exchange& exchange, const api::WaitListQuery& query,
                                                  Reader& reader) {
  const std::string account =
      BERTH_TRY(chosen_account(exchange, reader, {query.account, query.all_accounts}));
  const store::Page page = BERTH_TRY(chosen_page(query, account));
  RecordWalk<ledger::WaitingRequest> walk(page, &ledger::Holdings::requests,
                                          query.history ? &Work::past_requests : nullptr);
  return read_page<api::WaitingRequest>(reader, page, [&](Work& work, auto& turn) -> ApiResult<> {
    walk.go_on(work, turn, [&](const ledger::WaitingRequest& request) {
      turn.give({view_request(work.state(), request, !query.all_accounts), request.serial});
    });
    return {};
  });
}

ApiResult<api::List<api::Demand>> list_demand(const Exchange& /*exchange*/, api::Empty, Reader& reader) {
  RecordWalk<ledger::WaitingRequest> walk({}, &ledger::Holdings::requests);
  const auto produce = [&](Work& work, Turn<ledger::Want>& turn) -> ApiResult<> {
    walk.go_on(work, turn,
               [&](const ledger::WaitingRequest& request) { turn.give(want_of(work.state(), request)); });
    return {};
  };
  ledger::DemandSurvey survey;
  BERTH_TRY(reader.scan<ledger::Want>(produce, [&](const ledger::Want& want) {
    survey.add(want);
    return true;
  }));
  api::List<api::Demand> seen;
  for (const ledger::Demand& demand : survey.finish()) {
    seen.items.push_back({.instance_type = demand.nodes.instance_type,
                          .zone = demand.nodes.zone,
                          .accelerator = demand.nodes.accelerator,
                          .requests = demand.requests,
                          .gpu_hours = in_hours(demand.gpu_seconds),
                          .flexible_gpu_hours = in_hours(demand.flexible_gpu_seconds),
                          .peak_gpus = demand.peak_gpus,
                          .peak_nodes = demand.peak_nodes,
                          .longest_wait_seconds = demand.longest_wait.count(),
                          .passed_over = demand.passed_over});
  }
  return seen;
}

}  // namespace

Routes wait_list_routes() {
  return {
      route<api::kQuoteWait, get_wait_quote>(Permission::account),
      route<api::kJoinWaitList, join_wait_list>(Permission::member),
      route<api::kListWaitingRequests, list_waiting_requests>(Permission::account),
      route<api::kGetWaitOutcome, get_wait_outcome>(Permission::account),
      route<api::kLeaveWaitList, leave_wait_list>(Permission::member),
      route<api::kListDemand, list_demand>(Permission::auditor),
  };
}

}  // namespace berth::server::rest
