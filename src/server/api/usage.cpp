// For the operator's charts: how the fleet has been used and what it has earned, day by day.

#include "server/api/charge_report.h"
#include "server/api/holds.h"
#include "server/api/lookup.h"
#include "server/api/views.h"

namespace berth::server::api {
namespace {

using ledger::ChargeKind;
using ledger::IslandState;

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

Routes usage_routes() {
  using namespace field;
  return {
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
