#include <cstdlib>

#include "base/core/text.h"
#include "cli/output/terminal.h"
#include "cli/shared/acting.h"
#include "cli/shared/ids.h"
#include "cli/shared/job.h"
#include "cli/shared/timetable.h"

namespace berth::cli {
namespace {

using Ask = std::function<client::Outcome<Timetable>()>;

constexpr std::chrono::milliseconds kTick{50};

std::optional<Time> signal_time(const Timetable& timetable, std::optional<Duration> lead) {
  if (!timetable.terminate_at) return std::nullopt;
  return lead ? *timetable.terminate_at - *lead : timetable.warn_at.value_or(*timetable.terminate_at);
}

// Empty if the job may go on.
std::string reason_to_stop(const Timetable& timetable, std::optional<Duration> lead) {
  if (client::is_over(client::phase_of(timetable.state))) return "is " + timetable.state;
  const std::optional<Time> due = signal_time(timetable, lead);
  if (!due || timetable.now() < *due) return "";
  return "must be left by " + format_time(*timetable.terminate_at);
}

std::string describe_plan(const Timetable& timetable, std::optional<Duration> lead) {
  const std::optional<Time> due = signal_time(timetable, lead);
  if (!due) return "has no end. The job is signalled if it gets one, or is cancelled.";
  return fmt::format("must be left by {}. The job is signalled at {}.", format_time(*timetable.terminate_at),
                     format_time(*due));
}

Result<Ask> timetable_source(const Arguments& arguments, const std::string& id) {
  const client::Client client = BERTH_TRY(open_client(arguments));
  if (BERTH_TRY(client.is_berth_server())) {
    return Ask(
        [client, id] { return berth_timetable(client, "/v1/reservations/" + client::path_segment(id)); });
  }
  const client::Reservation located = BERTH_TRY(locate_reservation(arguments, client, id));
  // EC2 lists no reclaim before it happens.
  if (located.interruptible) {
    warn(id + " is interruptible, and the guard cannot see AWS's two minutes' notice. Checkpoint often.");
  }
  const client::Region region = client.in(located.region);
  return Ask([region, id]() -> client::Outcome<Timetable> {
    const std::optional<client::Reservation> reservation = BERTH_TRY(region.reservation(id));
    if (!reservation) return client::Failure{client::Failure::Kind::refused, "", id + " is no longer listed"};
    return aws_timetable(*reservation);
  });
}

Result<Exit> guard(const Arguments& arguments) {
  if (arguments.trailing().empty()) return fail("say what to run, after --");
  const std::string id = arguments.text("--reservation");
  BERTH_TRY(check_reservation_id(id));
  const int signal = BERTH_TRY(parse_signal(arguments.text("--signal")));
  const std::chrono::milliseconds poll = BERTH_TRY(read_interval(arguments, "--poll"));
  std::optional<Duration> lead;
  if (arguments.has("--lead")) lead = BERTH_TRY(arguments.duration("--lead"));

  const Ask ask = BERTH_TRY(timetable_source(arguments, id));
  const Timetable first = BERTH_TRY(ask());
  // A job that is signalled as it starts has no handler yet, and dies of it.
  if (const std::string reason = reason_to_stop(first, lead); !reason.empty()) {
    return stop(Exit::not_obtained, fmt::format("the job was not started: {} {}", id, reason));
  }
  if (client::phase_of(first.state) != client::Phase::active)
    warn(fmt::format("{} is {}, so the job cannot be running in it. Is it the right id?", id, first.state));
  std::string plan = describe_plan(first, lead);
  note(fmt::format("berth guard: {} {}", id, plan));
  const Job job = BERTH_TRY(Job::start(arguments.trailing(), arguments.flag("--group")));
  const TimetableFollower follower(first, ask, poll);

  for (bool signalled = false;; std::this_thread::sleep_for(kTick)) {
    // Returning would wait for a request in flight.
    if (const std::optional<int> status = job.exit_status()) std::_Exit(*status);
    const Timetable timetable = follower.latest();
    const std::string reason = reason_to_stop(timetable, lead);
    if (reason.empty() && describe_plan(timetable, lead) != plan) {
      plan = describe_plan(timetable, lead);
      note(fmt::format("berth guard: {} now {}", id, plan));
    } else if (!reason.empty() && !signalled) {
      job.signal(signal);
      note(fmt::format("berth guard: {} {}. The job has been signalled.", id, reason));
    }
    signalled = !reason.empty();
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
  Options common = client_options();
  std::erase_if(common, [](const Option& option) { return option.name == "--output"; });
  return {{
      .name = "guard",
      .summary = "Run a job, and signal it in time to checkpoint before its block ends",
      .description =
          "Follows extensions, passes on the signals that it gets, and exits with the job's status. "
          "Exits with status 4, starting nothing, if the time for the signal has passed.",
      .section = Section::use,
      .options = options + common,
      .trailing = "COMMAND",
      .examples =
          {{"Twenty minutes to write a checkpoint",
            "berth guard --reservation cr-0123456789abcdef0 --signal USR1 --lead 20m -- python train.py"}},
      .run = guard,
  }};
}

}  // namespace berth::cli
