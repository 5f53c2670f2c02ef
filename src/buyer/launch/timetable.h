#pragma once

#include <mutex>
#include <thread>

#include "api/instances.h"
#include "client/api_client.h"
#include "providers/clock.h"
#include "providers/provider.h"

// When work must stop, for `berth guard` and `berth metadata`.
namespace berth::buyer {

struct Timetable {
  std::optional<Time> warn_at;
  std::optional<Time> terminate_at;
  std::string state;       // if it is a reservation's
  api::Instance instance;  // if it is an instance's

  Time seen_at{};                      // by the provider's clock
  std::optional<Duration> clock_lead;  // of that clock over ours; none in a sandbox, whose clock stands still

  // The provider's time, which goes on while the provider cannot be reached.
  Time now(const providers::Clock& clock) const;
};

// As a Berth server reports it.
client::Outcome<Timetable> reservation_timetable(const client::ApiClient& server,
                                                 const providers::Clock& clock, const std::string& id);
client::Outcome<Timetable> instance_timetable(const client::ApiClient& server, const providers::Clock& clock,
                                              const std::string& id);

// By AWS's rules, which it publishes but does not report.
client::Outcome<Timetable> derived_timetable(providers::Provider& provider, const providers::Clock& clock,
                                             const std::string& region, const std::string& id);

using TimetableSource = std::function<client::Outcome<Timetable>()>;

// Keeps a timetable fresh from a thread of its own, so that a slow provider delays no warning. While the
// provider does not answer, the last timetable stands. Thread-safe.
class TimetableFollower {
 public:
  // Told when the source begins to fail, and with nothing when it answers again.
  using OutageListener = std::function<void(const std::optional<client::Failure>&)>;

  TimetableFollower(Timetable first, TimetableSource source, providers::Clock& clock,
                    std::chrono::milliseconds interval, OutageListener on_outage);

  Timetable latest() const;

 private:
  mutable std::mutex mutex_;
  Timetable latest_;
  std::jthread thread_;  // last, so that it stops first
};

}  // namespace berth::buyer
