#include "ledger/idle/measured_use.h"

#include <algorithm>
#include <numeric>

#include "ledger/compute/tenure.h"
#include "ledger/engine/checks.h"
#include "ledger/nodes/handover.h"
#include "ledger/products/cancellation.h"

namespace berth::ledger {
namespace {

constexpr int kPercent = 100;

const Cause kFoundIdle{"Server.IdleReclaimed", "Its GPUs stayed idle"};

// What a report says of one reservation or machine.
class Survey {
 public:
  Survey(const State& state, const ReportUse& report) : state_(state), report_(report) {}

  void add(const Instance& instance) {
    // A machine that is being prepared or cleaned does not show whether its owner is at work.
    if (instance.state != InstanceState::running || instance.changed_at > report_.span.start) {
      complete_ = false;
      return;
    }
    std::vector<int> gpus = instance.is_slice() ? instance.machine().gpus : std::vector<int>();
    if (!instance.is_slice()) {
      gpus.resize(state_.gpus_of(instance.instance_type));
      std::iota(gpus.begin(), gpus.end(), 0);
    }
    const std::map<int, GpuReading>& readings = readings_of(instance.node);
    for (const int gpu : gpus) {
      const auto found = readings.find(gpu);
      if (found == readings.end()) complete_ = false;
      if (found != readings.end()) add(instance, found->second);
    }
  }

  void add(const PodSlot& slot) {
    if (!slot.claimed()) return;
    const auto& host = state_.get<Instance>(slot.host);
    const std::string pod = slot.pod.name_space + "/" + slot.pod.name;
    int found = 0;
    for (const auto& [gpu, reading] : readings_of(host.node)) {
      if (reading.pod == pod && ++found <= slot.shape.gpus) add(host, reading);
    }
    complete_ = complete_ && found == slot.shape.gpus;
  }

  // Whether the whole, of that many GPUs, is known to have done nothing. Without GPUs there is no knowing.
  bool shows_idle(int gpus) const { return complete_ && !worked_ && gpus > 0; }

  // What it adds to the busy total is in hundredths of a second.
  void record(Activity& activity, int gpus, MeasuredUse& total) const {
    const std::int64_t seconds = report_.span.length().count();
    for (const auto& [pool, sums] : by_pool_) {
      total[pool].measured += sums.gpus * seconds;
      total[pool].busy += sums.percent * seconds;
      total[pool].idle += sums.idle_gpus * seconds;
    }
    if (!complete_ || gpus == 0) return;
    activity.measured_at = report_.span.end;
    activity.busy_percent = static_cast<int>((percent_ + gpus / 2) / gpus);
    activity.gpu_seconds += gpus * seconds;
    activity.percent_seconds += percent_ * seconds;
  }

 private:
  struct Sums {
    std::int64_t gpus = 0;
    std::int64_t percent = 0;
    std::int64_t idle_gpus = 0;
  };

  const std::map<int, GpuReading>& readings_of(const NodeName& node) const {
    static const std::map<int, GpuReading> kUnmeasured;
    const auto found = report_.readings->find(node);
    return found != report_.readings->end() ? found->second : kUnmeasured;
  }

  void add(const Instance& place, const GpuReading& reading) {
    const int percent = std::clamp(reading.busy_percent, 0, kPercent);
    const bool worked = reading.worked || percent > 0;
    Sums& sums = by_pool_[{place.zone, state_.island(place.island).spec->instance_type}];
    ++sums.gpus;
    sums.percent += percent;
    sums.idle_gpus += worked || !place.lenders.empty() ? 0 : 1;
    percent_ += percent;
    worked_ = worked_ || worked;
  }

  const State& state_;
  const ReportUse& report_;
  std::map<MeasuredUse::key_type, Sums> by_pool_;
  std::int64_t percent_ = 0;  // summed over the GPUs
  bool complete_ = true;
  bool worked_ = false;
};

bool is_judged(const Activity& activity, Span span) {
  return activity.measured_at != kForever && activity.measured_at > span.start;
}

// The warning comes halfway, and the whole second half must follow it.
void count_idleness(Activity& activity, Span span, Time now, bool idle, bool at_stake) {
  const bool unbroken = activity.measured_at == span.start && activity.idle_since != kForever;
  if (!idle || !unbroken || !at_stake) activity.warned_at = kForever;
  if (!unbroken) activity.idle_since = std::max(span.start, activity.stirred_at);
  if (!idle || activity.idle_since >= span.end) activity.idle_since = kForever;
  if (!at_stake || !activity.reclaim_after || activity.idle_since == kForever) return;
  if (activity.warned_at == kForever && span.end >= activity.idle_since + *activity.reclaim_after / 2)
    activity.warned_at = now;
  activity.reclaimed = span.end >= activity.reclaim_at();
}

// An account that is suspended cannot put what it has to work.
bool may_lose_idle(const State& state, const AccountId& account) {
  return !state.get<Account>(account).idle_exempt && check_not_suspended(state, account);
}

// Machines that would outlive the reservation are stopped, which keeps their disks, and may start elsewhere.
void take_back(Transaction& tx, const Reservation& reservation) {
  for (const Instance* instance : snapshot(tx.state().instances_in(reservation.id))) {
    if (instance->ends_with_slot) continue;
    tx.edit(*instance, [](Instance& draft) { draft.machine().target.clear(); });
    stop(tx, *instance, kFoundIdle);
  }
  for (const PodSlot* slot : snapshot(tx.state().slots_of(reservation.id))) {
    if (slot->claimed())
      tx.edit(*slot, [&](PodSlot& edited) { edited.evict_at = tx.now() + kInterruptionNotice; });
  }
  end_early(tx, reservation);
}

void judge(Transaction& tx, const Reservation& reservation, const ReportUse& report, MeasuredUse& total) {
  const State& state = tx.state();
  if (reservation.state != ReservationState::active || reservation.span.start > report.span.start ||
      reservation.set_aside.marked() || is_judged(reservation.activity, report.span))
    return;
  Survey survey(state, report);
  bool at_stake = may_lose_idle(state, reservation.account) && tx.now() < reservation.timetable.warn_at;
  for (const auto& [serial, instance] : state.instances_in(reservation.id)) {
    survey.add(*instance);
    at_stake = at_stake && !state.get(instance->account).idle_exempt;
  }
  for (const auto& [serial, slot] : state.slots_of(reservation.id)) survey.add(*slot);
  const int each = reservation.form() == Form::pods ? reservation.pods().shape.gpus
                                                    : state.gpus_of(reservation.instance_type);
  const int gpus = each * reservation.count;
  const bool delivered = reservation.short_by() == 0 && reservation.owed_to_clusters() == 0;
  tx.edit(reservation, [&](Reservation& edited) {
    count_idleness(edited.activity, report.span, tx.now(), delivered && survey.shows_idle(gpus), at_stake);
    survey.record(edited.activity, gpus, total);
  });
  if (reservation.activity.reclaimed) take_back(tx, reservation);
}

bool is_measured_alone(const Instance& instance) {
  return instance.role() == Role::machine && instance.state == InstanceState::running &&
         instance.tenure != Tenure::slot;
}

void judge(Transaction& tx, const Instance& machine, const ReportUse& report, MeasuredUse& total) {
  if (!is_measured_alone(machine) || machine.set_aside.marked() || is_judged(machine.activity, report.span))
    return;
  Survey survey(tx.state(), report);
  survey.add(machine);
  const int gpus = tx.state().gpus_of(machine.instance_type);
  // Interruptible work keeps nobody waiting.
  const bool at_stake =
      machine.tenure == Tenure::hold && !machine.noticed() && may_lose_idle(tx.state(), machine.account);
  tx.edit(machine, [&](Instance& draft) {
    count_idleness(draft.activity, report.span, tx.now(), survey.shows_idle(gpus), at_stake);
    survey.record(draft.activity, gpus, total);
  });
  if (machine.activity.reclaimed) stop(tx, machine, kFoundIdle);
}

}  // namespace

std::vector<std::string> measurable_ids(const State& state) {
  std::map<Serial, const std::string*> found;
  for (const auto& [id, it] : state.all<Reservation>()) {
    if (it.state == ReservationState::active) found.emplace(it.serial, &id);
  }
  for (const auto& [id, it] : state.all<Instance>()) {
    if (is_measured_alone(it)) found.emplace(it.serial, &id);
  }
  std::vector<std::string> ids;
  ids.reserve(found.size());
  for (const auto& [serial, id] : found) ids.push_back(*id);
  return ids;
}

Decision<MeasuredUse> decide(Transaction& tx, const ReportUse& command) {
  if (command.span.empty() || command.span.end > tx.now())
    return refuse(Code::invalid_value, "A report must cover some time, all of which has passed.");
  if (command.span.end + kFreshestReport < tx.now())
    return refuse(Code::invalid_value, "The report is stale: it ends at {}.", format_time(command.span.end));
  if (command.readings == nullptr || command.readings->empty())
    return refuse(Code::invalid_value, "The report measures no GPU.");
  MeasuredUse total;
  for (const std::string& id : command.ids) {
    if (const auto* reservation = tx.state().find<Reservation>(id)) judge(tx, *reservation, command, total);
    if (const auto* machine = tx.state().find<Instance>(id)) judge(tx, *machine, command, total);
  }
  for (auto& [pool, seconds] : total) seconds.busy = (seconds.busy + kPercent / 2) / kPercent;
  return total;
}

Decision<> decide(Transaction& tx, const SetIdleExempt& command) {
  const Account& account = *BERTH_TRY(known_account(tx.state(), command.id));
  tx.edit(account, [&](Account& edited) { edited.idle_exempt = command.exempt; });
  return {};
}

void stir(Activity& activity, Time now) {
  // Most are never measured, and their records need not change for this.
  if (activity.reclaimed || (!activity.reclaim_after && activity.measured_at == kForever)) return;
  activity.stirred_at = now;
  activity.idle_since = activity.warned_at = kForever;
}

}  // namespace berth::ledger
