#include "fleet/import/places.h"

#include <algorithm>
#include <array>

#include "base/core/text.h"
#include "fleet/import/words.h"
#include "fleet/names.h"

namespace berth::fleet {
namespace {

constexpr std::string_view kDefaultRegion = "us-east-1";
constexpr std::array<std::string_view, 5> kCompass{"north", "south", "east", "west", "central"};

// AWS's ids of zones shorten the region: apne1-az2 is in ap-northeast-1.
std::string region_of_zone_id(std::string_view code) {
  if (code.size() < 4 || !is_digits(code.substr(code.size() - 1))) return {};
  std::string region = fmt::format("{}-", code.substr(0, 2));
  for (const char letter : code.substr(2, code.size() - 3)) {
    const auto* point =
        std::ranges::find(kCompass, letter, [](std::string_view name) { return name.front(); });
    if (point == kCompass.end()) return {};
    region += *point;
  }
  return fmt::format("{}-{}", region, code.back());
}

// The region of a cloud's zone, or else empty: us-west-2b, us-west-2-lax-1a, us-central1-a, westeurope-2.
std::string cloud_region_of(std::string_view zone) {
  const std::string_view first = zone.substr(0, zone.find('-'));
  const std::string_view rest = zone.substr(first.size());
  if (rest.starts_with("-az") && is_digits(rest.substr(3))) return region_of_zone_id(first);
  if (is_listed(first,
                "af ap ca cn eu il me mx sa us africa asia australia europe northamerica southamerica")) {
    const std::size_t digit = zone.find_first_of("0123456789");
    const std::string_view region = zone.substr(0, zone.find_first_not_of("0123456789", digit));
    for (const std::string_view point : kCompass) {
      if (digit != std::string_view::npos && region.find(point) != std::string_view::npos)
        return std::string(region);
    }
  }
  for (const std::string_view point : kCompass) {
    const bool is_azures = first != point && (first.starts_with(point) || first.ends_with(point));
    if (is_azures && is_listed(rest, "-1 -2 -3")) return std::string(first);
  }
  return {};
}

// For a zone of the site's own that is named as a cloud's are, such as lab-1a, what would be its region.
std::string likely_region_of(std::string_view zone) {
  if (zone.empty() || zone.back() < 'a') return {};
  zone.remove_suffix(zone.size() > 1 && zone[zone.size() - 2] == '-' ? 2 : 1);
  const bool numbered = !zone.empty() && zone.back() >= '0' && zone.back() <= '9';
  return numbered && zone.find('-') != std::string_view::npos ? std::string(zone) : "";
}

}  // namespace

Result<> check_forced_place(const Place& forced) {
  for (const auto& [option, name] :
       {std::pair("--region", forced.region), std::pair("--zone", forced.zone)}) {
    if (name.empty()) continue;
    if (const auto valid = check_place_name(name); !valid)
      return fail("{}: {}", option, valid.error().message);
  }
  const std::string own = cloud_region_of(forced.zone);
  if (own.empty() || forced.region.empty() || own == forced.region) return {};
  return fail("--zone {} lies in {}, not in --region {}; leave out one of the two", forced.zone, own,
              forced.region);
}

void Placer::warn(const std::string& text) {
  if (is_news(text)) findings_->warn(text);
}

std::string Placer::guess_region(const Machine& machine) {
  if (std::string own = cloud_region_of(machine.zone); !own.empty()) return own;
  const std::string& zone = forced_.zone.empty() ? machine.zone : forced_.zone;
  if (zone.empty()) {
    const std::string text = fmt::format(
        "Nodes with no region or zone were put in {}a. If they are elsewhere, pass --region or --zone.",
        kDefaultRegion);
    if (is_news(text)) findings_->note(text);
    return std::string(kDefaultRegion);
  }
  std::string region = likely_region_of(machine.zone);
  if (region.empty()) region = kDefaultRegion;
  warn(fmt::format("nothing gives the region of zone {}, so {} stands in for it; pass --region", quote(zone),
                   quote(region)));
  return region;
}

Place Placer::place(const Machine& machine) {
  Place place{.region = forced_.region, .zone = forced_.zone.empty() ? machine.zone : forced_.zone};
  for (const auto& region : {cloud_region_of(forced_.zone), likely_region_of(forced_.zone), machine.region}) {
    if (place.region.empty()) place.region = region;
  }
  if (place.region.empty()) place.region = guess_region(machine);
  if (const std::string listed = machine.region.empty() ? cloud_region_of(machine.zone) : machine.region;
      forced_.region.empty() && !forced_.zone.empty() && !listed.empty() && listed != place.region) {
    warn(fmt::format("--zone moved the nodes of region {} to {}", quote(listed), quote(place.region)));
  }
  if (place.zone.empty()) return {place.region, place.region + "a"};

  const std::string own = cloud_region_of(place.zone);
  if (own.empty() || own == place.region) return place;
  if (forced_.region.empty()) {
    const std::string text = fmt::format("zone {} lies in {}, not in {}; mend one, or pass --column region=-",
                                         quote(place.zone), quote(own), quote(place.region));
    if (is_news(text)) findings_->refuse({0, text});
    return {own, place.zone};
  }
  const std::string moved =
      place.region +
      (own == place.zone
           ? "a"
           : place.zone.substr(place.zone.starts_with(own) ? own.size() : place.zone.find('-')));
  warn(fmt::format("zone {} lies in {}, so under --region it became {}", quote(place.zone), quote(own),
                   quote(moved)));
  return {place.region, moved};
}

}  // namespace berth::fleet
