#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "base/core/time.h"
#include "base/json/tree.h"
#include "berth/client.h"

// When work must stop, for `berth guard` and `berth metadata`.
namespace berth::cli {

struct Timetable {
  std::optional<Time> warn_at;
  std::optional<Time> terminate_at;
  std::string state;
  Json record;  // as a Berth server gave it

  Time seen_at{};                      // by the server's clock
  std::optional<Duration> clock_lead;  // of that clock over ours; none in a sandbox, whose clock stands still

  // The server's time, which goes on while the server cannot be reached.
  Time now() const;
};

// Of an instance or a reservation, by its path in a Berth server's JSON API.
client::Outcome<Timetable> berth_timetable(const client::Client& client, const std::string& path);

// Works out AWS's timetable, which it publishes but does not report.
Timetable aws_timetable(const client::Reservation& reservation);

// Keeps a timetable fresh from a thread of its own, so that a slow server delays no warning. While the
// server does not answer, the last timetable stands. Thread-safe.
class TimetableFollower {
 public:
  TimetableFollower(Timetable first, std::function<client::Outcome<Timetable>()> ask,
                    std::chrono::milliseconds interval);

  Timetable latest() const;

 private:
  void follow(const std::stop_token& stop);

  std::function<client::Outcome<Timetable>()> ask_;
  std::chrono::milliseconds interval_;
  mutable std::mutex mutex_;
  std::condition_variable_any stopping_;
  Timetable latest_;
  std::jthread thread_;  // last, so that it stops first
};

}  // namespace berth::cli
