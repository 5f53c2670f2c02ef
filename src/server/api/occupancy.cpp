// For the operator's charts: who holds what on each island, and how the fleet has been used.

#include "server/api/charge_report.h"
#include "server/api/lookup.h"
#include "server/api/views.h"

namespace berth::server::api {
namespace {

using ledger::ChargeKind;
using ledger::IslandState;

struct Hold {
  std::string id;
  std::string_view kind;
  std::string account;
  Span span;
  ledger::Share share;
};

// Instances outside reservations are counted together where only their start differs.
void add_instances(const IslandState& island, Time now, std::vector<Hold>& holds) {
  std::map<std::tuple<std::string_view, std::string, Time, Time>, std::size_t> places;
  for (const auto& [serial, instance] : island.instances) {
    const bool interruptible = instance->tenure == ledger::Tenure::interruptible;
    const Span span = interruptible ? Span{instance->launched_at, instance->terminate_at} : instance->hold;
    if (span.empty() || span.end <= now) continue;
    const std::string_view kind = interruptible                              ? "interruptible"
                                  : instance->role == ledger::Role::pod_host ? "pods"
                                                                             : "on-demand";
    const auto [place, added] =
        places.try_emplace({kind, instance->account, std::max(span.start, now), span.end}, holds.size());
    if (added) holds.push_back({"", kind, instance->account, span});
    Hold& hold = holds[place->second];
    hold.span.start = std::min(hold.span.start, span.start);
    ++hold.share.count;
    if (span.start <= now) ++hold.share.used;
  }
}

std::vector<Hold> holds_on(const IslandState& island, Time now) {
  std::vector<Hold> holds;
  for (const auto& [key, reservation] : island.reservations) {
    if (reservation->finished()) continue;
    for (const ledger::Share& share : reservation->shares) {
      if (share.island != island.name()) continue;
      holds.push_back({reservation->id, ledger::name_of(reservation->form), reservation->account,
                       reservation->span, share});
    }
  }
  add_instances(island, now, holds);
  for (const auto& [serial, window] : island.maintenance) {
    if (window->window.end <= now) continue;
    holds.push_back({window->id,
                     "maintenance",
                     "",
                     window->window,
                     {.count = window->count, .used = static_cast<int>(window->nodes.size())}});
  }
  return holds;
}

Json view_island(const ledger::State& state, const IslandState& island) {
  Json::Array holds;
  for (const Hold& hold : holds_on(island, state.now())) {
    holds.push_back(Json::object({{"id", or_null(hold.id)},
                                  {"kind", hold.kind},
                                  {"account", account_name(state, hold.account)},
                                  {"count", hold.share.count},
                                  {"used", hold.share.used},
                                  {"short_by", hold.share.short_by},
                                  {"at_risk", hold.share.at_risk},
                                  {"start", view(hold.span.start)},
                                  {"end", view(hold.span.end)}}));
  }
  Json json = Json::object({{"name", island.name()},
                            {"instance_type", island.spec->instance_type},
                            {"region", island.spec->region},
                            {"zone", island.spec->zone},
                            {"nodes", island.size()},
                            {"spares", island.spec->spares},
                            {"down", island.down},
                            {"sellable", island.sellable()},
                            {"sold", island.calendar.load_at(state.now())}});
  json.set("holds", std::move(holds));
  return json;
}

Answer list_islands(const Exchange& exchange, Work& work) {
  Json::Array islands;
  for (const IslandState* island : BERTH_TRY(chosen_islands(exchange.in, work.state()))) {
    islands.push_back(view_island(work.state(), *island));
  }
  Json json = Json::object();
  json.set("islands", std::move(islands));
  return json;
}

class Usage final : public ChargeReport {
 public:
  ApiResult<Scope> begin(const Exchange& exchange, const ledger::State& state) override {
    in_ = &exchange.in;
    BERTH_TRY(chosen_pools(*in_, state));
    days_.resize(static_cast<std::size_t>(in_->integer("days", 31)));
    const Time from = in_->time("from").value_or(std::max(state.now() - 30 * kDay, Time{}));
    span_.start = std::chrono::floor<std::chrono::days>(from);
    span_.end = span_.start + std::ssize(days_) * kDay;
    return Scope{.starting_in = {month_of(span_.start).start, span_.end}};
  }

  void add(const ledger::State& /*state*/, const ledger::Charge& charge) override {
    if (!chosen("instance_type", charge.instance_type) || !chosen("zone", charge.zone)) return;
    if (is_fee_or_refund(charge.kind)) {
      return for_each_day({charge.span.start, charge.span.start + Duration(1)},
                          [&](Day& day, Span) { day.billed += charge.amount; });
    }
    const std::int64_t length = charge.span.length().count();
    for_each_day(charge.span, [&](Day& day, Span piece) {
      // As a difference of running totals, so that the days add up to the charge.
      const auto part_of = [&](Money amount) {
        return amount.scaled((piece.end - charge.span.start).count(), length) -
               amount.scaled((piece.start - charge.span.start).count(), length);
      };
      day.billed += part_of(charge.amount);
      day.earned += part_of(charge.amount + charge.prepaid);
      day.seconds[charge.kind] += charge.unit_seconds / length * piece.length().count();
    });
  }

  ApiResult<service::Reply> finish(const ledger::State& state) override {
    std::int64_t nodes = 0;
    for (const ledger::Pool* pool : BERTH_TRY(chosen_pools(*in_, state))) {
      for (const IslandState* island : pool->islands) {
        nodes += island->size();
        add_bookings(*island, state.now());
      }
    }
    Json::Array days;
    for_each_day(span_, [&](Day& day, Span span) { days.push_back(view_day(day, span.start, nodes)); });
    return json_reply(Json::object({{"days", std::move(days)}}));
  }

 private:
  struct Day {
    std::map<ChargeKind, std::int64_t> seconds;
    std::int64_t booked_seconds = 0;
    Money billed;
    Money earned;
  };

  bool chosen(std::string_view field, const std::string& value) const {
    return in_->text(field).empty() || in_->text(field) == value;
  }

  void for_each_day(Span span, const std::function<void(Day&, Span)>& visit) {
    span = span.intersect(span_);
    while (!span.empty()) {
      const std::int64_t index = (span.start - span_.start) / kDay;
      const Time end = std::min(span.end, span_.start + (index + 1) * kDay);
      visit(days_.at(static_cast<std::size_t>(index)), {span.start, end});
      span.start = end;
    }
  }

  void add_bookings(const IslandState& island, Time now) {
    for (const Hold& hold : holds_on(island, now)) {
      if (hold.kind == "maintenance" || hold.kind == "interruptible") continue;
      for_each_day(hold.span.intersect({now, kForever}), [&](Day& day, Span piece) {
        day.booked_seconds += hold.share.count * piece.length().count();
      });
    }
  }

  static Json view_day(Day& day, Time start, std::int64_t nodes) {
    const auto hours = [](std::int64_t seconds) { return Json(static_cast<double>(seconds) / 3600); };
    const std::int64_t used = day.seconds[ChargeKind::reserved_use] + day.seconds[ChargeKind::on_demand];
    const std::int64_t idle = day.seconds[ChargeKind::reserved_idle];
    return Json::object({{"day", view(start)},
                         {"capacity_hours", nodes * 24},
                         {"sold_hours", hours(used + idle + day.booked_seconds)},
                         {"used_hours", hours(used)},
                         {"idle_hours", hours(idle)},
                         {"spot_hours", hours(day.seconds[ChargeKind::spot])},
                         {"pod_hours", hours(day.seconds[ChargeKind::pod_use])},
                         {"billed", view(day.billed)},
                         {"earned", view(day.earned)}});
  }

  const Input* in_ = nullptr;
  Span span_;
  std::vector<Day> days_;
};

}  // namespace

Routes occupancy_routes() {
  using namespace field;
  return {
      {"GET", "/v1/admin/islands", "listIslands", Access::operator_only, list_islands, {text("island")}},
      {"GET",
       "/v1/admin/usage",
       "getUsage",
       Access::operator_only,
       nullptr,
       {instant("from"), integer("days", 1, 366), text("instance_type"), text("zone")},
       [](const ExchangePtr& exchange) { answer_with(exchange, std::make_unique<Usage>()); }},
  };
}

}  // namespace berth::server::api
