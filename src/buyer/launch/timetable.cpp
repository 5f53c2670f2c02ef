#include "buyer/launch/timetable.h"

#include "api/reservations.h"
#include "api/session.h"

namespace berth::buyer {
namespace {

constexpr Duration kAwsNotice = 10 * kMinute;

// Ask this before the record: one that is older than the time could miss an extension.
client::Outcome<Timetable> read_server_time(const client::ApiClient& server, const providers::Clock& clock) {
  const api::Whoami caller = BERTH_TRY(server.call(api::kWhoami));
  Timetable timetable{.seen_at = caller.time};
  if (!caller.sandbox) timetable.clock_lead = caller.time - clock.now();
  return timetable;
}

}  // namespace

Time Timetable::now(const providers::Clock& clock) const {
  return clock_lead ? std::max(seen_at, clock.now() + *clock_lead) : seen_at;
}

client::Outcome<Timetable> reservation_timetable(const client::ApiClient& server,
                                                 const providers::Clock& clock, const std::string& id) {
  Timetable timetable = BERTH_TRY(read_server_time(server, clock));
  const api::Reservation reservation = BERTH_TRY(server.call(api::kGetReservation, {}, {id}));
  timetable.state = api::name_of(reservation.state);
  timetable.terminate_at = reservation.terminate_at ? reservation.terminate_at : reservation.end;
  timetable.warn_at = reservation.warn_at;
  if (reservation.end && !reservation.terminate_at) timetable.warn_at = *reservation.end - kAwsNotice;
  return timetable;
}

client::Outcome<Timetable> instance_timetable(const client::ApiClient& server, const providers::Clock& clock,
                                              const std::string& id) {
  Timetable timetable = BERTH_TRY(read_server_time(server, clock));
  timetable.instance = BERTH_TRY(server.call(api::kGetInstance, {}, {id}));
  timetable.warn_at = timetable.instance.warn_at;
  timetable.terminate_at = timetable.instance.terminate_at;
  return timetable;
}

client::Outcome<Timetable> derived_timetable(providers::Provider& provider, const providers::Clock& clock,
                                             const std::string& region, const std::string& id) {
  const std::optional<client::Reservation> reservation = BERTH_TRY(provider.reservation(region, id));
  if (!reservation) return client::Failure{client::Failure::Kind::refused, "", id + " is no longer listed"};
  Timetable timetable{.state = reservation->state, .seen_at = clock.now(), .clock_lead = Duration()};
  if (!reservation->end) return timetable;
  const client::Usability use = client::usability_of(*reservation, provider.viewpoint_at(clock.now()));
  timetable.terminate_at = use.terminate_at.value_or(*reservation->end);
  timetable.warn_at = *timetable.terminate_at - kAwsNotice;
  return timetable;
}

TimetableFollower::TimetableFollower(Timetable first, TimetableSource source, providers::Clock& clock,
                                     std::chrono::milliseconds interval, OutageListener on_outage)
    : latest_(std::move(first)),
      thread_([this, &clock, interval, ask = std::move(source),
               tell = std::move(on_outage)](const std::stop_token& stop) {
        for (bool failing = false; clock.sleep(interval, stop);) {
          const client::Outcome<Timetable> fresh = ask();
          if (!fresh != failing) tell(fresh ? std::nullopt : std::optional(fresh.error()));
          failing = !fresh;
          const std::scoped_lock lock(mutex_);
          if (fresh) latest_ = *fresh;
        }
      }) {}

Timetable TimetableFollower::latest() const {
  const std::scoped_lock lock(mutex_);
  return latest_;
}

}  // namespace berth::buyer
