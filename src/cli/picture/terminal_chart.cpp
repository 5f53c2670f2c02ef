#include <algorithm>
#include <array>
#include <map>
#include <span>

#include "base/core/text.h"
#include "base/core/unicode.h"
#include "cli/output/ec2_json.h"
#include "cli/output/output.h"
#include "cli/output/terminal.h"
#include "cli/picture/picture.h"

// A column for each day, and a line for each region. A second line, where there is need of one, points at
// the cheapest day and at those that have an offer but were not covered.
namespace berth::cli {
namespace {

using buyer::PriceGrid;

constexpr std::size_t kChartWidth = 80;
constexpr std::size_t kWeekWidth = 7;
using Bars = std::array<std::string_view, 7>;
constexpr Bars kUnicodeBars{"▁", "▂", "▃", "▄", "▅", "▆", "▇"};
constexpr Bars kAsciiBars{"1", "2", "3", "4", "5", "6", "7"};

std::string padded_to(std::size_t width, const std::string& text) {
  return text + std::string(width - std::min(width, display_width(text)), ' ');
}

std::string lowest_in(const PriceGrid::Row& row) {
  return row.cheapest && row.cheapest->per_gpu_hour ? price_text(*row.cheapest->per_gpu_hour) : "";
}

class TerminalChart {
 public:
  TerminalChart(const Picture& picture, bool unicode)
      : picture_(picture), grid_(picture.grid), bars_(unicode ? kUnicodeBars : kAsciiBars) {
    for (const PriceGrid::Type& type : grid_.types) {
      for (const PriceGrid::Row& row : type.rows) {
        name_width_ = std::max(name_width_, display_width(printable(row.name)));
        price_width_ = std::max(price_width_, lowest_in(row).size());
      }
    }
  }

  std::string draw() {
    say(fmt::format("Price per GPU-hour by the day a block starts ({})", picture_.clock.zone.name()));
    say(picture_.title);
    const std::size_t days = grid_.days.size();
    const std::size_t room = kChartWidth - std::min(kChartWidth - kWeekWidth, name_width_ + price_width_ + 2);
    const std::size_t at_once = days <= room ? days : room / kWeekWidth * kWeekWidth;
    for (const PriceGrid::Type& type : grid_.types) {
      say("");
      say(describe_instances_of(type, type.shape.count) + scale_of(type));
      for (std::size_t first = 0; first < days; first += at_once)
        draw_days(type, first, std::min(at_once, days - first));
    }
    say("");
    explain();
    return out_;
  }

 private:
  void say(std::string_view sentence) { out_ += fold(printable(sentence), 0, kChartWidth) + "\n"; }

  void draw_line(const std::string& name, const std::string& days, std::size_t width,
                 std::string_view price) {
    const std::string line = fmt::format("{} {} {:>{}}", padded_to(name_width_, printable(name)),
                                         padded_to(width, days), price, price_width_);
    out_ += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  }

  std::string scale_of(const PriceGrid::Type& type) const {
    if (!type.lowest || !type.highest) return "";
    const std::string lowest = price_text(*type.lowest);
    const std::string highest = price_text(*type.highest);
    if (lowest == highest) return fmt::format(": {} is {}", bars_.front(), lowest);
    return fmt::format(": {} is {}, {} is {}", bars_.front(), lowest, bars_.back(), highest);
  }

  // Each row's lowest price is that of all its days, so it stands after the last of them.
  void draw_days(const PriceGrid::Type& type, std::size_t first, std::size_t count) {
    const std::size_t width = std::max(count, kWeekWidth);
    const bool shows_lowest = type.lowest && first + count == grid_.days.size();
    std::string dates;
    for (std::size_t day = 0; day < count; day += kWeekWidth) {
      const std::string date = "|" + short_date(picture_.clock.zone, grid_.days[first + day]);
      dates = padded_to(day, dates) + (day + date.size() <= width ? date : "|");
    }
    draw_line("", dates, width, shows_lowest ? "LOWEST" : "");
    for (const PriceGrid::Row& row : type.rows) {
      std::string cells;
      std::string remarks;
      for (const PriceGrid::Cell& cell : std::span(row.cells).subspan(first, count)) {
        cells += cell.cheapest ? bar_for(type, *cell.cheapest) : sign_for(cell.search);
        remarks += remark_on(cell);
      }
      draw_line(row.name, cells, width, shows_lowest ? lowest_in(row) : "");
      if (!trim(remarks).empty()) draw_line("", remarks, width, "");
    }
  }

  std::string_view bar_for(const PriceGrid::Type& type, const PriceGrid::Offer& offer) {
    has_unpriced_ = has_unpriced_ || !offer.per_gpu_hour;
    return offer.per_gpu_hour ? bars_.at(type.step_of(*offer.per_gpu_hour, bars_.size())) : "+";
  }

  static std::string_view sign_for(PriceGrid::Search search) {
    if (search == PriceGrid::Search::covered) return ".";
    return search == PriceGrid::Search::skipped ? "?" : "x";
  }

  std::string_view remark_on(const PriceGrid::Cell& cell) {
    if (!cell.cheapest) return " ";
    if (cell.cheapest->offering == grid_.cheapest()->offering) return "^";
    if (cell.search == PriceGrid::Search::covered) return " ";
    has_doubts_ = true;
    return "~";
  }

  void explain() {
    if (!grid_.types.empty())
      out_ += fmt::format(". {}   ? not searched   x could not ask\n", picture_.nothing);
    if (has_doubts_) say("~ this day was searched only in part, and may have a cheaper block");
    if (has_unpriced_) say("+ on sale, with no price per GPU-hour in dollars");
    if (const PriceGrid::Offer* best = grid_.cheapest()) {
      const client::BlockOffering& offering = *best->offering;
      say(fmt::format("^ the cheapest found: {} in {}, from {}", describe_fee(offering), offering.zone,
                      describe_time(picture_.clock.zone, offering.start)));
    } else {
      say(describe_no_offer(picture_));
    }
    std::map<std::string_view, std::vector<std::string>> gaps;
    for (const client::RegionStatus& status : picture_.regions) {
      if (status.failure && status.is_gap()) gaps[to_string(status.failure->kind)].push_back(status.region);
    }
    for (const auto& [cause, regions] : gaps)
      say(fmt::format("Could not ask ({}): {}", cause, join(regions, ", ")));
    say(describe_certainty(picture_));
  }

  const Picture& picture_;
  const PriceGrid& grid_;
  Bars bars_;
  std::size_t name_width_ = 0;
  std::size_t price_width_ = std::string_view("LOWEST").size();
  bool has_doubts_ = false;
  bool has_unpriced_ = false;
  std::string out_;
};

}  // namespace

std::string terminal_chart(const Picture& picture, bool unicode) {
  return TerminalChart(picture, unicode).draw();
}

}  // namespace berth::cli
