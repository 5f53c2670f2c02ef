#include "buyer/report/aws_books.h"

#include <algorithm>

#include "base/core/text.h"
#include "base/core/time_zone.h"
#include "buyer/report/aws_holding.h"
#include "buyer/report/aws_terms.h"
#include "client/parallel.h"

namespace berth::buyer {
namespace {

// Records lag by hours. Past this they have stopped, and what they miss is unknown rather than upcoming.
constexpr Duration kLongestRecordingLag = kDay;

constexpr Duration kLongestRequest = 90 * kDay;

using HoldingsById = std::map<std::string, AwsHolding>;

const std::string& id_of(const AwsBooks& books) {
  return books.account.viewpoint.account_id;
}

Outcome<client::CapacityManager> read_history(AwsBooks& books, const ReportQuery& query) {
  const client::CapacityManager manager = BERTH_TRY(client::find_capacity_manager(books.account.client));
  const client::Region home = books.account.client.in(manager.region).with_one_deadline();
  std::map<Time, std::vector<client::RecordedReservation>> history;
  for (const Span month : query.months) {
    const Span span = month.intersect(manager.recorded);
    if (!span.empty()) history[month.start] = BERTH_TRY(client::reservation_history(home, span));
  }
  const Time start = query.months.front().start;
  const Span earlier = Span{start - kLongestRequest, start}.intersect(manager.recorded);
  if (manager.covers_organization && !history.empty() && !earlier.empty()) {
    for (const client::RecordedReservation& it : BERTH_TRY(client::reservation_history(home, earlier)))
      books.recorded_earlier.insert(it.reservation.owner_id);
  }
  books.history = std::move(history);
  return manager;
}

std::optional<Time> first_month_with(const AwsBooks& recorder, const std::string& account_id) {
  const auto is_its = [&](const auto& it) { return it.reservation.owner_id == account_id; };
  for (const auto& [month, records] : recorder.history) {
    if (std::ranges::any_of(records, is_its)) return month;
  }
  return std::nullopt;
}

// An organization's Capacity Manager does not name its accounts, so only a record shows that it covers one.
const AwsBooks& recorder_of(const AwsBooks& books, std::span<const AwsBooks> accounts) {
  const auto other = std::ranges::find_if(accounts, [&](const AwsBooks& it) {
    return it.manager && it.manager->covers_organization && first_month_with(it, id_of(books));
  });
  return books.manager || other == accounts.end() ? books : *other;
}

HistoryReach reach_of(const AwsBooks& books, const AwsBooks& recorder) {
  const Time now = recorder.account.viewpoint.now;
  if (!recorder.manager) {
    return {.as_of = now,
            .why_not = "past use and ended reservations come from EC2 Capacity Manager: " +
                       recorder.manager.error().message,
            .has_gap = is_gap(recorder.manager)};
  }
  const Span recorded = recorder.manager->recorded;
  HistoryReach reach{recorded, now - recorded.end <= kLongestRecordingLag ? recorded.end : now,
                     fmt::format("EC2 Capacity Manager has records only from {} to {}",
                                 format_time(recorded.start), format_time(recorded.end))};
  if (&recorder == &books || recorder.recorded_earlier.contains(id_of(books))) return reach;
  // It may have joined the organization at any time up to its first record.
  const Time first = first_month_with(recorder, id_of(books)).value_or(recorded.end);
  reach.whole_from = TimeZone().month_of(first).end;
  reach.why_not = fmt::format(
      "the organization's EC2 Capacity Manager first records it in {}, perhaps in part, and has nothing "
      "after {}",
      month_name(first), format_time(recorded.end));
  return reach;
}

AwsHolding holding_of(const Reservation& reservation, bool is_listed, Time as_of) {
  AwsHolding holding{.reservation = reservation,
                     .is_listed = is_listed,
                     .span = {reservation.start.value_or(reservation.created.value_or(Time{})),
                              reservation.end.value_or(kForever)}};
  const Phase phase = is_listed ? client::phase_of(reservation.state) : Phase::ended;
  const ReservationState state = client::state_of(reservation.state);
  if (phase == Phase::failed || phase == Phase::requested) {
    holding.span = {};
  } else if (reservation.is_block && reservation.end && state != ReservationState::cancelled) {
    if (reservation.size > 0) holding.count = reservation.size;
  } else if (state == ReservationState::cancelling) {
    holding.span.end = reservation.commitment_end.value_or(holding.span.end);
  } else if (phase == Phase::ended) {
    holding.span.end = std::min(holding.span.end, as_of);
    holding.may_end_sooner = state != ReservationState::expired || !reservation.end;
  } else if (phase != Phase::unknown) {
    holding.count = reservation.size;
  }
  return holding;
}

// Another account's reservation is a commitment of this one only if it pays for the idle slots.
bool is_answerable_for(const AwsBooks& books, const Reservation& reservation,
                       std::span<const AwsBooks> accounts) {
  if (reservation.owner_id.empty() || reservation.owner_id == id_of(books)) return true;
  return reservation.billing_owner_id == id_of(books) &&
         std::ranges::count(accounts, reservation.owner_id, id_of) == 0;
}

void add_records(const AwsBooks& recorder, const std::string& account_id, const ReportQuery& query,
                 Time as_of, HoldingsById& holdings) {
  for (const auto& [month, records] : recorder.history) {
    for (const auto& [reservation, use] : records) {
      if (reservation.owner_id != account_id || !query.covers(reservation.region)) continue;
      const AwsHolding recorded = holding_of(reservation, false, as_of);
      AwsHolding& holding = holdings.try_emplace(reservation.id, recorded).first->second;
      if (!holding.is_listed) holding.span.end = std::max(holding.span.end, recorded.span.end);
      holding.use[month].push_back(use);
    }
  }
}

// With the blocks that only the journal remembers.
void add_ordered_blocks(const OrderedBlocks& ordered, const ReportQuery& query, HoldingsById& holdings) {
  for (const auto& [id, block] : ordered) {
    if (!query.covers(block.reservation.region)) continue;
    if (!holdings.contains(id) && !block.is_paid) continue;
    AwsHolding& holding = holdings.try_emplace(id, holding_of(block.reservation, false, {})).first->second;
    holding.reservation.tags.insert(block.reservation.tags.begin(), block.reservation.tags.end());
    if (!holding.count && holding.reservation.instance_type == block.reservation.instance_type)
      holding.count = block.reservation.size;
  }
}

std::vector<AwsHolding> holdings_in(const AwsBooks& books, std::span<const AwsBooks> accounts,
                                    const ReportQuery& query, const OrderedBlocks& ordered) {
  const AwsBooks& recorder = recorder_of(books, accounts);
  const Time as_of = reach_of(books, recorder).as_of;
  HoldingsById holdings;
  for (const Reservation& reservation : books.listed.items) {
    if (is_answerable_for(books, reservation, accounts))
      holdings.emplace(reservation.id, holding_of(reservation, true, as_of));
  }
  add_records(recorder, id_of(books), query, as_of, holdings);
  add_ordered_blocks(ordered, query, holdings);
  const Span months{query.months.front().start, query.months.back().end};
  std::vector<AwsHolding> relevant;
  for (auto& [id, holding] : holdings) {
    if (holding.span.overlaps(months) || !holding.use.empty()) relevant.push_back(std::move(holding));
  }
  return relevant;
}

void add_entries_of(const AwsBooks& books, std::span<const AwsHolding> holdings, const HistoryReach& reach,
                    const ReportQuery& query, Report& report) {
  const std::string& profile = books.account.origin.profile;
  const HistoryReach of_another{.as_of = reach.as_of, .why_not = "its owner was not asked"};
  for (const Span month : query.months) {
    for (const AwsHolding& holding : holdings) {
      if (query.gpu_only && holding.gpus == 0) continue;
      const Reservation& it = holding.reservation;
      const bool is_own = it.owner_id.empty() || it.owner_id == id_of(books);
      report.entries.push_back({month.start, id_of(books), profile, it.id, it.instance_type, it.tags,
                                holding.is_listed, figures_of(holding, month, is_own ? reach : of_another)});
      if (holding.has_gap && !report.entries.back().figures.is_complete()) report.has_gap = true;
    }
    if (!reach.may_miss_part_of(month)) continue;
    if (reach.has_gap) report.has_gap = true;
    ReportEntry& forgotten = report.entries.emplace_back(unseen_entry(month, reach.as_of, reach.why_not));
    forgotten.account = id_of(books);
    forgotten.account_name = profile;
    forgotten.figures.upcoming = {};  // EC2 lists all that is still to come
  }
}

void note_others_reservations(std::span<const AwsBooks> accounts, Report& report) {
  std::set<std::string> ids;
  for (const AwsBooks& books : accounts) {
    for (const Reservation& it : books.listed.items) {
      const auto is_asked = [&](const std::string& id) {
        return std::ranges::count(accounts, id, id_of) > 0;
      };
      if (!it.owner_id.empty() && !is_asked(it.owner_id) && !is_asked(it.billing_owner_id)) ids.insert(it.id);
    }
  }
  if (ids.empty()) return;
  report.notes.push_back(fmt::format("This leaves out {} shared by accounts that were not asked.",
                                     count_of(std::ssize(ids), "reservation")));
}

}  // namespace

Outcome<AwsBooks> read_aws_books(const KnownAccount& account, const ReportQuery& query) {
  AwsBooks books{.account = account};
  books.listed = BERTH_TRY(account.provider->find_reservations(query.regions, {}));
  books.manager = read_history(books, query);
  return books;
}

void add_aws_entries(std::span<const AwsBooks> accounts, const ReportQuery& query,
                     std::span<const Order> orders, Report& report) {
  if (accounts.empty()) return;
  std::vector<OrderedBlocks> ordered;
  std::vector<std::vector<AwsHolding>> holdings;
  std::vector<HistoryReach> reaches;
  for (const AwsBooks& books : accounts) {
    ordered.push_back(ordered_blocks(orders, Account{books.account.provider, nullptr, id_of(books)}.name()));
    holdings.push_back(holdings_in(books, accounts, query, ordered.back()));
    reaches.push_back(reach_of(books, recorder_of(books, accounts)));
  }
  constexpr std::size_t kAccountsAtOnce = 16;
  client::in_parallel(accounts.size(), kAccountsAtOnce, [&](std::size_t i) {
    look_up_terms(*accounts[i].account.provider, ordered[i], {reaches[i].as_of, query.months.back().end},
                  holdings[i]);
  });
  for (std::size_t i = 0; i < accounts.size(); ++i)
    add_entries_of(accounts[i], holdings[i], reaches[i], query, report);

  report.notes.push_back(fmt::format(
      "On AWS, use is as of {}. A capacity reservation's cost is an estimate at on-demand rates, before any "
      "discount.",
      format_time(std::ranges::min(reaches, {}, &HistoryReach::as_of).as_of)));
  note_others_reservations(accounts, report);
}

}  // namespace berth::buyer
