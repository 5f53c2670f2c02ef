#include "cli/shared/timetable.h"

#include "base/os/clock.h"
#include "cli/output/terminal.h"
#include "client/api_client.h"

namespace berth::cli {
namespace {

constexpr Duration kAwsNotice = 10 * kMinute;

std::optional<Time> time_in(const Json& value) {
  const Result<Time> time = parse_time(value.text());
  return time ? std::optional(*time) : std::nullopt;
}

}  // namespace

Time Timetable::now() const {
  return clock_lead ? std::max(seen_at, os::wall_time() + *clock_lead) : seen_at;
}

client::Outcome<Timetable> berth_timetable(const client::Client& client, const std::string& path) {
  const client::ApiClient api(client);
  // The time first: a record older than the time could miss an extension.
  const Json caller = BERTH_TRY(api.get("/v1/whoami"));
  const std::optional<Time> time = time_in(caller["time"]);
  if (!time)
    return client::Failure{client::Failure::Kind::unreachable, "", "the server did not give its time"};
  Timetable timetable{.seen_at = *time};
  if (!caller["sandbox"].boolean()) timetable.clock_lead = *time - os::wall_time();
  timetable.record = BERTH_TRY(api.get(path));
  timetable.warn_at = time_in(timetable.record["warn_at"]);
  timetable.terminate_at = time_in(timetable.record["terminate_at"]);
  timetable.state = timetable.record["state"].text();
  if (const std::optional<Time> end = time_in(timetable.record["end"]); end && !timetable.terminate_at) {
    timetable.terminate_at = end;
    timetable.warn_at = *end - kAwsNotice;
  }
  return timetable;
}

Timetable aws_timetable(const client::Reservation& reservation) {
  Timetable timetable{.state = reservation.state, .seen_at = os::wall_time(), .clock_lead = Duration()};
  if (reservation.end) {
    const client::Usability use = client::usability_of(reservation, {.now = timetable.seen_at});
    timetable.terminate_at = use.terminate_at.value_or(*reservation.end);
    timetable.warn_at = *timetable.terminate_at - kAwsNotice;
  }
  return timetable;
}

TimetableFollower::TimetableFollower(Timetable first, std::function<client::Outcome<Timetable>()> ask,
                                     std::chrono::milliseconds interval)
    : ask_(std::move(ask)),
      interval_(interval),
      latest_(std::move(first)),
      thread_([this](const std::stop_token& stop) { follow(stop); }) {}

Timetable TimetableFollower::latest() const {
  const std::scoped_lock lock(mutex_);
  return latest_;
}

void TimetableFollower::follow(const std::stop_token& stop) {
  bool failing = false;
  std::unique_lock lock(mutex_);
  while (!stopping_.wait_for(lock, stop, interval_, [&] { return stop.stop_requested(); })) {
    lock.unlock();
    client::Outcome<Timetable> fresh = ask_();
    if (!fresh && !failing) warn("keeping to the last known timetable: " + fresh.error().message);
    if (fresh && failing) note("The timetable can be read again.");
    failing = !fresh;
    lock.lock();
    if (fresh) latest_ = *std::move(fresh);
  }
}

}  // namespace berth::cli
