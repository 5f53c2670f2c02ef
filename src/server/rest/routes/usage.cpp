// For the operator's charts: how the fleet has been used and what it has earned, day by day.

#include <array>
#include <cmath>

#include "server/rest/charge_report.h"
#include "server/rest/lookup.h"
#include "server/rest/views.h"
#include "service/history/fleet_history.h"

namespace berth::server::rest {
namespace {

using ledger::Charge;
using ledger::ChargeKind;
using ledger::IslandState;

// For each day of a span, the seconds of something times how much of it there was.
class DailySeconds {
 public:
  explicit DailySeconds(Span days) : days_(days), steps_(days.length() / kDay + 1), rest_(steps_.size()) {}

  void add(Span span, double amount) {
    span = span.intersect(days_);
    if (span.empty()) return;
    add_from(span.start, amount);
    add_from(span.end, -amount);
  }

  std::vector<double> by_day() const {
    std::vector<double> seconds;
    double level = 0;
    for (std::size_t day = 0; day + 1 < steps_.size(); level += steps_[day++]) {
      seconds.push_back(level * static_cast<double>(kDay.count()) + rest_[day]);
    }
    return seconds;
  }

 private:
  void add_from(Time time, double amount) {
    const std::int64_t day = (time - days_.start) / kDay;
    steps_.at(day) += amount;
    rest_.at(day) += amount * static_cast<double>((days_.start + (day + 1) * kDay - time).count());
  }

  Span days_;
  std::vector<double> steps_;  // how the amount changed during each day
  std::vector<double> rest_;   // the seconds that those changes gave that same day
};

// In node-seconds, but for `pods`.
enum Measure : std::uint8_t { kCapacity, kAhead, kUsed, kIdle, kUndelivered, kSpot, kPods, kMeasures };

struct Figures {
  std::array<double, kMeasures> seconds{};
  double unsold = 0;
  MoneySum billed;
  MoneySum earned;

  double sold() const { return seconds[kUsed] + seconds[kIdle] + seconds[kUndelivered] + seconds[kAhead]; }

  void add(const Figures& other) {
    for (std::size_t measure = 0; measure < kMeasures; ++measure) seconds[measure] += other.seconds[measure];
    unsold += other.unsold;
    billed += other.billed;
    earned += other.earned;
  }

  Json added_to(Json json) const {
    // To the millionth, and never minus zero.
    const auto hours = [](double count) { return Json(std::round(count / 3600 * 1e6) / 1e6 + 0.0); };
    return json.set("capacity_hours", hours(seconds[kCapacity]))
        .set("sold_hours", hours(sold()))
        .set("used_hours", hours(seconds[kUsed]))
        .set("idle_hours", hours(seconds[kIdle]))
        .set("undelivered_hours", hours(seconds[kUndelivered]))
        .set("unsold_hours", hours(unsold))
        .set("spot_hours", hours(seconds[kSpot]))
        .set("pod_hours", hours(seconds[kPods]))
        .set("billed", billed.text())
        .set("earned", earned.text());
  }
};

Measure measure_of(const Charge& charge) {
  if (charge.kind == ChargeKind::credit) return kUndelivered;
  if (charge.kind == ChargeKind::spot) return kSpot;
  return charge.kind == ChargeKind::reserved_idle || charge.kind == ChargeKind::pod_idle ? kIdle : kUsed;
}

// Format 1 kept no zone, type or size for pods.
bool is_of_unplaced_pod(const Charge& charge) {
  return charge.zone.empty();
}

// Format 1 charged undelivered slots as idle too, and so their credit used up no fee.
bool was_also_idle(const Charge& charge) {
  return charge.kind == ChargeKind::credit && charge.amount != Money{} && charge.prepaid == Money{};
}

double nodes_in_unit(const Charge& charge) {
  if (is_of_unplaced_pod(charge)) return 0;
  return charge.part.node_gpus > 0 ? static_cast<double>(charge.part.gpus) / charge.part.node_gpus : 1;
}

ApiResult<Span> chosen_days(const Input& in, Time now) {
  if (in.has("month")) {
    if (in.has("from") || in.has("days")) return invalid("Give either month, or from and days.");
    return chosen_month(in);
  }
  const Time start =
      std::chrono::floor<std::chrono::days>(in.time("from").value_or(std::max(now - 30 * kDay, Time{})));
  return Span{start, start + in.integer("days", 31) * kDay};
}

class Usage {
 public:
  Usage(const Input& in, const ledger::State& state, Span days)
      : zone_(in.text("zone")),
        instance_type_(in.text("instance_type")),
        span_(days),
        days_(days.length() / kDay),
        seconds_(kMeasures, DailySeconds(days)) {
    for (const auto& [key, pool] : state.pools()) {
      chosen_models_.try_emplace({pool.region, pool.type->accelerator.model},
                                 is_chosen(pool.zone, pool.type->name));
    }
  }

  ApiResult<Json> read(Reader& reader) {
    const ChargeScope scope{.starting_in = {month_of(span_.start).start, span_.end}};
    const Time as_of = BERTH_TRY(scan_charges(reader, scope, [&](const BilledCharge& billed) {
      if (is_chosen(billed.charge)) add(billed.charge);
      return true;
    }));
    BERTH_TRY(read_capacity(reader));
    std::size_t next = 0;
    BERTH_TRY(reader.in_turns([&](Work& work, Turn<>& turn) -> ApiResult<> {
      const ledger::State& state = work.state();
      while (next < state.islands().size() && turn.has_time())
        add_bookings(state, state.islands()[next++], {as_of, kForever});
      return {};
    }));
    return view_days();
  }

 private:
  bool is_chosen(const std::string& zone, const std::string& instance_type) const {
    return (zone_.empty() || zone_ == zone) && (instance_type_.empty() || instance_type_ == instance_type);
  }

  bool is_chosen(const Charge& charge) const {
    if (is_of_unplaced_pod(charge)) {
      const auto model = chosen_models_.find({charge.region, charge.instance_type});
      if (model != chosen_models_.end()) return model->second;
    }
    return is_chosen(charge.zone,
                     charge.part.node_gpus > 0 ? charge.part.instance_type : charge.instance_type);
  }

  void add(const Charge& charge) {
    if (is_fee_or_refund(charge.kind)) {
      if (span_.contains(charge.span.start)) day_at(charge.span.start).billed += charge.amount;
      return;
    }
    const std::int64_t units = charge.unit_seconds / charge.span.length().count();
    const double nodes = static_cast<double>(units) * nodes_in_unit(charge);
    seconds_[measure_of(charge)].add(charge.span, nodes);
    if (was_also_idle(charge)) seconds_[kIdle].add(charge.span, -nodes);
    if (is_of_running_pod(charge)) seconds_[kPods].add(charge.span, static_cast<double>(units));
    spread_money(charge);
  }

  // The fleet as it is, and then its changes a month at a time, from the present back.
  ApiResult<> read_capacity(Reader& reader) {
    Time before = kForever;
    return reader.in_turns([&](Work& work, Turn<>& turn) -> ApiResult<> {
      const Time founded = service::founded_at(work);
      while (before > std::max(span_.start, founded) && turn.has_time()) {
        if (before == kForever) {
          for (const auto& [pool, nodes] : service::pool_sizes(work.state())) {
            if (is_chosen(pool.first, pool.second)) seconds_[kCapacity].add({founded, kForever}, nodes);
          }
        }
        before = month_of(std::min(before - Duration(1), work.state().now())).start;
        for (const service::PoolChange& change : service::pool_changes(work, before)) undo(change, founded);
      }
      return {};
    });
  }

  Figures& day_at(Time time) { return days_.at((time - span_.start) / kDay); }

  // As differences of running totals, so that the days add up to the charge.
  void spread_money(const Charge& charge) {
    const auto until = [&](Money amount, Time time) {
      return amount.scaled((time - charge.span.start).count(), charge.span.length().count());
    };
    const Money value = charge.amount + charge.prepaid;
    for (Span rest = charge.span.intersect(span_); !rest.empty();) {
      const Time end = std::min<Time>(rest.end, std::chrono::floor<std::chrono::days>(rest.start) + kDay);
      day_at(rest.start).billed += until(charge.amount, end) - until(charge.amount, rest.start);
      day_at(rest.start).earned += until(value, end) - until(value, rest.start);
      rest.start = end;
    }
  }

  // Takes the nodes that it added off the time before it.
  void undo(const service::PoolChange& change, Time founded) {
    if (!is_chosen(change.zone, change.instance_type)) return;
    seconds_[kCapacity].add({founded, change.from}, -change.nodes);
    if (span_.contains(change.from)) {
      day_at(change.from).seconds[kCapacity] -= static_cast<double>(change.node_seconds);
    }
  }

  void add_bookings(const ledger::State& state, const IslandState& island, Span future) {
    if (!is_chosen(island.spec->zone, island.spec->instance_type)) return;
    const auto book = [&](Span span, double nodes) { seconds_[kAhead].add(span.intersect(future), nodes); };
    for (const auto& [key, reservation] : island.reservations) {
      for (const ledger::Share& share : reservation->shares) {
        if (share.island == island.name() && !reservation->finished()) book(reservation->span, share.count);
      }
    }
    for (const auto& [serial, instance] : island.instances) {
      if (instance->role != ledger::Role::pod_host) {
        book(instance->hold, 1);
        continue;
      }
      for (const auto& [number, slot] : state.slots_of(instance->id)) {
        if (slot->interruptible) continue;
        const auto* reservation = state.find<ledger::Reservation>(slot->reservation_id);
        book(reservation != nullptr ? reservation->span : future,
             static_cast<double>(slot->shape.gpus) / island.pool->type->accelerator.count);
      }
    }
  }

  Json view_days() {
    for (std::size_t measure = 0; measure < kMeasures; ++measure) {
      const std::vector<double> seconds = seconds_[measure].by_day();
      for (std::size_t day = 0; day < days_.size(); ++day) days_[day].seconds[measure] += seconds[day];
    }
    Json::Array days;
    Figures total;
    for (Figures& day : days_) {
      day.unsold = std::max(0.0, day.seconds[kCapacity] - day.sold());
      days.push_back(day.added_to(Json::object({{"day", view(span_.start + std::ssize(days) * kDay)}})));
      total.add(day);
    }
    return Json::object({{"days", std::move(days)}, {"total", total.added_to(Json::object())}});
  }

  std::string zone_;
  std::string instance_type_;
  // By region and GPU model: whether the first pool that has it is chosen.
  std::map<std::pair<std::string, std::string>, bool> chosen_models_;
  Span span_;
  std::vector<Figures> days_;
  std::vector<DailySeconds> seconds_;  // by Measure
};

Answer get_usage(const Exchange& exchange, Reader& reader) {
  Usage usage = BERTH_TRY(reader.look([&](Work& work) -> ApiResult<Usage> {
    BERTH_TRY(chosen_pools(exchange.in, work.state()));
    const Span days = BERTH_TRY(chosen_days(exchange.in, work.state().now()));
    return Usage(exchange.in, work.state(), days);
  }));
  return usage.read(reader);
}

}  // namespace

Routes usage_routes() {
  using namespace field;
  return {
      {"GET",
       "/v1/admin/usage",
       "getUsage",
       Access::operator_only,
       nullptr,
       {text("month"), instant("from"), integer("days", 1, 366), text("instance_type"), text("zone")},
       in_turns<get_usage>},
  };
}

}  // namespace berth::server::rest
