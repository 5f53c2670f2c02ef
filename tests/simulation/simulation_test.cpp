// The real writer, store and ledger, on a fake clock, disk and network. Whatever the disk truly committed is
// repeated on an audited ledger that meets no faults, and after each batch the two must hold the same
// records.

#include <gtest/gtest.h>
#include <set>

#include "base/os/log.h"
#include "model/audited_ledger.h"
#include "model/finding.h"
#include "model/seeds.h"
#include "model/small_fleet.h"
#include "model/workload.h"
#include "service/fakes.h"
#include "service/writer/writer.h"

namespace berth::model {
namespace {

using service::FakeDisk;

constexpr int kOperations = 1000;  // for each seed
constexpr Duration kRetriesEndAfter = 20 * kHour;

struct Totals {
  std::int64_t operations = 0;
  std::int64_t crashes = 0;
  std::int64_t failed_commits = 0;
  std::int64_t ambiguous_commits = 0;
  std::int64_t lost_replies = 0;
  std::int64_t replays = 0;
  std::int64_t clock_jumps = 0;
  std::int64_t held_batches = 0;
};

// One client's wish, sent again and again until a reply gets through.
struct Call {
  std::string token;
  Command command;
  Time first_sent{};
  std::optional<std::string> success;  // as it was committed
};

// One attempt at a call.
struct Attempt {
  std::shared_ptr<Call> call;
  std::optional<Answer> ran;
  Time ran_at{};
  std::string bug;  // that the ledger met, which a client sees only as cause to try again
  std::optional<service::Answer> outcome;
  bool answered_after_commit = false;
};

class Simulation {
 public:
  Simulation(std::uint64_t seed, Totals& totals) : dice_(seed), effects_(seed), totals_(totals) {
    const Fleet fleet = random_fleet(dice_);
    require(service::bootstrap(dependencies_, {fleet}, {}).has_value(), "the ledger could not be founded");
    writer_.emplace(dependencies_);
    require(writer_->load().has_value(), "a new ledger does not load");
    principal_ = writer_->keyring()
                     .find(*writer_->memory()->directory.keys_by_owner().begin()->second.begin())
                     .value()
                     .principal;
    twin_.emplace(fleet, state().counters(), std::vector<Record>{state().get<Account>(principal_.account)});
    disk_.fault = [this](std::string_view statement) { return fault_for(statement); };
  }

  void add_slurm() { workload_.add_slurm(); }

  void run() {
    for (const auto end = totals_.operations + kOperations; totals_.operations < end;) {
      run_batch();
      recover();
      move_clock();
    }
    faults_are_over_ = true;
    while (!unanswered_.empty()) run_batch();
    crash();
    recover();
    require_history();
  }

 private:
  const State& state() const { return writer_->memory()->ledger.state(); }

  FakeDisk::Fault fault_for(std::string_view statement) {
    const bool commit = statement == "COMMIT";
    auto fault = FakeDisk::Fault::none;
    if (!faults_are_over_ && dice_.one_in(commit ? 30 : 1500)) {
      fault = dice_.pick({FakeDisk::Fault::refused, FakeDisk::Fault::ambiguous});
      ++(commit && fault == FakeDisk::Fault::ambiguous ? totals_.ambiguous_commits : totals_.failed_commits);
    }
    if (commit && fault != FakeDisk::Fault::refused) committed_ = true;
    return fault;
  }

  // Retries, some of them twice over, and new calls.
  std::vector<Attempt> gather() {
    std::vector<Attempt> attempts;
    for (auto& call : std::exchange(unanswered_, {})) {
      if (clock_.now() > call->first_sent + kRetriesEndAfter) continue;
      attempts.insert(attempts.end(), dice_.one_in(5) ? 2 : 1, {call});
    }
    for (int count = faults_are_over_ ? 0 : dice_.pick({1, 1, 2, 6}); count > 0; --count) {
      const std::string token = std::to_string(++totals_.operations);
      attempts.push_back({std::make_shared<Call>(Call{token, workload_.next(state()), clock_.now()})});
    }
    return attempts;
  }

  static service::Reply carry_out(Attempt& attempt, service::Work& work) {
    attempt.ran_at = work.state().now();
    try {
      attempt.ran = execute(work, attempt.call->command);
    } catch (const std::exception& bug) {
      attempt.bug = bug.what();
      throw;
    }
    return {.status = attempt.ran->refusal ? 400 : 200, .body = attempt.ran->text()};
  }

  service::Request request_for(Attempt& attempt) const {
    return {.principal = principal_,
            .id = attempt.call->token,
            .action = "Simulate",
            .retry = service::Retry{attempt.call->token},
            .run = [&attempt](service::Work& work) { return carry_out(attempt, work); },
            .done =
                [this, &attempt](service::Answer outcome) {
                  attempt.outcome = std::move(outcome);
                  attempt.answered_after_commit = committed_;
                }};
  }

  // The operator confirms a clock that is held: now and then, and at once if it stops sales.
  service::Request operators_look() {
    const auto look = [this](service::Work& work) {
      const service::ClockReport clock = work.clock();
      if (clock.status != service::ClockReport::Status::held) return service::Reply{};
      ++totals_.held_batches;
      if (!clock.selling || dice_.one_in(20)) {
        require(work.confirm_clock(clock.machine_time).has_value(), "a held clock cannot be confirmed");
      }
      return service::Reply{};
    };
    return {.principal = principal_, .run = look, .done = [](const auto&) {}};
  }

  void run_batch() {
    std::vector<Attempt> attempts = gather();
    std::vector<service::Request> requests;
    requests.push_back(operators_look());
    for (Attempt& attempt : attempts) requests.push_back(request_for(attempt));
    Time reached{};
    const auto read_time = [&](service::Work& work) {
      reached = work.state().now();
      return service::Reply{};
    };
    requests.push_back({.principal = principal_, .run = read_time, .done = [](const auto&) {}});
    committed_ = false;
    static_cast<void>(writer_->run_batch(std::move(requests)));
    std::set<std::string> waiting;
    for (const Attempt& attempt : attempts) {
      require(attempt.bug.empty(), "{} met a bug: {}", describe(attempt.call->command), attempt.bug);
      if (committed_ && attempt.ran) repeat_on_twin(attempt);
      const bool answered = receive(attempt);
      if (!answered && waiting.insert(attempt.call->token).second) unanswered_.push_back(attempt.call);
    }
    if (committed_) twin_->advance_to(reached);
    if (!faults_are_over_ && dice_.one_in(60)) crash();
  }

  void repeat_on_twin(const Attempt& attempt) {
    Call& call = *attempt.call;
    require(!call.success, "{} acted twice", describe(call.command));
    twin_->advance_to(attempt.ran_at);
    const Answer answer = twin_->execute(call.command);
    require(answer.text() == attempt.ran->text(), "{} gave {}, not {}", describe(call.command),
            attempt.ran->text(), answer.text());
    if (!answer.refusal) call.success = answer.text();
  }

  // Whether the client has heard.
  bool receive(const Attempt& attempt) {
    const service::Answer& outcome = attempt.outcome.value();
    if (!outcome) {
      require(!faults_are_over_, "service did not resume");
      return false;
    }
    // A batch of refusals and replays needs no commit.
    require(attempt.answered_after_commit == committed_,
            "an answer was given before what it saw was durable");
    const Call& call = *attempt.call;
    require(outcome->status == 200 ? call.success == outcome->body : !call.success,
            "{} was not answered with what it did", describe(call.command));
    if (!attempt.ran) ++totals_.replays;
    const bool lost = !faults_are_over_ && dice_.one_in(10);
    if (lost) ++totals_.lost_replies;
    return !lost;
  }

  void crash() {
    ++totals_.crashes;
    writer_.emplace(dependencies_);
    effects_.runs.clear();
  }

  void recover() {
    const bool was_down = writer_->memory() == nullptr;
    for (int tries = 0; writer_->memory() == nullptr; ++tries) {
      const Result<> loaded = writer_->load();
      require(loaded || tries < 20, "it does not load: {}", loaded ? "" : loaded.error().message);
    }
    require(state().now() >= twin_->state().now(), "the ledger's time went back");
    const service::Timekeeper& time = writer_->memory()->time;
    if (was_down) twin_->execute(NoteOutage{time.hold().after_gap ? time.wall() : time.now()});
    twin_->advance_to(state().now());
    twin_->stored().require_same(state());
  }

  void move_clock() {
    clock_.pass(workload_.pause(state()));
    if (!dice_.one_in(50)) return;
    ++totals_.clock_jumps;
    clock_.jump(dice_.between(-120, 120) * kMinute);
  }

  // Every event and charge was stored exactly once.
  void require_history() {
    std::vector<Event> events;
    std::map<std::string, Money> charged;
    const auto read = [&](service::Work& work) {
      const store::Page everything{.limit = 1'000'000};
      events = work.events(everything);
      for (const Charge& charge : work.charges(everything)) charged[charge.account] += charge.amount;
      return service::Reply{};
    };
    require(
        writer_->run_batch({{.principal = principal_, .run = read, .done = [](const auto&) {}}}).has_value(),
        "the history could not be read");
    // The twin has no service to say who asked.
    for (Event& event : events) {
      require(event.actor.empty() || event.actor == principal_.user, "an event names a stranger");
      event.actor = event.actor_account = "";
    }
    require(events == twin_->events(), "{} events were stored, of {}", events.size(), twin_->events().size());
    for (const auto& [id, account] : twin_->stored().all<Account>()) {
      require(charged[id] == twin_->accountant().charged(id), "the stored bill of {} is wrong", account.name);
    }
  }

  Dice dice_;
  FakeDisk disk_;
  service::FakeClock clock_{kStart};
  service::FakeEffects effects_;
  service::Vault vault_{std::string(32, 'k')};
  std::unique_ptr<store::Store> store_ = store::make_store(disk_.connector());
  service::Dependencies dependencies_{*store_, vault_, clock_, effects_};
  Totals& totals_;
  bool committed_ = false;
  bool faults_are_over_ = false;
  std::optional<service::Writer> writer_;
  service::Principal principal_;
  std::optional<AuditedLedger> twin_;
  Workload workload_{dice_};
  std::vector<std::shared_ptr<Call>> unanswered_;
};

TEST(Simulation, NoFaultOversellsLosesABookingOrChargesTwice) {
  log::configure({.sink = [](std::string_view) {}});
  Totals totals;
  const std::string failure = first_failure(12, [&](std::uint64_t seed) { Simulation(seed, totals).run(); });
  fmt::print(
      "{} operations, {} crashes, {} failed and {} ambiguous commits, {} lost replies, {} replays, "
      "{} clock jumps\n",
      totals.operations, totals.crashes, totals.failed_commits, totals.ambiguous_commits, totals.lost_replies,
      totals.replays, totals.clock_jumps);
  ASSERT_TRUE(failure.empty()) << failure;
  EXPECT_GT(totals.replays, 0) << "no fault led to a retry";
  EXPECT_GT(totals.held_batches, 0) << "no jump of the clock was held";
}

// Reports come late, twice, and out of order.
TEST(Simulation, NoFaultTakesANodeFromASlurmQueueOrItsBookings) {
  log::configure({.sink = [](std::string_view) {}});
  Totals totals;
  const std::string failure = first_failure(3, [&](std::uint64_t seed) {
    Simulation simulation(seed, totals);
    simulation.add_slurm();
    simulation.run();
  });
  EXPECT_TRUE(failure.empty()) << failure;
}

}  // namespace
}  // namespace berth::model
