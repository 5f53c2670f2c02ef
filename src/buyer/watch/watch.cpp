#include "buyer/watch/watch.h"

#include <algorithm>
#include <boost/pfr/core.hpp>
#include <boost/pfr/ops_fields.hpp>
#include <map>
#include <set>
#include <tuple>

namespace berth::buyer {
namespace {

using client::BlockOffering;
using client::Failure;
using client::RegionStatus;
using client::TypeInRegion;
using std::chrono::milliseconds;

// A record's region, and what tells it from the others there.
using RecordKey = std::pair<std::string, std::string>;

RecordKey key_of(const ListedReservation& listed) {
  return {listed.reservation.region, listed.reservation.id};
}

RecordKey key_of(const TypeInRegion& type) {
  return {type.region, type.hardware.instance_type};
}

// AWS may give one window a new id in each search, and a block that starts at once starts later each time.
RecordKey key_of(const BlockOffering& offering) {
  return {offering.region,
          fmt::format("{} {} {}", format_time(offering.end), offering.zone, offering.instance_type)};
}

template <typename Record>
bool is_unused(const Record& record) {
  if constexpr (std::same_as<Record, ListedReservation>)
    return record.usability.phase == client::Phase::active && record.reservation.used == 0;
  return false;
}

// A profile and a region, which answer or fail together.
using Source = std::pair<std::string, std::string>;

template <typename Record>
Source source_of(const Record& record) {
  if constexpr (std::same_as<Record, ListedReservation>)
    return {record.origin.profile, record.reservation.region};
  return {"", key_of(record).first};
}

// Each account that lists a shared reservation sees it in its own way, so their records cannot be compared.
template <typename Record>
bool is_another_view(const Record& before, const Record& after) {
  if constexpr (std::same_as<Record, ListedReservation>)
    return before.origin.account_id != after.origin.account_id;
  return false;
}

template <typename Record>
bool is_owners_view(const Record& record) {
  if constexpr (std::same_as<Record, ListedReservation>)
    return record.origin.account_id == record.reservation.owner_id;
  return true;
}

// Remembers each source's last answer.
template <typename Record>
struct ChangeTracker {
  struct Entry {
    Record record;
    std::optional<milliseconds> report_unused_at;  // by Clock::elapsed(); the maximum once it is reported
  };
  using Entries = std::map<RecordKey, Entry>;

  bool (*same)(const Record&, const Record&) = nullptr;
  std::optional<milliseconds> unused_for;
  Entries known;
  std::set<Source> ever_answered;
  std::set<Source> answered;  // the last poll

  WatchReport<Record> update(const client::Survey<Record>& survey, milliseconds now) {
    std::map<Source, Entries> current;
    for (const Record& record : survey.items)
      current[source_of(record)].emplace(key_of(record), Entry{record});
    std::vector<Source> sources;
    for (const RegionStatus& status : survey.regions) {
      if (!status.is_gap()) sources.emplace_back(status.profile, status.region);
    }
    answered = {sources.begin(), sources.end()};
    WatchReport<Record> report;
    Entries before = std::exchange(known, {});
    for (const Source& source : sources) {
      const bool first = ever_answered.insert(source).second;
      for (auto& [key, entry] : current[source]) {
        auto old = before.extract(key);
        if (!old) (first ? report.initial : report.added).push_back(entry.record);
        known.emplace(key, follow(old ? &old.mapped() : nullptr, std::move(entry), now, report));
      }
    }
    for (auto& [key, entry] : before) {
      if (is_fresh(entry)) {
        report.removed.push_back(entry.record);
      } else {
        known.emplace(key, std::move(entry));
      }
    }
    return report;
  }

  // Gives the entry to keep. A guest's view does not replace one whose source has only failed to answer.
  Entry follow(const Entry* old, Entry entry, milliseconds now, WatchReport<Record>& report) const {
    if (old && is_another_view(old->record, entry.record)) {
      if (!is_fresh(*old) && !is_owners_view(entry.record)) return *old;
    } else if (old && !same(old->record, entry.record)) {
      report.changed.emplace_back(old->record, entry.record);
    }
    if (!unused_for || !is_unused(entry.record)) return entry;
    const milliseconds due = (old ? old->report_unused_at : std::nullopt).value_or(now + *unused_for);
    entry.report_unused_at = now < due ? due : milliseconds::max();
    if (now >= due) report.unused.push_back(entry.record);
    return entry;
  }

  bool is_fresh(const Entry& entry) const { return answered.contains(source_of(entry.record)); }

  std::vector<Sighting<Record>> sightings() const {
    std::vector<Sighting<Record>> all;
    for (const auto& [key, entry] : known) all.push_back({entry.record, is_fresh(entry)});
    return all;
  }
};

bool has_answered(const RegionStatus& status) {
  return !status.failure;
}

bool is_transient(const RegionStatus& status) {
  return may_pass(*status.failure);
}

// Leaves out digits, since one failure comes with other timings each time.
std::string summary_of(const WatchGaps& gaps) {
  std::string summary;
  for (const RegionStatus& gap : gaps) {
    std::string cause = fmt::format("{} {}\n", to_string(gap.failure->kind), gap.failure->message);
    std::erase_if(cause, [](char c) { return c >= '0' && c <= '9'; });
    summary += fmt::format("{} {} {}", gap.profile, gap.region, cause);
  }
  return summary;
}

}  // namespace

bool may_pass(const Failure& failure) {
  using enum Failure::Kind;
  return failure.kind == throttled || failure.kind == timed_out || failure.kind == unreachable;
}

bool same_block(const ListedReservation& before, const ListedReservation& after) {
  const auto fields = [](const client::Reservation& r) {
    return std::tie(r.state, r.size, r.used, r.start, r.end, r.tags);
  };
  return fields(before.reservation) == fields(after.reservation) &&
         std::ranges::equal(before.usability.caveats, after.usability.caveats, {}, &client::Caveat::text,
                            &client::Caveat::text);
}

// Every field counts, so that a new one is watched too, except those that no listing shows as they are.
bool same_reservation(const ListedReservation& before, const ListedReservation& after) {
  const auto shown = [](const ListedReservation& listed) {
    client::Reservation r = listed.reservation;
    r.available = listed.usability.free;
    r.committed = 0;
    r.created = r.commitment_end = std::nullopt;
    r.zone_id = r.billing_owner_id = "";
    r.launchable.reset();
    return r;
  };
  return same_block(before, after) && boost::pfr::eq_fields(shown(before), shown(after));
}

// A Berth server's operator can redefine a type.
bool same_type(const TypeInRegion& before, const TypeInRegion& after) {
  const auto fields = [](const TypeInRegion& type) {
    const client::Hardware& host = type.hardware;
    return std::tuple(type.zones, host.vcpus, host.cores, host.threads_per_core, host.memory_mib,
                      host.architectures, host.nested_virtualization,
                      boost::pfr::structure_to_tuple(host.accelerators.value_or(client::Accelerators())));
  };
  return fields(before) == fields(after);
}

// A lower fee for a later start is no news.
bool same_offering(const BlockOffering& before, const BlockOffering& after) {
  return before.start != after.start || before.upfront_fee_micros == after.upfront_fee_micros;
}

template <typename Record>
WatchEnd run_watch(const Watch<Record>& watch, const WatchOptions& options, providers::Clock& clock) {
  using enum WatchEnd::Cause;
  const milliseconds deadline = options.max_wait ? clock.elapsed() + *options.max_wait : milliseconds::max();
  ChangeTracker<Record> tracker{watch.same, options.unused_for};
  WatchEnd end;
  do {
    const milliseconds began = clock.elapsed();
    milliseconds next_poll = began + options.interval;
    client::Outcome<client::Survey<Record>> asked = watch.ask();
    const auto poll_length = std::chrono::floor<Duration>(clock.elapsed() - began);
    const auto survey = asked ? *std::move(asked) : client::Survey<Record>{.regions = {{"", asked.error()}}};
    if (std::ranges::any_of(survey.regions, has_answered)) {
      end.cause = time_up;
    } else if (end.cause != never_answered) {
      end.cause = last_poll_failed;
    } else if (survey.items.empty() && std::ranges::none_of(survey.regions, is_transient)) {
      return {refused, survey.regions};
    }
    const WatchGaps old_gaps = std::exchange(end.gaps, survey.regions);
    std::erase_if(end.gaps, [](const RegionStatus& status) { return !status.is_gap(); });
    if (summary_of(end.gaps) != summary_of(old_gaps)) watch.on_new_gaps(end.gaps);

    WatchReport<Record> report = tracker.update(survey, clock.elapsed());
    report.time = clock.now();
    if (options.until_found) report.found = survey.items;
    watch.on_poll(report);
    if (watch.after_poll) {
      const Duration longest_wait = watch.after_poll(tracker.sightings(), poll_length);
      next_poll = std::min(next_poll, clock.elapsed() + longest_wait);
    }
    if (!report.found.empty()) return {found, end.gaps};
    clock.sleep(std::max(std::min(next_poll, deadline) - clock.elapsed(), milliseconds(0)), {});
  } while (clock.elapsed() < deadline);
  return end;
}

template WatchEnd run_watch(const Watch<ListedReservation>&, const WatchOptions&, providers::Clock&);
template WatchEnd run_watch(const Watch<TypeInRegion>&, const WatchOptions&, providers::Clock&);
template WatchEnd run_watch(const Watch<BlockOffering>&, const WatchOptions&, providers::Clock&);

}  // namespace berth::buyer
