#include "base/core/zone.h"

#include <vector>

#include "base/core/text.h"

namespace berth {

std::string zone_id(std::string_view region, std::string_view zone) {
  const std::vector<std::string_view> words = split(region, '-');
  const bool lettered = zone.size() == region.size() + 1 && zone.starts_with(region) && zone.back() >= 'a' &&
                        zone.back() <= 'z';
  if (!lettered || words.size() < 3) return std::string(zone);

  std::string id(words.front());
  for (std::size_t index = 1; index + 1 < words.size(); ++index) {
    const std::string_view word = words[index];
    id += word.substr(0, 1);
    if (word.size() > 5 && (word.starts_with("north") || word.starts_with("south"))) id += word[5];
  }
  return id.append(words.back()).append("-az").append(std::to_string(zone.back() - 'a' + 1));
}

std::string region_of_zone(std::string_view zone, const std::vector<std::string>& regions) {
  std::string best;
  for (const std::string& region : regions) {
    const bool number_goes_on =
        zone.size() > region.size() && zone[region.size()] >= '0' && zone[region.size()] <= '9';
    if (zone.starts_with(region) && !number_goes_on && region.size() > best.size()) best = region;
  }
  return best;
}

bool is_local_zone(std::string_view zone, const std::string& region) {
  return zone.starts_with(region + "-") && zone.size() > region.size() + 2;
}

}  // namespace berth
