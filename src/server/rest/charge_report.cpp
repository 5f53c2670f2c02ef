#include "server/rest/charge_report.h"

#include "base/core/text.h"

namespace berth::server::rest {

ApiResult<Time> scan_charges(Reader& reader, const ChargeScope& scope,
                             const std::function<bool(const BilledCharge&)>& consume) {
  service::ChargeWalk walk(scope);
  const auto produce = [&](Work& work, Turn<BilledCharge>& turn) -> ApiResult<> {
    while (!walk.is_done() && turn.has_time()) {
      for (ledger::Charge& charge : walk.next(work)) {
        const std::string& name = work.state().get<ledger::Account>(charge.account).name;
        turn.give({std::move(charge), name});
      }
    }
    return {};
  };
  BERTH_TRY(reader.scan<BilledCharge>(produce, consume));
  return walk.as_of();
}

ApiResult<Span> chosen_month(const std::string& month) {
  const Result<Time> start = parse_time(month + "-01");
  if (month.size() == 7 && start) return ledger::month_of(*start);
  return invalid(fmt::format("month must be like 2027-01, not {}.", quote(month)));
}

ApiResult<ChargeScope> chosen_scope(const Exchange& exchange, Reader& reader, const AccountChoice& whose,
                                    const std::optional<std::string>& month) {
  ChargeScope scope;
  scope.account = BERTH_TRY(chosen_account(exchange, reader, whose));
  if (month) scope.starting_in = BERTH_TRY(chosen_month(*month));
  return scope;
}

}  // namespace berth::server::rest
