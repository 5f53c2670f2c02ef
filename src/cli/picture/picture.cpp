#include "cli/picture/picture.h"

#include <algorithm>
#include <array>

#include "cli/output/output.h"

namespace berth::cli {

std::string short_date(const TimeZone& zone, Time time) {
  constexpr std::array kMonths{"Jan", "Feb", "Mar", "Apr", "May", "Jun",
                               "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"};
  const std::chrono::year_month_day date(std::chrono::floor<std::chrono::days>(time + zone.offset_at(time)));
  return fmt::format("{} {}", unsigned{date.day()}, kMonths.at(unsigned{date.month()} - 1));
}

std::string price_text(Money price) {
  return price == Money() ? "free" : dollars(price);
}

std::string describe_instances_of(const buyer::PriceGrid::Type& type, int count) {
  std::string machines = fmt::format("{} x {}", count, type.name);
  const auto& devices = type.shape.hardware.accelerators;
  if (!devices || devices->count == 0 || devices->model.empty()) return machines;
  return fmt::format("{} ({} x {})", machines, std::int64_t{devices->count} * count, devices->model);
}

std::string describe_no_offer(const Picture& picture) {
  const bool none_answered = std::ranges::all_of(picture.regions, &client::RegionStatus::is_gap);
  return none_answered || picture.grid.types.empty() ? "No block could be searched for."
                                                     : "No block was found.";
}

std::string describe_starts(const Picture& picture) {
  const TimeZone& zone = picture.clock.zone;
  const auto with_year = [&](Time day) {
    return short_date(zone, day) + " " + zone.format(day).substr(0, 4);
  };
  const std::vector<Time>& days = picture.grid.days;
  if (days.size() == 1) return "on " + with_year(days.front());
  return fmt::format("from {} to {}", with_year(days.front()), with_year(days.back()));
}

std::string describe_certainty(const Picture& picture) {
  using buyer::PriceGrid;
  if (picture.grid.types.empty() && !picture.advice.empty()) return picture.advice + ".";
  const bool all_answered = std::ranges::none_of(picture.regions, &client::RegionStatus::is_gap);
  bool complete = all_answered;
  const auto is_covered = [](const PriceGrid::Cell& cell) {
    return cell.search == PriceGrid::Search::covered;
  };
  for (const PriceGrid::Type& type : picture.grid.types) {
    for (const PriceGrid::Row& row : type.rows)
      complete = complete && std::ranges::all_of(row.cells, is_covered);
  }
  if (complete) return fmt::format("Each region was searched for every start {}.", describe_starts(picture));
  if (all_answered && picture.has_cheapest && picture.grid.cheapest() != nullptr)
    return fmt::format("No cheaper block starts {}.", describe_starts(picture));
  return fmt::format("Not everything was searched, so {} may be on sale.",
                     picture.grid.cheapest() == nullptr ? "a block" : "a cheaper block");
}

}  // namespace berth::cli
