#include <cstdlib>
#include <thread>

#include "base/os/process.h"
#include "buyer/launch/guard.h"
#include "cli/output/terminal.h"
#include "cli/shared/acting.h"
#include "cli/shared/ids.h"

namespace berth::cli {
namespace {

constexpr std::chrono::milliseconds kTick{50};

Result<buyer::TimetableSource> timetable_source(const Arguments& arguments, const providers::Clock& clock,
                                                const std::string& id) {
  const client::Client client = BERTH_TRY(open_client(arguments));
  const auto provider = BERTH_TRY(providers::open(client));
  if (provider->capabilities().has_json_api)
    return [=, &clock] { return buyer::reservation_timetable(client::ApiClient(client), clock, id); };
  const client::Reservation located = BERTH_TRY(locate_reservation(arguments, client, id));
  // EC2 lists no reclaim before it happens.
  if (located.interruptible) {
    warn(id + " is interruptible, and the guard cannot see AWS's two minutes' notice. Checkpoint often.");
  }
  return [=, &clock] { return buyer::derived_timetable(*provider, clock, located.region, id); };
}

Result<Exit> guard(const Arguments& arguments) {
  if (arguments.trailing().empty()) return fail("say what to run, after --");
  const std::string id = arguments.text("--reservation");
  BERTH_TRY(check_reservation_id(id));
  const int signal = BERTH_TRY(os::parse_signal(arguments.text("--signal")));
  const std::chrono::milliseconds poll = BERTH_TRY(read_interval(arguments, "--poll"));
  std::optional<Duration> lead;
  if (arguments.has("--lead")) lead = BERTH_TRY(arguments.duration("--lead"));

  providers::Clock& clock = providers::system_clock();
  const buyer::TimetableSource ask = BERTH_TRY(timetable_source(arguments, clock, id));
  const buyer::Timetable first = BERTH_TRY(ask());
  buyer::Guard checker(lead, clock);
  const buyer::Guard::Verdict at_start = checker.check(first);
  // A job that is signalled as it starts has no handler yet, and dies of it.
  if (at_start.signal)
    return stop(Exit::not_obtained, fmt::format("the job was not started: {} {}", id, at_start.text));
  if (client::phase_of(first.state) != client::Phase::active)
    warn(fmt::format("{} is {}, so the job cannot be running in it. Is it the right id?", id, first.state));
  note(fmt::format("berth guard: {} {}", id, at_start.text));
  const os::Job job = BERTH_TRY(os::Job::start(arguments.trailing(), arguments.flag("--group")));
  const buyer::TimetableFollower follower(first, ask, clock, poll, note_timetable_outage);

  for (;; std::this_thread::sleep_for(kTick)) {
    // Returning would wait for a request in flight.
    if (const std::optional<int> status = job.exit_status()) std::_Exit(*status);
    const buyer::Guard::Verdict verdict = checker.check(follower.latest());
    if (verdict.signal) {
      job.signal(signal);
      note(fmt::format("berth guard: {} {}. The job has been signalled.", id, verdict.text));
    } else if (!verdict.text.empty()) {
      note(fmt::format("berth guard: {} now {}", id, verdict.text));
    }
  }
}

}  // namespace

Commands guard_commands() {
  const Options options{
      {.name = "--reservation",
       .value = "ID",
       .help = "The block, subscription or reservation that it runs in",
       .required = true},
      {.name = "--signal", .value = "NAME", .help = "TERM, INT, HUP, QUIT, USR1 or USR2", .fallback = "TERM"},
      {.name = "--lead",
       .value = "DURATION",
       .help = "How long before termination; by default, at the warning"},
      {.name = "--group", .help = "Signal the job's child processes too"},
      {.name = "--poll", .value = "DURATION", .help = "How often to look for a new end", .fallback = "10s"}};
  return {{
      .name = "guard",
      .summary = "Run a job, and signal it in time to checkpoint before its block ends",
      .description =
          "Follows extensions, passes on the signals that it gets, and exits with the job's status. "
          "Exits with status 4, starting nothing, if the time for the signal has passed.",
      .options = options + without("--output", client_options()),
      .trailing = "COMMAND",
      .examples =
          {{"Twenty minutes to write a checkpoint",
            "berth guard --reservation cr-0123456789abcdef0 --signal USR1 --lead 20m -- python train.py"}},
      .run = guard,
  }};
}

}  // namespace berth::cli
