#include "buyer/keep.h"

#include <algorithm>
#include <set>

#include "base/core/text.h"

namespace berth::buyer {
namespace {

constexpr int kLargestRequest = 1000;

int held_without_largest(const Kept& kept, std::string KeptZone::* place) {
  std::map<std::string, int> by_place;
  int largest = 0;
  for (const KeptZone& zone : kept.zones) largest = std::max(largest, by_place[zone.*place] += zone.held);
  return kept.held() - largest;
}

}  // namespace

int Kept::held() const {
  int total = 0;
  for (const KeptZone& zone : zones) total += zone.held;
  return total;
}

int Kept::pending() const {
  int total = 0;
  for (const KeptZone& zone : zones) total += zone.pending;
  return total;
}

bool Kept::meets(const Target& target) const {
  return is_known && held() >= target.count &&
         std::ranges::all_of(zones, [](const KeptZone& zone) { return zone.held >= zone.share; });
}

int Kept::survives_zone_loss() const {
  return held_without_largest(*this, &KeptZone::zone);
}

int Kept::survives_region_loss() const {
  return held_without_largest(*this, &KeptZone::region);
}

std::optional<Money> Kept::hourly() const {
  Money total;
  for (const KeptZone& zone : zones) {
    const int slots = zone.held + zone.pending;
    if (slots > 0 && !zone.price) return std::nullopt;
    total += zone.price.value_or(Money()).scaled(slots, 1);
  }
  return total;
}

int share_of(int count, int zones, int index) {
  return count / zones + (index < count % zones ? 1 : 0);
}

Keeper::Keeper(const Market& market, Journal& journal, Target target, Tell tell)
    : market_(market),
      target_(std::move(target)),
      tell_(std::move(tell)),
      book_(market, journal, target_.terms) {}

Result<Kept> Keeper::advance() {
  return run([this]() -> Result<> {
    if (!BERTH_TRY(carry_on(survey()))) return {};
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

Result<Kept> Keeper::look() {
  return run([] { return Result<>(); });
}

Result<Kept> Keeper::give_back() {
  return run([this]() -> Result<> {
    for (auto& [zone, added] : added_) added -= BERTH_TRY(release_in(zone, added));
    return {};
  });
}

Result<Kept> Keeper::run(const std::function<Result<>()>& work) {
  failure_.reset();
  if (!BERTH_TRY(carry_on(BERTH_TRY(book_.load(target_.regions))))) return Kept{.failure = failure_};
  for (const std::string& remark : book_.remarks()) tell_(remark);
  BERTH_TRY(work());
  return report();
}

// After a fault nothing more is changed in this pass. Being denied is not a fault that passes.
Result<bool> Keeper::carry_on(const Outcome<>& outcome) {
  if (outcome) return true;
  if (outcome.error().kind == Failure::Kind::denied) return fail("{}", outcome.error().message);
  failure_ = outcome.error();
  return false;
}

Outcome<> Keeper::survey() {
  sites_.clear();
  const auto prices = market_.prices(target_.terms.instance_type);
  if (prices) prices_ = *prices;
  if (target_.count == 0) return {};
  if (!prices) {
    return Failure{prices.error().kind, prices.error().code,
                   "nothing is reserved at an unknown price: " + prices.error().message};
  }
  for (const std::string& region : target_.regions) {
    for (const std::string& zone :
         BERTH_TRY(market_.zones(market_.client.in(region), target_.terms.instance_type))) {
      if (target_.zone_names.empty() || std::ranges::count(target_.zone_names, zone) > 0) {
        sites_.push_back({region, zone});
      }
    }
  }
  return {};
}

// The region with the fewest zones so far comes first, and within it the zone that already holds the most.
Keeper::Site* Keeper::best_spare_site() {
  const auto key = [&](const Site& site) {
    const auto neighbours = std::ranges::count_if(
        sites_, [&](const Site& other) { return other.chosen && other.region == site.region; });
    return std::tuple(site.chosen, neighbours, -book_.count_in(site.zone));
  };
  const auto best = std::ranges::min_element(sites_, {}, key);
  return best == sites_.end() || best->chosen ? nullptr : &*best;
}

Result<> Keeper::choose_sites() {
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
      sites_, {}, [&](const Site& site) { return std::pair(!site.chosen, -book_.count_in(site.zone)); });
  return {};
}

void Keeper::deal_shares(int count) {
  for (int i = 0; i < target_.zones; ++i) sites_.at(i).share = share_of(count, target_.zones, i);
}

Result<> Keeper::deal_affordable_shares() {
  // Instances are dealt to the zones in turn, for as long as the cap lasts.
  int affordable = 0;
  for (Money hourly; affordable < target_.count; ++affordable) {
    const std::string& region = sites_.at(affordable % target_.zones).region;
    const std::optional<Money> price = price_in(region);
    if (!price) {
      return fail("the price of {} in {} is unknown, so it cannot be held to --max-hourly",
                  target_.terms.instance_type, region);
    }
    hourly += *price;
    if (hourly > target_.max_hourly) break;
  }
  if (affordable < target_.count)
    tell_(fmt::format("--max-hourly pays for {} of the {}.", affordable, target_.count));
  deal_shares(affordable);
  return {};
}

Outcome<bool> Keeper::quota_allows(const std::string& region_name) {
  int missing = 0;
  for (const Site& site : sites_) {
    // A Berth server has one quota for all its regions.
    if (site.region == region_name || market_.on_berth)
      missing += std::max(0, site.share - book_.count_in(site.zone));
  }
  if (missing == 0) return true;
  const client::Region region = market_.client.in(region_name);
  const auto hardware = BERTH_TRY(hardware_in(region, target_.terms.instance_type));
  const auto quota = hardware ? BERTH_TRY(market_.quota(region, *hardware)) : std::nullopt;
  if (!quota || !quota->shortfall(missing)) return true;

  // Instances that an open reservation would take in are counted against the quota already.
  for (const client::Instance& instance : BERTH_TRY(region.instances(
           {{"instance-type", {target_.terms.instance_type}}, {"instance-state-name", {"running"}}}))) {
    const auto site = std::ranges::find(sites_, instance.zone, &Site::zone);
    missing -= !target_.terms.targeted && site != sites_.end() && site->chosen &&
               instance.lifecycle.empty() && instance.reservation_id.empty() &&
               instance.reservation_preference != "none";
  }
  const std::optional<std::string> shortfall = quota->shortfall(std::max(0, missing));
  if (shortfall) tell_(fmt::format("Nothing is reserved in {}: the target {}.", region_name, *shortfall));
  return !shortfall;
}

Result<> Keeper::gather() {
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
      if (book_.count_in(site.zone) > 0) break;
      if (spare.chosen || spare.region != site.region) continue;
      BERTH_TRY(gather_in({spare.region, spare.zone, site.share}));
      if (book_.count_in(spare.zone) > 0) std::swap(site.zone, spare.zone);
    }
  }
  return {};
}

// Nothing shows how much is free, so it asks for all that is missing, and for half after each refusal.
Result<> Keeper::gather_in(const Site& site) {
  const Money price = *price_in(site.region);
  int step = kLargestRequest;
  while (!failure_) {
    const int missing = site.share - book_.count_in(site.zone);
    if (missing <= 0) break;
    const Kept before = report();
    const std::int64_t room = (target_.max_hourly - before.hourly().value_or(target_.max_hourly)).micros;
    step = static_cast<int>(
        std::min<std::int64_t>({step, missing, price.micros > 0 ? room / price.micros : step}));
    if (step <= 0) {
      tell_(fmt::format("{}: what is held elsewhere leaves no room under --max-hourly", site.zone));
      break;
    }
    const Outcome<> grown = BERTH_TRY(book_.grow(site.region, site.zone, step));
    if (grown) {
      added_[site.zone] += step;
      const char* done = report().pending() > before.pending() ? "asked for" : "reserved";
      tell_(fmt::format("{}: {} {}, making {} of {}", site.zone,
                        target_.terms.dry_run ? "would reserve" : done, step, book_.count_in(site.zone),
                        site.share));
    } else if (grown.error().no_capacity() && step > 1) {
      step /= 2;
    } else if (grown.error().kind == Failure::Kind::refused) {
      tell_(fmt::format("{}: {} short: {}", site.zone, missing, grown.error().message));
      break;
    } else {
      BERTH_TRY(carry_on(grown));
    }
  }
  return {};
}

// Scarce capacity is never given up in the hope of getting it elsewhere: only what is held beyond the
// whole target goes.
Result<> Keeper::release_surplus() {
  const Kept kept = report();
  int surplus = kept.held();
  for (const KeptZone& zone : kept.zones) surplus -= zone.share;
  for (const KeptZone& zone : kept.zones) {
    surplus -= BERTH_TRY(release_in(zone.zone, std::min(surplus, zone.held - zone.share)));
  }
  if (surplus > 0 && !failure_)
    tell_(fmt::format("{} beyond the target could not be released yet.", count_of(surplus, "slot")));
  return {};
}

Result<int> Keeper::release_in(const std::string& zone, int most) {
  std::vector<Holding> holdings = book_.holdings();
  std::ranges::stable_sort(holdings, {}, &Holding::count);
  int released = 0;
  for (const Holding& holding : holdings) {
    const int count = std::min(most - released, holding.releasable());
    if (holding.zone != zone || count <= 0 || failure_) continue;
    if (!BERTH_TRY(carry_on(BERTH_TRY(book_.shrink(holding, holding.count - count))))) break;
    released += count;
    tell_(fmt::format("{}: {} {}, leaving {}", zone, target_.terms.dry_run ? "would release" : "released",
                      count, book_.count_in(zone)));
  }
  return released;
}

std::optional<Money> Keeper::price_in(const std::string& region) const {
  const auto found = prices_.find(region);
  return found == prices_.end() ? std::nullopt : std::optional(found->second);
}

Kept Keeper::report() const {
  std::map<std::string, KeptZone> by_zone;
  const auto entry = [&](const std::string& region, const std::string& zone) -> KeptZone& {
    return by_zone.try_emplace(zone, KeptZone{.region = region, .zone = zone, .price = price_in(region)})
        .first->second;
  };
  for (const Site& site : sites_) {
    if (site.chosen) entry(site.region, site.zone).share = site.share;
  }
  for (const Holding& holding : book_.holdings()) {
    KeptZone& zone = entry(holding.region, holding.zone);
    (holding.is_active ? zone.held : zone.pending) += holding.count;
    zone.in_use += holding.in_use;
    zone.reservation_ids.push_back(holding.id);
  }
  Kept kept{.failure = failure_, .is_known = true};
  for (auto& [name, zone] : by_zone) kept.zones.push_back(std::move(zone));
  return kept;
}

}  // namespace berth::buyer
