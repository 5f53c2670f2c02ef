#include "server/api/charge_report.h"

#include "core/text.h"
#include "ledger/queries.h"
#include "server/api/lookup.h"

namespace berth::server::api {
namespace {

constexpr std::size_t kChargesPerTurn = 2000;

struct Scan {
  ExchangePtr exchange;
  std::unique_ptr<ChargeReport> report;
  std::optional<ChargeReport::Scope> scope;
  ledger::Serial after = 0;
  bool finished = false;
};

ApiResult<service::Reply> take_turn(Scan& scan, Work& work) {
  const ledger::State& state = work.state();
  if (!scan.scope) scan.scope = BERTH_TRY(scan.report->begin(*scan.exchange, state));
  const ChargeReport::Scope& scope = *scan.scope;
  const std::vector<ledger::Charge> stored =
      work.charges({scope.account, scan.after, kChargesPerTurn}, scope.starting_in);
  for (const ledger::Charge& charge : stored) scan.report->add(state, charge);
  if (stored.size() == kChargesPerTurn) {
    scan.after = stored.back().serial;
    return service::Reply{};
  }
  for (const auto& [serial, account] : oldest_first<ledger::Account>(state)) {
    if (!scope.account.empty() && account->id != scope.account) continue;
    for (const ledger::Charge& charge : accruing_charges(state, account->id)) {
      if (scope.starting_in.contains(charge.span.start)) scan.report->add(state, charge);
    }
  }
  scan.finished = true;
  return scan.report->finish(state);
}

void queue_turn(const std::shared_ptr<Scan>& scan) {
  scan->exchange->submit([scan](Work& work) { return take_turn(*scan, work); },
                         [scan](service::Reply reply) {
                           if (!scan->finished) return queue_turn(scan);
                           scan->exchange->reply(std::move(reply));
                         });
}

}  // namespace

void answer_with(const ExchangePtr& exchange, std::unique_ptr<ChargeReport> report) {
  queue_turn(std::make_shared<Scan>(Scan{exchange, std::move(report)}));
}

Span month_of(Time time) {
  using namespace std::chrono;
  const year_month_day date(floor<days>(time));
  const year_month month = date.year() / date.month();
  return {sys_days(month / 1), sys_days((month + months(1)) / 1)};
}

ApiResult<ChargeReport::Scope> chosen_scope(const Exchange& exchange, const ledger::State& state) {
  ChargeReport::Scope scope;
  scope.account = BERTH_TRY(chosen_account(exchange, state));
  if (exchange.in.has("month")) {
    const std::string& month = exchange.in.text("month");
    const Result<Time> start = parse_time(month + "-01");
    if (month.size() != 7 || !start)
      return invalid(fmt::format("month must be like 2027-01, not {}.", quote(month)));
    scope.starting_in = month_of(*start);
  }
  return scope;
}

bool is_fee_or_refund(ledger::ChargeKind kind) {
  using enum ledger::ChargeKind;
  return kind == block_fee || kind == extension_fee || kind == instalment || kind == refund;
}

}  // namespace berth::server::api
