// Charges up to one instant, and reservations from that instant on, so that no second counts twice.

#include "ledger/reports/gpu_hours.h"

#include <map>

#include "api/billing.h"
#include "base/core/gpu_hours.h"
#include "base/core/text.h"
#include "base/core/time_zone.h"
#include "ledger/queries.h"
#include "server/rest/charge_report.h"
#include "server/rest/views.h"

namespace berth::server::rest {
namespace {

using ledger::GpuSeconds;

api::GpuHoursRow gpu_hours_row(const ledger::ReportRow& row, const GpuSeconds& time) {
  return {unless_empty(row.name), unless_empty(row.account), in_hours(time.booked()),    in_hours(time.used),
          in_hours(time.idle),    in_hours(time.upcoming),   in_hours(time.undelivered), in_hours(time.lent)};
}

ApiResult<> scan_upcoming(Reader& reader, const std::string& account, Span within,
                          const std::function<bool(const BilledCharge&)>& consume) {
  if (within.empty()) return {};
  ledger::Serial after = 0;
  const auto produce = [&](Work& work, Turn<BilledCharge>& turn) -> ApiResult<> {
    const ledger::State& state = work.state();
    OldestFirst<ledger::Reservation> held(state, &ledger::Holdings::reservations, account, after);
    for (; held.front() != nullptr && turn.has_time(); held.pop()) {
      const ledger::Reservation& reservation = *held.front();
      after = reservation.serial;
      if (!account.empty() && reservation.account != account) continue;  // it is only shared with it
      turn.give(
          {upcoming_time(state, reservation, within), state.get<ledger::Account>(reservation.account).name});
    }
    return {};
  };
  return reader.scan<BilledCharge>(produce, consume);
}

ApiResult<api::GpuHours> get_gpu_hours(const Exchange& exchange, const api::GpuHoursQuery& query,
                                       Reader& reader) {
  const std::string& by = query.by;
  if (by != "account" && by != "user" && by != "type" && !ledger::is_by_tag(by))
    return invalid(fmt::format("by must be account, user, type or tag:KEY, not {}.", quote(by)));
  const AccountChoice whose{query.account, !query.account && exchange.principal.sees_all()};
  const std::string account = BERTH_TRY(chosen_account(exchange, reader, whose));
  const auto [zone, now] = BERTH_TRY(reader.look([](Work& work) -> ApiResult<std::pair<TimeZone, Time>> {
    return std::pair(ledger::zone_of(work.state().policy()), work.state().now());
  }));
  api::GpuHours report{query.month.value_or(ledger::name_of_month(now + zone.offset_at(now))), by,
                       zone.name(), now};
  const Span month = zone.month_of(BERTH_TRY(chosen_month(report.month)).start + kDay);

  std::map<ledger::ReportRow, GpuSeconds> rows;
  GpuSeconds total;
  std::int64_t uncounted = 0;
  const Span past = month.intersect({Time{}, report.as_of});
  const ChargeScope scope{account, {ledger::month_of(month.start).start, month.end}};
  BERTH_TRY(scan_charges(reader, scope, [&](const BilledCharge& billed) {
    const std::int64_t seconds = metered_seconds(billed.charge, past);
    if (seconds == 0) return true;
    const ledger::ChargeKind kind = billed.charge.kind;
    if (billed.charge.gpus == 0 && kind != ledger::ChargeKind::credit &&
        kind != ledger::ChargeKind::lending_credit)
      uncounted += seconds;
    rows[row_of(billed.charge, billed.account_name, by)].add(billed.charge, past);
    total.add(billed.charge, past);
    return true;
  }));
  const Span rest = month.intersect({report.as_of, kForever});
  BERTH_TRY(scan_upcoming(reader, account, rest, [&](const BilledCharge& billed) {
    const std::int64_t seconds = billed.charge.unit_seconds * billed.charge.gpus;
    if (seconds > 0) rows[row_of(billed.charge, billed.account_name, by)].upcoming += seconds;
    total.upcoming += seconds;
    return true;
  }));
  for (const auto& [row, time] : rows) report.rows.push_back(gpu_hours_row(row, time));
  report.total = gpu_hours_row({}, total);
  report.uncounted_hours = in_hours(uncounted);
  return report;
}

}  // namespace

Routes gpu_hour_routes() {
  return {route<api::kGetGpuHours, get_gpu_hours>(Permission::account)};
}

}  // namespace berth::server::rest
