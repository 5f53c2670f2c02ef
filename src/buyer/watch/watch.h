#pragma once

#include "buyer/finder/reservations.h"
#include "providers/clock.h"

// Repeats a query and reports what changes. A region that did not answer has not changed.
namespace berth::buyer {

struct WatchOptions {
  std::chrono::milliseconds interval{};
  std::optional<std::chrono::milliseconds> max_wait;
  bool until_found = false;
  std::optional<std::chrono::milliseconds> unused_for;  // before an active, empty reservation is reported
};

// What one poll showed.
template <typename Record>
struct WatchReport {
  Time time{};
  std::vector<Record> initial;  // in a region's first answer, so that nobody knows how new they are
  std::vector<Record> added;
  std::vector<Record> removed;
  std::vector<std::pair<Record, Record>> changed;  // before and after
  std::vector<Record> unused;                      // each once, and again only after it has been used
  std::vector<Record> found;                       // every match, if that ends `until_found`

  bool has_news() const {
    return !added.empty() || !removed.empty() || !changed.empty() || !unused.empty() || !found.empty();
  }
};

// The regions that could not be asked. One with no name is a whole profile, or with no profile the query.
using WatchGaps = std::vector<client::RegionStatus>;

// A record as it was last listed.
template <typename Record>
struct Sighting {
  Record record;
  bool is_fresh = false;  // its region answered the last poll
};

template <typename Record>
struct Watch {
  std::function<client::Outcome<client::Survey<Record>>()> ask;
  bool (*same)(const Record& before, const Record& after) = nullptr;  // one of those below
  std::function<void(const WatchReport<Record>&)> on_poll;
  std::function<void(const WatchGaps&)> on_new_gaps;  // told of none when every region answers again
  // Optional. Is given all that is known after each poll, and how long the poll took. The next comes within
  // the time that it gives, however long the interval.
  std::function<Duration(const std::vector<Sighting<Record>>&, Duration poll_length)> after_poll;
};

// Whether asking again may get an answer.
bool may_pass(const client::Failure& failure);

bool same_reservation(const ListedReservation& before, const ListedReservation& after);
bool same_block(const ListedReservation& before, const ListedReservation& after);  // ignores free slots
bool same_type(const client::TypeInRegion& before, const client::TypeInRegion& after);
bool same_offering(const client::BlockOffering& before, const client::BlockOffering& after);

struct WatchEnd {
  enum class Cause : std::uint8_t {
    found,
    refused,         // by every region, in a way that waiting cannot cure, before any had answered
    never_answered,  // this and the rest come at `max_wait`
    last_poll_failed,
    time_up,
  };

  Cause cause = Cause::never_answered;
  WatchGaps gaps;  // of the last poll
};

// For the three kinds of record above. Once a region has answered, no failure ends it.
template <typename Record>
WatchEnd run_watch(const Watch<Record>& watch, const WatchOptions& options, providers::Clock& clock);

}  // namespace berth::buyer
