// Feeds the ledger's usage report in turns: charges for the past, the fleet's history, and bookings ahead.

#include "ledger/reports/usage.h"

#include <cmath>

#include "api/billing.h"
#include "server/rest/charge_report.h"
#include "service/history/fleet_history.h"

namespace berth::server::rest {
namespace {

using ledger::UsageFigures;
using ledger::UsageReport;

ApiResult<Span> chosen_days(const api::UsageQuery& query, Time now) {
  if (query.month) {
    if (query.from || query.days) return invalid("Give either month, or from and days.");
    return chosen_month(*query.month);
  }
  const Time start =
      std::chrono::floor<std::chrono::days>(query.from.value_or(std::max(now - 30 * kDay, Time{})));
  return Span{start, start + query.days.value_or(31) * kDay};
}

// Counts today's nodes for all time. Then it goes back a month at a time, and takes the nodes that each
// change added off the time before that change.
ApiResult<> read_capacity(Reader& reader, UsageReport& report) {
  Time before = kForever;
  return reader.in_turns([&](Work& work, Turn<>& turn) -> ApiResult<> {
    const Time founded = service::founded_at(work);
    while (before > std::max(report.span().start, founded) && turn.has_time()) {
      if (before == kForever) {
        for (const auto& [pool, nodes] : service::pool_sizes(work.state())) {
          if (report.covers(pool.first, pool.second)) report.add_nodes({founded, kForever}, nodes);
        }
      }
      before = ledger::month_of(std::min(before - Duration(1), work.state().now())).start;
      for (const service::PoolChange& change : service::pool_changes(work, before)) {
        if (!report.covers(change.zone, change.instance_type)) continue;
        report.add_nodes({founded, change.from}, -change.nodes);
        report.add_node_seconds(change.from, -change.node_seconds);
      }
    }
    return {};
  });
}

// For a day and for the total alike.
template <typename View>
View with_figures(View seen, const UsageFigures& figures) {
  // To the millionth, and never minus zero.
  const auto hours = [](double seconds) { return std::round(seconds / 3600 * 1e6) / 1e6 + 0.0; };
  seen.capacity_hours = hours(figures.seconds[UsageFigures::kCapacity]);
  seen.sold_hours = hours(figures.sold());
  seen.used_hours = hours(figures.seconds[UsageFigures::kUsed]);
  seen.idle_hours = hours(figures.seconds[UsageFigures::kIdle]);
  seen.undelivered_hours = hours(figures.seconds[UsageFigures::kUndelivered]);
  seen.unsold_hours = hours(figures.unsold);
  seen.spot_hours = hours(figures.seconds[UsageFigures::kSpot]);
  seen.pod_hours = hours(figures.seconds[UsageFigures::kPods]);
  seen.billed = figures.billed;
  seen.earned = figures.earned;
  return seen;
}

ApiResult<api::Usage> get_usage(const Exchange& /*exchange*/, const api::UsageQuery& query, Reader& reader) {
  UsageReport report = BERTH_TRY(reader.look([&](Work& work) -> ApiResult<UsageReport> {
    for (const ledger::Pool* pool :
         BERTH_TRY(chosen_pools(work.state(), query.instance_type, "", query.zone))) {
      if (query.instance_type.empty() || pool->whole == nullptr) continue;
      return invalid(
          fmt::format("Usage is counted in nodes, so that of {} is part of that of {}. Ask for that type.",
                      query.instance_type, pool->whole->type->name));
    }
    const Span days = BERTH_TRY(chosen_days(query, work.state().now()));
    return UsageReport(work.state(), days, query.zone, query.instance_type);
  }));
  const ChargeScope scope{.starting_in = {ledger::month_of(report.span().start).start, report.span().end}};
  const Time as_of = BERTH_TRY(scan_charges(reader, scope, [&](const BilledCharge& billed) {
    report.add_charge(billed.charge);
    return true;
  }));
  BERTH_TRY(read_capacity(reader, report));
  std::size_t next = 0;
  BERTH_TRY(reader.in_turns([&](Work& work, Turn<>& turn) -> ApiResult<> {
    const ledger::State& state = work.state();
    while (next < state.islands().size() && turn.has_time())
      report.add_bookings(state, state.islands()[next++], {as_of, kForever});
    return {};
  }));
  api::Usage usage;
  UsageFigures total;
  for (const UsageFigures& day : report.days()) {
    usage.days.push_back(
        with_figures(api::UsageDay{report.span().start + std::ssize(usage.days) * kDay}, day));
    total.add(day);
  }
  usage.total = with_figures(api::UsageTotal(), total);
  return usage;
}

}  // namespace

Routes usage_routes() {
  return {route<api::kGetUsage, get_usage>(Permission::auditor)};
}

}  // namespace berth::server::rest
