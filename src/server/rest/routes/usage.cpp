// Feeds the ledger's usage reports in turns: charges for the past, the fleet's history, and bookings ahead.

#include "ledger/reports/usage.h"

#include <cmath>

#include "api/billing.h"
#include "ledger/reports/fleet_hours.h"
#include "server/rest/charge_report.h"
#include "service/history/fleet_history.h"
#include "service/history/use_history.h"

namespace berth::server::rest {
namespace {

using ledger::FleetHours;
using ledger::FleetSeconds;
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

// What get_usage() fills, a turn at a time.
struct UsageReports {
  UsageReport nodes;
  FleetHours gpus;
  Time founded;
  Time down_known_from;

  // A pool is counted as it is now for all time. Then what each change added comes off the time before it.
  void add_present(const std::vector<service::PoolChange>& pools) {
    for (const service::PoolChange& pool : pools) {
      if (!nodes.covers(pool.zone, pool.instance_type)) continue;
      nodes.add_nodes({founded, kForever}, pool.nodes);
      gpus.add_gpus({founded, kForever}, pool.gpus, 1);
    }
  }

  void add_month(Work& work, Time month) {
    for (const service::PoolChange& change : service::pool_changes(work, month)) {
      if (!nodes.covers(change.zone, change.instance_type)) continue;
      nodes.add_nodes({founded, change.from}, -change.nodes);
      nodes.add_node_seconds(change.from, -change.node_seconds);
      gpus.add_gpus({founded, change.from}, change.gpus, -1);
      gpus.add_gpu_seconds(change.from, change.gpu_seconds, -1);
      gpus.add_turned_away(change.from, change.turned_away);
    }
    for (const service::PoolUse& use : service::pool_use(work, month)) {
      if (nodes.covers(use.zone, use.instance_type)) gpus.add_measured(use.day, use.gpu_seconds);
    }
  }
};

// The present and this month's changes must be seen at one instant.
ApiResult<UsageReports> begin_reports(Work& work, const api::UsageQuery& query) {
  const ledger::State& state = work.state();
  for (const ledger::Pool* pool : BERTH_TRY(chosen_pools(state, query.instance_type, "", query.zone))) {
    if (query.instance_type.empty() || pool->whole == nullptr) continue;
    return invalid(
        fmt::format("Usage is counted in nodes, so that of {} is part of that of {}. Ask for that type.",
                    query.instance_type, pool->whole->type->name));
  }
  const Span days = BERTH_TRY(chosen_days(query, state.now()));
  UsageReports reports{UsageReport(state, days, query.zone, query.instance_type),
                       FleetHours(days, state.now()), service::founded_at(work),
                       service::down_known_from(work)};
  reports.add_present(service::present_pools(work));
  reports.add_month(work, state.now());
  return reports;
}

ApiResult<> read_earlier_months(Reader& reader, UsageReports& reports) {
  Time before = ledger::month_of(reports.gpus.until()).start;
  return reader.in_turns([&](Work& work, Turn<>& turn) -> ApiResult<> {
    while (before > std::max(reports.nodes.span().start, reports.founded) && turn.has_time()) {
      before = ledger::month_of(before - kSecond).start;
      reports.add_month(work, before);
    }
    return {};
  });
}

// To the millionth. Each part is a difference of two rounded totals, so they add up to the last digit.
api::FleetHours view_of_hours(const FleetSeconds& seconds) {
  const auto millionths = [](std::int64_t count) { return (count * 2500 + 4) / 9; };
  const auto hours = [](std::int64_t count) { return static_cast<double>(count) / 1e6; };
  std::int64_t sum = 0;
  const auto next_part = [&](std::int64_t part) {
    sum += part;
    return hours(millionths(sum) - millionths(sum - part));
  };
  api::FleetHours seen{.worked = next_part(seconds.worked),
                       .idle = next_part(seconds.idle),
                       .lent = next_part(seconds.lent),
                       .unsold = next_part(seconds.unsold),
                       .down = next_part(seconds.down),
                       .turned_away = hours(millionths(seconds.turned_away)),
                       .measured = hours(millionths(seconds.measured.measured)),
                       .measured_idle = hours(millionths(seconds.measured.idle)),
                       .leased = next_part(seconds.leased)};
  seen.fleet = hours(millionths(sum));
  if (const ledger::MeasuredSeconds& use = seconds.measured; use.measured > 0)
    seen.busy_percent =
        std::round(1000.0 * static_cast<double>(use.busy) / static_cast<double>(use.measured)) / 10;
  return seen;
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

api::Usage view_of_usage(const UsageReports& reports) {
  const Time start = reports.nodes.span().start;
  const std::vector<UsageFigures> nodes = reports.nodes.days();
  const std::vector<FleetSeconds> gpus = reports.gpus.days();
  api::Usage usage{.as_of = reports.gpus.until()};
  UsageFigures all_nodes;
  FleetSeconds all_gpus;
  for (std::size_t day = 0; day < nodes.size(); ++day) {
    usage.days.push_back(with_figures(api::UsageDay{start + std::ssize(usage.days) * kDay}, nodes[day]));
    usage.daily_gpu_hours.push_back(view_of_hours(gpus[day]));
    all_nodes.add(nodes[day]);
    all_gpus.add(gpus[day]);
  }
  usage.total = with_figures(api::UsageTotal(), all_nodes);
  usage.gpu_hours = view_of_hours(all_gpus);
  if (Span{reports.founded, reports.down_known_from}.intersect(reports.nodes.span()).empty()) return usage;
  usage.down_known_from = reports.down_known_from;
  return usage;
}

ApiResult<api::Usage> get_usage(const Exchange& /*exchange*/, const api::UsageQuery& query, Reader& reader) {
  UsageReports reports = BERTH_TRY(reader.look([&](Work& work) { return begin_reports(work, query); }));
  const Span days = reports.nodes.span();
  const ChargeScope scope{.starting_in = {ledger::month_of(days.start).start, days.end}};
  const Time as_of = BERTH_TRY(scan_charges(reader, scope, [&](const BilledCharge& billed) {
    reports.nodes.add_charge(billed.charge);
    if (reports.nodes.covers(billed.charge)) reports.gpus.add_charge(billed.charge);
    return true;
  }));
  BERTH_TRY(read_earlier_months(reader, reports));
  std::size_t next = 0;
  BERTH_TRY(reader.in_turns([&](Work& work, Turn<>& turn) -> ApiResult<> {
    const ledger::State& state = work.state();
    while (next < state.islands().size() && turn.has_time())
      reports.nodes.add_bookings(state, state.islands()[next++], {as_of, kForever});
    return {};
  }));
  return view_of_usage(reports);
}

}  // namespace

Routes usage_routes() {
  return {route<api::kGetUsage, get_usage>(Permission::auditor)};
}

}  // namespace berth::server::rest
