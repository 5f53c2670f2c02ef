#include "buyer/idle/idle.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <map>
#include <mutex>
#include <ranges>
#include <tuple>

#include "base/core/text.h"
#include "buyer/fee_tag.h"
#include "buyer/idle/workloads.h"
#include "buyer/tags.h"

namespace berth::buyer {
namespace {

constexpr std::array kPricedApart{Caveat::Kind::platform, Caveat::Kind::dedicated, Caveat::Kind::local_zone,
                                  Caveat::Kind::outpost, Caveat::Kind::unrecognised};

// A block's fee is known only if Berth bought it, and only for the time first bought.
std::optional<Money> slot_daily(const Waste& waste, const std::map<std::string, Money>& prices) {
  const Reservation& reservation = waste.reservation;
  if (waste.usability.has(Caveat::Kind::billed_elsewhere)) return Money();
  if (reservation.is_block) {
    const Result<Money> fee = fee_in_tag(reservation);
    const Result<Duration> paid_for = parse_duration(tag_of(reservation, kPaidForTag));
    if (!fee || !paid_for || paid_for->count() == 0 || reservation.total == 0) return std::nullopt;
    return fee->scaled(kDay.count(), paid_for->count() * reservation.total);
  }
  const auto price = prices.find(reservation.region);
  const auto has = [&](Caveat::Kind kind) { return waste.usability.has(kind); };
  if (price == prices.end() || std::ranges::any_of(kPricedApart, has)) return std::nullopt;
  return price->second.scaled(24, 1);
}

// The mean price of the slots that a shrink would give up, which are the newest.
Money sold_daily(const providers::SoldTerms& terms, int idle) {
  if (terms.lots.empty()) return terms.highest_rate.scaled(24, 1);
  Money hourly;
  int left = idle;
  for (const auto& lot : std::views::reverse(terms.lots)) {
    const int count = std::min(left, lot.count);
    hourly += lot.idle_rate.scaled(count, 1);
    left -= count;
  }
  return hourly.scaled(24, idle);
}

// Machines are in the oldest slots.
Money machines_daily(const providers::SoldTerms& terms, int machines) {
  Money hourly;
  for (const auto& lot : terms.lots) {
    const int count = std::min(machines, lot.count);
    hourly += lot.rate.scaled(count, 1);
    machines -= count;
  }
  return (hourly + terms.highest_rate.scaled(machines, 1)).scaled(24, 1);
}

// Work pauses to load data or to save it, so a quiet moment is no reason to give capacity up.
bool has_stayed_idle(const providers::Activity& activity, Time now) {
  return activity.idle_since && (activity.reclaim_at || now - *activity.idle_since >= kHour);
}

Outcome<std::vector<Waste>> waste_in(providers::Provider& provider, const RegionRef& region,
                                     const Viewpoint& viewpoint) {
  std::vector<Waste> wastes;
  for (const Reservation& reservation : BERTH_TRY(provider.reservations(region, {.active_only = true}))) {
    const Usability usability = client::usability_of(reservation, viewpoint);
    const bool concerns_us =
        !usability.has(Caveat::Kind::shared) || reservation.billing_owner_id == viewpoint.account_id;
    if (usability.phase == Phase::active && concerns_us) wastes.push_back({reservation, usability});
  }
  return wastes;
}

// Prices the idle slots and machines, and says in `notes` which prices could not be read.
void add_prices(providers::Provider& provider, std::vector<Waste>& wastes, std::vector<std::string>& notes) {
  const auto note = [&](const std::string& subject, const Failure& failure) {
    notes.push_back(fmt::format("the price of {} could not be read: {}", subject, failure.message));
  };
  std::map<std::string, std::map<std::string, Money>> prices_by_type;
  for (Waste& waste : wastes) {
    const Reservation& reservation = waste.reservation;
    const std::string& type = reservation.instance_type;
    if (reservation.available == 0 && waste.idle_machines == 0) continue;
    if (reservation.is_block) waste.slot_daily = slot_daily(waste, {});
    if (const auto terms = provider.sold_terms(reservation.id); !terms) {
      note(reservation.id, terms.error());
    } else if (*terms) {
      if (reservation.available > 0 && !waste.slot_daily)
        waste.slot_daily = sold_daily(**terms, reservation.available);
      waste.machines_daily = machines_daily(**terms, waste.idle_machines);
      waste.can_start_lending = (*terms)->can_start_lending;
      waste.can_give_back = (*terms)->can_give_back;
    } else if (!reservation.is_block) {
      if (!prices_by_type.contains(type)) {
        const auto prices = provider.prices(type);
        if (!prices) note(type, prices.error());
        if (prices) prices_by_type[type] = *prices;
      }
      waste.slot_daily = slot_daily(waste, prices_by_type[type]);
    }
  }
}

void add_activities(providers::Provider& provider, const std::vector<std::string>& regions,
                    const Origin& origin, IdleReport& report) {
  const auto activities = provider.activities();
  if (!activities)
    return report.notes.push_back("how busy the GPUs are could not be read: " + activities.error().message);
  for (const providers::Activity& activity : *activities) {
    if (regions.empty() || std::ranges::count(regions, activity.region) > 0)
      report.activities.push_back({activity, origin});
  }
}

// `samples` are newest first, and include the present.
Shrink propose_shrink(const Waste& waste, const std::vector<UsageSample>& samples, const Claims& claims,
                      const ShrinkPolicy& policy) {
  const Reservation& reservation = waste.reservation;
  Shrink shrink;
  int peak = waste.needed();
  int least_surplus = waste.surplus();
  const Time now = samples.empty() ? Time() : samples.front().time;
  bool unbroken = true;
  for (const UsageSample& sample : samples) {
    const Duration age = now - sample.time;
    unbroken = unbroken && shrink.watched < policy.window && age - shrink.watched <= policy.longest_gap();
    if (unbroken) shrink.watched = std::min(age, policy.window);
    if (!unbroken && age > policy.window) break;
    peak = std::max(peak, sample.needed);
    least_surplus = std::min(least_surplus, sample.surplus);
  }
  const auto stay_at = [&](int count, std::string reason) {
    if (count <= shrink.to) return;
    shrink.to = std::min(count, reservation.total);
    if (shrink.reason.empty() || shrink.to == count) shrink.reason = std::move(reason);
  };
  shrink.to = waste.needed();
  stay_at(peak, fmt::format("{} were needed within the last {}", peak, format_duration(policy.window)));
  stay_at(reservation.total - least_surplus,
          fmt::format("{}its size changed within the last {}",
                      least_surplus == 0 ? "a look was incomplete or " : "", format_duration(policy.window)));
  stay_at(peak + policy.headroom, "the rest is headroom");
  for (const Caveat& caveat : waste.usability.caveats) {
    if (caveat.kind == Caveat::Kind::committed) stay_at(waste.usability.committed, "it " + caveat.text);
  }
  if (!waste.usability.change_obstacle.empty()) {
    shrink = {.to = reservation.total, .reason = "it " + waste.usability.change_obstacle};
  } else if (const std::string holder = claims.holder(reservation); !holder.empty()) {
    shrink = {.to = reservation.total, .reason = "it is held for " + holder};
  } else if (waste.unasked_profile) {
    shrink = {.to = reservation.total,
              .reason = fmt::format("profile {} could not be asked whether it needs the slots",
                                    *waste.unasked_profile)};
  }
  shrink.is_due = shrink.to < reservation.total && shrink.watched >= policy.window;
  return shrink;
}

// Has a finding for every reservation, full or not, and explains and proposes nothing.
Outcome<IdleReport> look_for_waste(const KnownAccount& account, const std::vector<std::string>& regions) {
  providers::Provider& provider = *account.provider;
  const Viewpoint& viewpoint = account.viewpoint;
  IdleReport report;
  std::vector<Waste> wastes;
  std::mutex mutex;
  report.regions = BERTH_TRY(provider.for_each_region(regions, [&](const RegionRef& region) -> Outcome<> {
    const std::vector<Waste> found = BERTH_TRY(waste_in(provider, region, viewpoint));
    const std::scoped_lock lock(mutex);
    wastes.insert(wastes.end(), found.begin(), found.end());
    return {};
  }));
  add_activities(provider, regions, account.origin, report);
  std::map<std::string, std::optional<providers::Activity>> activities;
  for (const MeasuredUse& use : report.activities) activities[use.activity.id] = use.activity;
  for (Waste& waste : wastes) {
    waste.origin = account.origin;
    const std::optional<providers::Activity>& activity = activities[waste.reservation.id];
    if (activity && has_stayed_idle(*activity, viewpoint.now))
      waste.idle_machines = waste.reservation.total - waste.reservation.available;
  }
  add_prices(provider, wastes, report.notes);
  for (const Waste& waste : wastes)
    report.findings.push_back({.waste = waste, .activity = activities[waste.reservation.id]});
  return report;
}

// A reservation's owner and the account that pays for its idle slots both find it. The waste is the payer's.
void drop_doubles(IdleReport& report) {
  count_once(
      report.findings, [](const IdleFinding& it) { return it.waste.reservation.id; },
      [](const IdleFinding& it) { return !it.waste.usability.has(Caveat::Kind::billed_elsewhere); });
  count_once(
      report.activities, [](const MeasuredUse& use) { return use.activity.id; },
      [](const MeasuredUse&) { return false; });
}

void sort_report(IdleReport& report) {
  std::ranges::sort(report.findings, {}, [](const IdleFinding& finding) {
    const Waste& waste = finding.waste;
    return std::tuple(-waste.daily().value_or(Money()), -waste.reservation.available, waste.reservation.id);
  });
  std::ranges::stable_sort(report.activities, {},
                           [](const MeasuredUse& use) { return use.activity.average_busy_percent; });
}

// Samples the findings of one account, drops those that waste nothing or are not understood, and judges the
// rest.
Result<> propose_shrinks(const Account& account, Time now, const std::string& profile, Journal& journal,
                         const ShrinkPolicy& policy, IdleReport& report) {
  // Full reservations are sampled too: they are what shows that a slot was needed. So is one whose surplus
  // is in doubt, as having none.
  std::map<std::string, UsageSample> samples;
  for (const IdleFinding& finding : report.findings) {
    const Waste& waste = finding.waste;
    if (waste.origin.profile == profile)
      samples[waste.reservation.id] = {now, waste.needed(), waste.unasked_profile ? 0 : waste.surplus()};
  }
  BERTH_TRY(journal.add_samples(account.name(), samples, now - 2 * ShrinkPolicy::kLongestWindow));
  std::erase_if(report.findings, [&](const IdleFinding& finding) {
    const Waste& waste = finding.waste;
    const bool wastes_nothing = waste.reservation.available == 0 && waste.idle_machines == 0;
    return waste.origin.profile == profile && (wastes_nothing || waste.unasked_profile == profile);
  });

  const Claims claims = BERTH_TRY(journal.claims(account.name(), "", now));
  for (IdleFinding& finding : report.findings) {
    if (finding.waste.origin.profile != profile) continue;
    const auto history = BERTH_TRY(journal.samples(account.name(), finding.waste.reservation.id));
    finding.shrink = propose_shrink(finding.waste, history, claims, policy);
  }
  return {};
}

}  // namespace

std::optional<Money> Waste::daily() const {
  if ((reservation.available > 0 && !slot_daily) || (idle_machines > 0 && !machines_daily))
    return std::nullopt;
  return slot_daily.value_or(Money()).scaled(reservation.available, 1) + machines_daily.value_or(Money());
}

int Waste::missed() const {
  std::size_t count = 0;
  for (const Miss& miss : misses) count += miss.instance_ids.size();
  return static_cast<int>(count);
}

Result<IdleReport> review_idle(const Accounts& accounts, Journal& journal,
                               const std::vector<std::string>& regions, const ShrinkPolicy& policy) {
  std::vector<Account> opened(accounts.known.size());
  std::vector<IdleReport> reports(accounts.known.size());
  const auto look = [&](std::size_t i) -> Outcome<std::vector<client::RegionStatus>> {
    const KnownAccount& known = accounts.known[i];
    opened[i] = BERTH_TRY(Account::open(known.provider));
    reports[i] = BERTH_TRY(look_for_waste(known, regions));
    return reports[i].regions;
  };
  IdleReport report{.regions = BERTH_TRY(for_each_account(accounts, look))};
  for (std::size_t i = 0; i < reports.size(); ++i) {
    std::ranges::move(reports[i].findings, std::back_inserter(report.findings));
    std::ranges::move(reports[i].activities, std::back_inserter(report.activities));
    const std::string& profile = accounts.known[i].origin.profile;
    for (const std::string& text : reports[i].notes)
      report.notes.push_back(profile.empty() ? text : fmt::format("profile {}: {}", profile, text));
  }
  drop_doubles(report);
  BERTH_TRY(explain_by_workloads(accounts, report));
  sort_report(report);
  for (std::size_t i = 0; i < opened.size(); ++i) {
    const KnownAccount& known = accounts.known[i];
    if (opened[i].provider)
      BERTH_TRY(
          propose_shrinks(opened[i], known.viewpoint.now, known.origin.profile, journal, policy, report));
  }
  return report;
}

Result<IdleReport> look_until_due(const ShrinkPolicy& policy, std::chrono::milliseconds poll,
                                  providers::Clock& clock, const std::function<Result<IdleReport>()>& look,
                                  const std::function<void()>& on_wait) {
  const auto is_waiting = [](const IdleFinding& finding) {
    return finding.can_shrink() && !finding.shrink.is_due;
  };
  auto next_look = clock.elapsed();
  const auto deadline = next_look + policy.window + 2 * policy.longest_gap();
  IdleReport report = BERTH_TRY(look());
  while (std::ranges::any_of(report.findings, is_waiting) && clock.elapsed() < deadline) {
    on_wait();
    // The time that a look takes must not widen the gap to the next.
    const auto now = clock.elapsed();
    next_look = std::max(next_look + poll, now);
    clock.sleep(next_look - now, {});
    report = BERTH_TRY(look());
  }
  return report;
}

Outcome<> apply_shrink(const Account& account, const Waste& waste, int to) {
  const Reservation& before = waste.reservation;
  const std::optional<Reservation> now = BERTH_TRY(account.provider->reservation(before.region, before.id));
  if (!now || now->total != before.total || now->available < before.available) {
    return Failure{Failure::Kind::refused, "", "its use has changed since it was looked at"};
  }
  const std::string obstacle =
      client::usability_of(*now, BERTH_TRY(account.provider->viewpoint())).change_obstacle;
  if (!obstacle.empty()) return Failure{Failure::Kind::refused, "", "it " + obstacle};
  return account.provider->resize_reservation(before.region, before.id, to);
}

}  // namespace berth::buyer
