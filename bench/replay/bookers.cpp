#include "bookers.h"

#include <algorithm>
#include <map>
#include <memory>
#include <numeric>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>

#include "base/core/invariant.h"
#include "bookings.h"
#include "ledger/idle/measured_use.h"
#include "ledger/products/dates.h"

namespace berth::replay {
namespace {

using ledger::Instance;
using ledger::Reservation;

constexpr Duration kPatience = kDay;       // for a start, from when a job is ready or was interrupted
constexpr Duration kCheckpoint = kHour;    // of unbroken work
constexpr Duration kRound = 10 * kMinute;  // between tries for spot, and between measurements

double gpu_hours(int gpus, Duration time) {
  return static_cast<double>(gpus * time.count()) / 3600;
}

struct Job : Booker {
  std::string booking;  // the id of its request, and then of its block
  std::vector<std::string> machines;
  Duration left = need;
  Time gives_up_at = ready_at + kPatience;
  Time working_since = kForever;
  Time finished_at = kForever;
};

class Play {
 public:
  Play(const Site& site, const std::vector<Booker>& bookers) : site_(site), shop_(site.fleet) {
    for (const Booker& booker : bookers) jobs_.push_back({booker});
    for (Job& job : jobs_) {
      asks_.emplace(job.asks_at, &job);
      if (job.habit != Habit::never_comes) asks_.emplace(job.ready_at, &job);
    }
  }

  Hours run() {
    Time round = ledger::round_up(now() + kSecond, kRound);
    while (next_event() != kForever || !without_block_.empty()) {
      shop_.ledger.advance_to(std::min(next_event(), round));
      follow_changes();
      while (Job* job = take_due(ends_)) attend(*job);
      while (Job* job = take_due(asks_)) ask(*job);
      follow_changes();
      if (now() < round) continue;
      if (state().policy().reclaim_idle_after) report_use();
      follow_changes();
      try_spot();
      follow_changes();
      sample_idle_hours();
      round += kRound;
    }
    invariant(shop_.ledger.take_faults().empty() && ledger::find_violations(state()).empty(),
              "the ledger broke a promise");
    return hours_;
  }

 private:
  using Agenda = std::multimap<Time, Job*>;

  const ledger::State& state() const { return shop_.ledger.state(); }
  Time now() const { return state().now(); }

  Time next_event() const {
    const auto first = [](const Agenda& agenda) { return agenda.empty() ? kForever : agenda.begin()->first; };
    return std::min({first(asks_), first(ends_), state().next_due()});
  }

  Job* take_due(Agenda& agenda) const {
    if (agenda.empty() || agenda.begin()->first > now()) return nullptr;
    return agenda.extract(agenda.begin()).mapped();
  }

  const Reservation* block_of(const Job& job) const {
    const auto* block = state().find<Reservation>(job.booking);
    return block != nullptr && !block->finished() ? block : nullptr;
  }

  bool is_on_list(const Job& job) const {
    return state().find<ledger::WaitingRequest>(job.booking) != nullptr;
  }

  void leave_list(const Job& job) {
    if (!is_on_list(job)) return;
    invariant(shop_.ledger.execute(ledger::LeaveWaitList{shop_.caller, job.booking}).has_value(),
              "a request could not leave the list");
  }

  // With no wait list, a request that does not fit at once is withdrawn. So the search is the same either
  // way.
  void ask(Job& job) {
    if (block_of(job) == nullptr && !is_on_list(job)) {
      const bool pads = job.habit == Habit::overbooks || job.habit == Habit::leaves_it_on;
      // A borrower may have to leave first, and work is ended before the block is.
      const Duration length = (pads ? job.left * 3 / 2 : job.left) + ledger::kInterruptionNotice +
                              state().policy().terminate_before;
      const ledger::BookBlocks booking{
          .caller = shop_.caller,
          .instance_type = type_for(job.gpus),
          .count = count_for(job.gpus),
          .start = job.ready_at > now() ? std::optional(job.ready_at) : std::nullopt,
          .length = std::chrono::ceil<std::chrono::hours>(length)};
      job.booking = shop_.ledger.execute(ledger::JoinWaitList{booking, job.gives_up_at}).value();
      owners_[job.booking] = &job;
      if (!site_.has_wait_list) leave_list(job);
    }
    if (site_.takes_spot && job.ready_at <= now() && block_of(job) == nullptr) without_block_.insert(&job);
  }

  ledger::RunInstances launch_of(const Job& job, const Reservation* block) const {
    return {.caller = shop_.caller,
            .instance_type = type_for(job.gpus),
            .min_count = count_for(job.gpus),
            .max_count = count_for(job.gpus),
            .market = block != nullptr ? ledger::Market::capacity_block : ledger::Market::spot,
            .target = block != nullptr ? block->id : ledger::ReservationId()};
  }

  void launch(Job& job, const Reservation* block) {
    const std::vector<Instance> launched = shop_.ledger.execute(launch_of(job, block)).value();
    for (const Instance& machine : launched) owners_[job.machines.emplace_back(machine.id)] = &job;
  }

  // In the order in which they first became ready. One that gets its machines needs no block.
  void try_spot() {
    std::set<int> refused;
    std::erase_if(without_block_, [&](Job* job) {
      if (now() > job->gives_up_at || block_of(*job) != nullptr) return true;
      if (refused.contains(job->gpus) || !shop_.ledger.rehearse(launch_of(*job, nullptr))) {
        refused.insert(job->gpus);
        return false;
      }
      leave_list(*job);
      launch(*job, nullptr);
      return true;
    });
  }

  // Each booker hears of whatever happens to their own, as the ledger's events would tell them.
  void follow_changes() {
    for (auto changes = shop_.ledger.take_changes(); !changes.empty();
         changes = shop_.ledger.take_changes()) {
      for (const ledger::RecordChange& change : changes.records) {
        auto owner = owners_.end();
        if (const auto* block = std::get_if<Reservation>(&change.record)) owner = owners_.find(block->id);
        if (const auto* machine = std::get_if<Instance>(&change.record)) owner = owners_.find(machine->id);
        if (owner != owners_.end()) attend(*owner->second);
      }
    }
  }

  void attend(Job& job) {
    if (job.habit == Habit::never_comes || job.finished_at != kForever) return;
    if (job.machines.empty()) {
      const Reservation* block = block_of(job);
      if (block == nullptr || block->state != ledger::ReservationState::active) return;
      without_block_.erase(&job);
      return launch(job, block);
    }
    const auto all_machines = [&](auto is) {
      return std::ranges::all_of(job.machines, [&](const auto& id) { return is(state().get<Instance>(id)); });
    };
    if (job.working_since <= now() - job.left) return finish(job);
    if (!all_machines([](const Instance& it) { return it.live(); })) return interrupt(job);
    if (job.working_since == kForever &&
        all_machines([](const Instance& it) { return it.state == ledger::InstanceState::running; })) {
      job.working_since = now();
      ends_.emplace(now() + job.left, &job);
    }
  }

  void terminate(Job& job) {
    shop_.ledger.execute(ledger::TerminateInstances{shop_.caller, std::exchange(job.machines, {})}).value();
  }

  void finish(Job& job) {
    job.finished_at = now();
    hours_.useful += gpu_hours(job.gpus, job.need);
    hours_.lost -= gpu_hours(job.gpus, job.need - job.left);
    if (job.habit != Habit::leaves_it_on || block_of(job) == nullptr) terminate(job);
  }

  // What a checkpoint has saved counts as lost too, until the job finishes.
  void interrupt(Job& job) {
    invariant(!state().find<Reservation>(job.booking), "a job was interrupted in its own block");
    const Duration worked = now() - std::min(now(), std::exchange(job.working_since, kForever));
    hours_.lost += gpu_hours(job.gpus, worked);
    job.left -= worked - worked % kCheckpoint;
    job.gives_up_at = now() + kPatience;
    terminate(job);
    ask(job);
  }

  void report_use() {
    const Span span{now() - kRound, now()};
    auto readings = std::make_shared<ledger::GpuReadings>();
    for (const auto& [id, machine] : state().all<Instance>()) {
      if (machine.role() != ledger::Role::machine || machine.state != ledger::InstanceState::running)
        continue;
      const bool worked = owners_.at(id)->finished_at > span.start;
      std::vector<int> gpus(kNodeGpus);
      std::iota(gpus.begin(), gpus.end(), 0);
      for (const int gpu : machine.is_slice() ? machine.machine().gpus : gpus)
        (*readings)[machine.node][gpu] = {worked ? 100 : 0, worked};
    }
    // An exporter answers for a node on which nothing runs, too.
    readings->try_emplace(state().fleet().islands.front().nodes.front());
    shop_.ledger.execute(ledger::ReportUse{span, readings, ledger::measurable_ids(state())}).value();
  }

  void sample_idle_hours() {
    const ledger::Holdings& holdings = state().holdings(shop_.caller.account);
    std::map<ledger::ReservationId, int> borrowed;
    for (const auto& [serial, borrower] : holdings.paying_instances) {
      for (const ledger::Payee& lender : borrower->lenders) borrowed[lender.reservation_id] += lender.gpus;
    }
    for (const auto& [serial, block] : holdings.reservations) {
      if (block->state != ledger::ReservationState::active) continue;
      const Job& job = *owners_.at(block->id);
      const double idle = gpu_hours(job.gpus - borrowed[block->id], kRound);
      if (job.habit == Habit::never_comes) hours_.never_used += idle;
      if (job.finished_at != kForever) (block->used() > 0 ? hours_.left_on : hours_.left_empty) += idle;
    }
  }

  const Site& site_;
  Shop shop_;
  std::vector<Job> jobs_;
  Agenda asks_;
  Agenda ends_;
  std::set<Job*> without_block_;                  // and ready
  std::unordered_map<std::string, Job*> owners_;  // of blocks and machines
  Hours hours_;
};

}  // namespace

Hours& Hours::operator+=(const Hours& other) {
  useful += other.useful;
  lost += other.lost;
  never_used += other.never_used;
  left_empty += other.left_empty;
  left_on += other.left_on;
  return *this;
}

Hours play(const Site& site, const std::vector<Booker>& bookers) {
  return Play(site, bookers).run();
}

}  // namespace berth::replay
