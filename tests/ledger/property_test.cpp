#include <gmock/gmock.h>
#include <filesystem>
#include <fstream>
#include <set>

#include "ledger/model/names.h"
#include "ledger/placement/calendar.h"
#include "ledger/rig.h"
#include "model/finding.h"
#include "model/seeds.h"
#include "model/small_fleet.h"
#include "model/workload.h"

namespace berth::model {
namespace {

constexpr int kRuns = 80;
constexpr int kRunsWithSlurm = 25;
constexpr int kSteps = 500;

// C++ cannot list the overloads of decide(), so they are read from the headers.
std::set<std::string> declared_commands() {
  std::set<std::string> kinds;
  for (const auto& file : std::filesystem::recursive_directory_iterator("src/ledger")) {
    if (file.path().extension() != ".h") continue;
    std::ifstream header(file.path());
    for (std::string statement; std::getline(header, statement, ';');) {
      const std::size_t call = statement.find("decide(Transaction&");
      if (call == std::string::npos) continue;
      const std::size_t end = statement.rfind('&');
      const std::size_t start = statement.rfind(' ', end) + 1;
      kinds.insert(statement.substr(start, end - start));
    }
  }
  return kinds;
}

// What the seeds have reached.
struct Reached {
  int runs = 0;
  std::set<std::string> granted;
  std::set<std::string> refused{"ReportOrder", "RenewMeters", "NoteOutage"};  // these never are
  std::set<Code> causes;
  std::set<std::string> news;
};

void run_seed(std::uint64_t seed, bool with_slurm, Reached& reached) {
  ++reached.runs;
  Dice dice(seed);
  AuditedLedger ledger(random_fleet(dice), {.now = kStart, .id_seed = seed});
  Workload workload(dice);
  if (with_slurm) {
    workload.add_slurm();
    ledger.also_require([&] { workload.slurm().require_undisturbed(ledger.state()); });
  }
  for (int step = 0; step < kSteps; ++step) {
    const Command command = workload.next(ledger.state());
    const Answer answer = ledger.execute(command);
    // A search does not look at quotas or budgets.
    const bool honoured = !answer.refusal || answer.refusal->code == Code::quota_exceeded ||
                          answer.refusal->code == Code::over_budget;
    require(honoured || !workload.buys_fresh_offering(), "an offering was {}", answer.text());
    (answer.refusal ? reached.refused : reached.granted).insert(kind_of(command));
    if (answer.refusal) reached.causes.insert(answer.refusal->code);
    ledger.advance_to(ledger.state().now() + workload.pause(ledger.state()));
    if (step % 10 == 0) ledger.require_settled();
    if (dice.one_in(100)) ledger.reload();
    if (dice.one_in(40)) ledger.change_fleet(altered(ledger.state().fleet(), dice));
  }
  for (const Event& event : ledger.events()) reached.news.insert(event.type);
}

TEST(Properties, RandomCommandsNeverBreakTheGuarantee) {
  Reached reached;
  const std::string failure =
      first_failure(kRuns, [&](std::uint64_t seed) { run_seed(seed, false, reached); });
  ASSERT_TRUE(failure.empty()) << failure;
  // A seed or two need not reach every command.
  if (reached.runs < kRuns) return;
  std::set<std::string> commands = declared_commands();
  commands.erase("ReportQueue");  // the next test has it
  const auto all_commands = testing::ContainerEq(commands);
  EXPECT_THAT(reached.granted, all_commands) << "each needs a place in Command, grounds.h and the workload";
  EXPECT_THAT(reached.refused, all_commands) << "the workload never gives cause to refuse it";
  EXPECT_EQ(reached.causes.size(), names_of<Code>().size()) << "some cause was never named";
  EXPECT_THAT(reached.news, testing::IsSupersetOf({"Berth Idle Reclaimed", "Berth Reservation No Show",
                                                   "Berth Wait List Passed Over"}));
}

TEST(Properties, RandomCommandsNeverBreakItBesideASlurmQueue) {
  Reached reached;
  const std::string failure =
      first_failure(kRunsWithSlurm, [&](std::uint64_t seed) { run_seed(seed, true, reached); });
  ASSERT_TRUE(failure.empty()) << failure;
  if (reached.runs < kRunsWithSlurm) return;
  EXPECT_THAT(reached.granted, testing::Contains("ReportQueue"));
  EXPECT_THAT(reached.refused, testing::Contains("ReportQueue"));
}

TEST(TheModel, FailsWhenATimerMeetsABugThoughTheLedgerGoesOn) {
  const Time end = kStart + 3 * kHour;
  Rig rig(1);
  const std::string id = rig.must(rig.reserve(1, end));
  const std::string work = rig.must(rig.launch());
  rig.advance_to(end - Duration(1));
  Reservation miscounted = rig.reservation(id);
  miscounted.placements.at(0).used = 0;
  const State& state = rig.state();
  AuditedLedger damaged(
      state.fleet(), state.counters(),
      {state.get<Account>(rig.ada.account), miscounted, rig.instance(work), state.node("a-1")});
  EXPECT_THAT([&] { damaged.advance_to(end); },
              testing::ThrowsMessage<std::runtime_error>(testing::StartsWith("the ledger met a bug")));
}

void compare(const Calendar& calendar, const std::vector<int>& loads, Span span, int limit) {
  const auto at = [&](Time time) { return loads[time.time_since_epoch().count()]; };
  int peak = 0;
  std::int64_t area = 0;
  std::optional<Time> first;
  std::optional<Time> clear;
  for (Time time = span.start; time < span.end; time += Duration(1)) {
    peak = std::max(peak, at(time));
    area += at(time);
    if (at(time) > limit && !first) first = time;
    if (at(time) > limit) clear = time;
  }
  require(calendar.load_at(span.start) == at(span.start), "load_at");
  require(calendar.peak(span) == peak, "peak");
  require(calendar.area(span) == area, "area");
  require(calendar.first_above(limit, span) == first, "first_above");
  const std::optional<Time> found = calendar.clear_after(limit, span);
  require(found.has_value() == clear.has_value(), "clear_after");
  // It may stop short of the stretch's end, but must never skip a second that is free.
  for (Time time = clear.value_or(span.end); found && time < *found; time += Duration(1)) {
    require(at(time) > limit, "clear_after skips room");
  }
  require(!found || *found > *clear, "clear_after makes no progress");
}

TEST(Properties, ACalendarAgreesWithAnArrayOfSeconds) {
  constexpr int kSeconds = 120;
  const std::string failure = first_failure(50, [](std::uint64_t seed) {
    Dice dice(seed);
    const auto any_span = [&] {
      const int start = dice.between(0, kSeconds - 1);
      return Span{Time(Duration(start)), Time(Duration(dice.between(start + 1, kSeconds)))};
    };
    Calendar calendar;
    std::vector<int> loads(kSeconds + 1);
    std::vector<std::pair<Span, int>> holds;
    for (int step = 0; step < 200; ++step) {
      std::pair change{any_span(), dice.between(1, 4)};
      if (holds.empty() || dice.one_in(2)) {
        holds.push_back(change);
      } else {
        const auto gone = holds.begin() + dice.between(0, static_cast<int>(holds.size()) - 1);
        change = {gone->first, -gone->second};
        holds.erase(gone);
      }
      calendar.add(change.first, change.second);
      for (Time time = change.first.start; time < change.first.end; time += Duration(1)) {
        loads[time.time_since_epoch().count()] += change.second;
      }
      const int limit = dice.between(0, 8);
      compare(calendar, loads, any_span(), limit);
    }
  });
  EXPECT_TRUE(failure.empty()) << failure;
}

}  // namespace
}  // namespace berth::model
