#include "buyer/targets/reconciler.h"

#include <algorithm>
#include <set>

#include "base/core/text.h"

namespace berth::buyer {
namespace {

int held_without_largest(const TargetStatus& status, std::string ZoneStatus::* place) {
  std::map<std::string, int> by_place;
  int largest = 0;
  for (const ZoneStatus& zone : status.zones) largest = std::max(largest, by_place[zone.*place] += zone.held);
  return status.held() - largest;
}

}  // namespace

int TargetStatus::held() const {
  int total = 0;
  for (const ZoneStatus& zone : zones) total += zone.held;
  return total;
}

int TargetStatus::pending() const {
  int total = 0;
  for (const ZoneStatus& zone : zones) total += zone.pending;
  return total;
}

bool TargetStatus::meets(const Target& target) const {
  return is_known && held() >= target.count &&
         std::ranges::all_of(zones, [](const ZoneStatus& zone) { return zone.held >= zone.share; });
}

int TargetStatus::survives_zone_loss() const {
  return held_without_largest(*this, &ZoneStatus::zone);
}

int TargetStatus::survives_region_loss() const {
  return held_without_largest(*this, &ZoneStatus::region);
}

std::optional<Money> TargetStatus::hourly() const {
  Money total;
  for (const ZoneStatus& zone : zones) {
    const int slots = zone.held + zone.pending;
    if (slots > 0 && !zone.price) return std::nullopt;
    total += zone.price.value_or(Money()).scaled(slots, 1);
  }
  return total;
}

TargetReconciler::TargetReconciler(const Account& account, Journal& journal, Target target, Tell tell)
    : account_(account),
      target_(std::move(target)),
      tell_(std::move(tell)),
      held_(account, journal, target_.terms) {}

Result<TargetStatus> TargetReconciler::advance() {
  return run([this]() -> Result<> {
    if (!BERTH_TRY(may_continue(survey()))) return {};
    if (target_.count > 0) {
      BERTH_TRY(choose_sites());
      BERTH_TRY(deal_affordable_shares());
    }
    // Releasing first makes room under the cap; releasing last drops what the gathering has replaced.
    BERTH_TRY(release_surplus());
    BERTH_TRY(gather());
    return release_surplus();
  });
}

Result<TargetStatus> TargetReconciler::look() {
  return run([] { return Result<>(); });
}

Result<TargetStatus> TargetReconciler::give_back() {
  return run([this]() -> Result<> {
    for (auto& [zone, added] : added_) added -= BERTH_TRY(release_in(zone, added));
    return {};
  });
}

Result<TargetStatus> TargetReconciler::run(const std::function<Result<>()>& work) {
  failure_.reset();
  if (!BERTH_TRY(may_continue(BERTH_TRY(held_.load(target_.regions)))))
    return TargetStatus{.failure = failure_};
  for (const std::string& remark : held_.remarks()) tell_(remark);
  BERTH_TRY(work());
  return report();
}

// After a fault nothing more is changed in this pass. Being denied is not a fault that passes.
Result<bool> TargetReconciler::may_continue(const Outcome<>& outcome) {
  if (outcome) return true;
  if (outcome.error().kind == Failure::Kind::denied) return fail("{}", outcome.error().message);
  failure_ = outcome.error();
  return false;
}

Outcome<> TargetReconciler::survey() {
  sites_.clear();
  const auto prices = account_.provider->prices(target_.terms.instance_type);
  if (prices) prices_ = *prices;
  if (target_.count == 0) return {};
  if (!prices) {
    return Failure{prices.error().kind, prices.error().code,
                   "nothing is reserved at an unknown price: " + prices.error().message};
  }
  for (const std::string& region : target_.regions) {
    for (const std::string& zone : BERTH_TRY(account_.provider->zones(region, target_.terms.instance_type))) {
      if (target_.zone_names.empty() || std::ranges::count(target_.zone_names, zone) > 0) {
        sites_.push_back({region, zone});
      }
    }
  }
  return {};
}

// The region with the fewest zones so far comes first, and within it the zone that already holds the most.
TargetReconciler::Site* TargetReconciler::best_spare_site() {
  const auto key = [&](const Site& site) {
    const auto neighbours = std::ranges::count_if(
        sites_, [&](const Site& other) { return other.chosen && other.region == site.region; });
    return std::tuple(site.chosen, neighbours, -held_.count_in(site.zone));
  };
  const auto best = std::ranges::min_element(sites_, {}, key);
  return best == sites_.end() || best->chosen ? nullptr : &*best;
}

Result<> TargetReconciler::choose_sites() {
  if (std::ssize(sites_) < target_.zones) {
    std::vector<std::string> names;
    for (const Site& site : sites_) names.push_back(site.zone);
    return fail("cannot spread over {}: of those asked for, {} is sold in {}",
                count_of(target_.zones, "zone"), target_.terms.instance_type,
                names.empty() ? "none" : join(names, ", "));
  }
  for (int i = 0; i < target_.zones; ++i) best_spare_site()->chosen = true;
  // The larger shares go to the zones that hold the most, so that they stay put from pass to pass.
  std::ranges::stable_sort(
      sites_, {}, [&](const Site& site) { return std::pair(!site.chosen, -held_.count_in(site.zone)); });
  return {};
}

Result<> TargetReconciler::deal_affordable_shares() {
  // Instances are dealt to the zones in turn, for as long as the cap lasts: 100 over 3 zones is 34, 33, 33.
  int affordable = 0;
  for (Money hourly; affordable < target_.count; ++affordable) {
    Site& site = sites_.at(affordable % target_.zones);
    const std::optional<Money> price = price_in(site.region);
    if (!price) {
      return fail("the price of {} in {} is unknown, so it cannot be held to --max-hourly",
                  target_.terms.instance_type, site.region);
    }
    hourly += *price;
    if (hourly > target_.max_hourly) break;
    ++site.share;
  }
  if (affordable < target_.count)
    tell_(fmt::format("--max-hourly pays for {} of the {}.", affordable, target_.count));
  return {};
}

Outcome<bool> TargetReconciler::quota_allows(const std::string& region) {
  providers::Provider& provider = *account_.provider;
  const bool is_shared = provider.capabilities().quota_scope == providers::Capabilities::QuotaScope::account;
  int missing = 0;
  for (const Site& site : sites_) {
    if (site.region == region || is_shared) missing += std::max(0, site.share - held_.count_in(site.zone));
  }
  if (missing == 0) return true;
  const auto hardware = BERTH_TRY(provider.hardware(region, target_.terms.instance_type));
  const auto quota =
      hardware ? BERTH_TRY(provider.quota(region, *hardware, {Time{}, kForever})) : std::nullopt;
  if (!quota || !quota->shortfall(missing)) return true;

  // Instances that an open reservation would take in are counted against the quota already.
  for (const client::Instance& instance :
       BERTH_TRY(provider.live_instances(region, {target_.terms.instance_type}))) {
    const auto site = std::ranges::find(sites_, instance.zone, &Site::zone);
    missing -= !target_.terms.targeted && site != sites_.end() && site->chosen &&
               client::is_running(instance) && instance.lifecycle.empty() &&
               instance.reservation_id.empty() && instance.reservation_preference != "none";
  }
  const std::optional<std::string> shortfall = quota->shortfall(std::max(0, missing));
  if (shortfall) tell_(fmt::format("Nothing is reserved in {}: the target {}.", region, *shortfall));
  return !shortfall;
}

Result<> TargetReconciler::gather() {
  std::set<std::string> allowed;
  for (const std::string& region : target_.regions) {
    const Outcome<bool> allows = quota_allows(region);
    if (!allows)
      tell_(fmt::format("The quota in {} could not be checked: {}", region, allows.error().message));
    if (!allows || *allows) allowed.insert(region);
  }
  for (Site& site : sites_) {
    if (site.share == 0 || !allowed.contains(site.region)) continue;
    BERTH_TRY(gather_in(site));
    // A zone that gives nothing at all yields its share to a spare one in its region, if that gives some.
    for (Site& spare : sites_) {
      if (held_.count_in(site.zone) > 0) break;
      if (spare.chosen || spare.region != site.region) continue;
      BERTH_TRY(gather_in({spare.region, spare.zone, site.share}));
      if (held_.count_in(spare.zone) > 0) std::swap(site.zone, spare.zone);
    }
  }
  return {};
}

// Nothing shows how much is free, so it asks for all that is missing, and for half after each refusal.
Result<> TargetReconciler::gather_in(const Site& site) {
  const Money price = *price_in(site.region);
  int step = client::kLargestReservation;
  while (!failure_) {
    const int missing = site.share - held_.count_in(site.zone);
    if (missing <= 0) break;
    const TargetStatus before = report();
    const std::int64_t room = (target_.max_hourly - before.hourly().value_or(target_.max_hourly)).micros;
    step = static_cast<int>(
        std::min<std::int64_t>({step, missing, price.micros > 0 ? room / price.micros : step}));
    if (step <= 0) {
      tell_(fmt::format("{}: what is held elsewhere leaves no room under --max-hourly", site.zone));
      break;
    }
    const Outcome<> grown = BERTH_TRY(held_.grow(site.region, site.zone, step));
    if (grown) {
      added_[site.zone] += step;
      const char* done = report().pending() > before.pending() ? "asked for" : "reserved";
      tell_(fmt::format("{}: {} {}, making {} of {}", site.zone,
                        target_.terms.dry_run ? "would reserve" : done, step, held_.count_in(site.zone),
                        site.share));
    } else if (grown.error().no_capacity() && step > 1) {
      step /= 2;
    } else if (grown.error().kind == Failure::Kind::refused) {
      tell_(fmt::format("{}: {} short: {}", site.zone, missing, grown.error().message));
      break;
    } else {
      BERTH_TRY(may_continue(grown));
    }
  }
  return {};
}

// Scarce capacity is never given up in the hope of getting it elsewhere: only what is held beyond the
// whole target goes.
Result<> TargetReconciler::release_surplus() {
  const TargetStatus status = report();
  int surplus = status.held();
  for (const ZoneStatus& zone : status.zones) surplus -= zone.share;
  for (const ZoneStatus& zone : status.zones) {
    surplus -= BERTH_TRY(release_in(zone.zone, std::min(surplus, zone.held - zone.share)));
  }
  if (surplus > 0 && !failure_)
    tell_(fmt::format("{} beyond the target could not be released yet.", count_of(surplus, "slot")));
  return {};
}

Result<int> TargetReconciler::release_in(const std::string& zone, int most) {
  std::vector<Holding> holdings = held_.holdings();
  std::ranges::stable_sort(holdings, {}, &Holding::count);
  int released = 0;
  for (const Holding& holding : holdings) {
    const int count = std::min(most - released, holding.releasable());
    if (holding.zone != zone || count <= 0 || failure_) continue;
    if (!BERTH_TRY(may_continue(BERTH_TRY(held_.shrink(holding, holding.count - count))))) break;
    released += count;
    tell_(fmt::format("{}: {} {}, leaving {}", zone, target_.terms.dry_run ? "would release" : "released",
                      count, held_.count_in(zone)));
  }
  return released;
}

std::optional<Money> TargetReconciler::price_in(const std::string& region) const {
  const auto found = prices_.find(region);
  return found == prices_.end() ? std::nullopt : std::optional(found->second);
}

TargetStatus TargetReconciler::report() const {
  std::map<std::string, ZoneStatus> by_zone;
  const auto entry = [&](const std::string& region, const std::string& zone) -> ZoneStatus& {
    return by_zone.try_emplace(zone, ZoneStatus{.region = region, .zone = zone, .price = price_in(region)})
        .first->second;
  };
  for (const Site& site : sites_) {
    if (site.chosen) entry(site.region, site.zone).share = site.share;
  }
  for (const Holding& holding : held_.holdings()) {
    ZoneStatus& zone = entry(holding.region, holding.zone);
    (holding.is_active ? zone.held : zone.pending) += holding.count;
    zone.in_use += holding.in_use;
    zone.reservation_ids.push_back(holding.id);
  }
  TargetStatus status{.failure = failure_, .is_known = true};
  for (auto& [name, zone] : by_zone) status.zones.push_back(std::move(zone));
  return status;
}

}  // namespace berth::buyer
