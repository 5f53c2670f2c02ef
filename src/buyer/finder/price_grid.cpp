#include "buyer/finder/price_grid.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "base/core/text.h"

namespace berth::buyer {
namespace {

using GridOffer = PriceGrid::Offer;
using GridRow = PriceGrid::Row;

// Whatever has no price comes last.
auto rank_of(const GridOffer& offer) {
  return std::tuple(!offer.per_gpu_hour, offer.per_gpu_hour, offer.offering->upfront_fee_micros,
                    offer.offering->start);
}

bool is_cheaper(const std::optional<GridOffer>& a, const std::optional<GridOffer>& b) {
  return a && (!b || rank_of(*a) < rank_of(*b));
}

// A day may have 23 or 25 hours.
Time day_after(const TimeZone& zone, Time day) {
  return zone.start_of_day(day + kDay + 12 * kHour);
}

std::vector<Time> days_of_search(const FoundBlocks& found, const TimeZone& zone, Span horizon) {
  const BlockRequest& request = found.request;
  Time first = std::max(horizon.start, request.earliest_start.value_or(Time()));
  Time last = horizon.end;
  for (const client::Coverage& coverage : found.coverage) {
    if (!coverage.days.empty()) last = std::max(last, coverage.days.back().date);
  }
  last = std::min(last, request.last_start.value_or(kForever));
  if (request.latest_end) last = std::min(last, *request.latest_end - request.hours * kHour - kSecond);
  for (const client::BlockOffering& offering : found.items) {
    first = std::min(first, offering.start);
    last = std::max(last, offering.start);
  }
  std::vector<Time> days{zone.start_of_day(first)};
  while (day_after(zone, days.back()) <= last) days.push_back(day_after(zone, days.back()));
  return days;
}

// Coverage goes by UTC's days, so a local day is covered if each that has a part in it is. It leaves out the
// days before and after all that is on sale, which only a search that met no failure has seen.
void mark_covered(GridRow& row, const client::Coverage& coverage, bool failed, const std::vector<Time>& days,
                  const TimeZone& zone) {
  std::map<Time, bool> listed;
  for (const client::Coverage::Day& day : coverage.days) {
    for (const Time instant : {day.date, day.date + kDay / 2, day.date + kDay - kSecond})
      listed.try_emplace(zone.start_of_day(instant), true).first->second &= day.covered;
  }
  for (std::size_t i = 0; i < days.size(); ++i) {
    const auto next = listed.lower_bound(days[i]);
    const bool is_listed = next != listed.end() && next->first == days[i];
    if (is_listed ? next->second : !failed && (next != listed.end() || coverage.complete()))
      row.cells[i].search = PriceGrid::Search::covered;
  }
}

std::vector<GridRow> rows_of_type(const FoundBlocks& found, const PriceGrid::Type& type,
                                  const std::vector<Time>& days, const TimeZone& zone) {
  std::vector<GridRow> rows;
  std::vector<GridRow> unasked;
  for (const client::RegionStatus& status : found.regions) {
    const auto coverage = std::ranges::find_if(found.coverage, [&](const client::Coverage& it) {
      return it.region == status.region && it.instance_type == type.name;
    });
    const PriceGrid::Cell unknown{status.is_gap() ? PriceGrid::Search::failed : PriceGrid::Search::skipped};
    GridRow row{status.region, std::vector(days.size(), unknown)};
    if (coverage != found.coverage.end()) mark_covered(row, *coverage, status.is_gap(), days, zone);
    for (const GridOffer& offer : type.offers) {
      if (offer.offering->region != status.region) continue;
      const auto day = std::ranges::upper_bound(days, offer.offering->start) - days.begin() - 1;
      PriceGrid::Cell& cell = row.cells.at(static_cast<std::size_t>(day));
      if (!cell.cheapest) cell.cheapest = offer;
      if (!row.cheapest) row.cheapest = offer;
    }
    const auto failed = std::ranges::count(row.cells, PriceGrid::Search::failed, &PriceGrid::Cell::search);
    if (!row.cheapest && failed == std::ssize(days)) {
      unasked.push_back(std::move(row));
    } else if (row.cheapest || status.is_gap() || (!status.failure && coverage != found.coverage.end())) {
      rows.push_back(std::move(row));
    }
  }
  std::ranges::sort(rows, {}, &GridRow::name);
  std::ranges::stable_sort(rows, is_cheaper, &GridRow::cheapest);
  // A policy may deny all but a few regions, which would bury the rest.
  if (unasked.size() > 1) unasked.front().name = count_of(std::ssize(unasked), "region");
  if (!unasked.empty()) rows.push_back(std::move(unasked.front()));
  return rows;
}

void set_scale(PriceGrid::Type& type) {
  for (const GridRow& row : type.rows) {
    for (const PriceGrid::Cell& cell : row.cells) {
      if (!cell.cheapest || !cell.cheapest->per_gpu_hour) continue;
      const Money price = *cell.cheapest->per_gpu_hour;
      type.lowest = std::min(type.lowest.value_or(price), price);
      type.highest = std::max(type.highest.value_or(price), price);
    }
  }
}

}  // namespace

std::size_t PriceGrid::Type::step_of(Money price, std::size_t steps) const {
  // Prices that read the same look the same.
  const auto cents = [](Money amount) { return amount.scaled(1, 10'000).micros; };
  const std::int64_t floor = cents(lowest.value_or(price));
  const auto range = static_cast<std::size_t>(cents(highest.value_or(price)) - floor);
  return range == 0 ? 0 : std::min(steps - 1, static_cast<std::size_t>(cents(price) - floor) * steps / range);
}

const PriceGrid::Offer* PriceGrid::cheapest() const {
  return types.empty() || types.front().offers.empty() ? nullptr : &types.front().offers.front();
}

PriceGrid price_grid(const FoundBlocks& found, const TimeZone& zone, Span horizon) {
  PriceGrid grid{.days = days_of_search(found, zone, horizon)};
  // An offering is shown even if the seller names its type otherwise than was asked.
  std::map<std::string, Shape> shapes = found.shapes;
  for (const client::BlockOffering& offering : found.items)
    shapes.try_emplace(offering.instance_type, Shape{.count = offering.count});
  for (const auto& [name, shape] : shapes) {
    PriceGrid::Type type{name, shape};
    for (const client::BlockOffering& offering : found.items) {
      if (offering.instance_type == name)
        type.offers.push_back({&offering, found.price_per_gpu_hour(offering)});
    }
    std::ranges::stable_sort(type.offers, {}, rank_of);
    type.rows = rows_of_type(found, type, grid.days, zone);
    set_scale(type);
    if (!type.rows.empty()) grid.types.push_back(std::move(type));
  }
  std::ranges::stable_sort(grid.types, is_cheaper,
                           [](const PriceGrid::Type& type) { return type.rows.front().cheapest; });
  return grid;
}

}  // namespace berth::buyer
