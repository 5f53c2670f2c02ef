#include <algorithm>
#include <functional>
#include <map>
#include <span>

#include "base/core/text.h"
#include "berth/usability.h"
#include "cli/output/ec2_json.h"
#include "cli/picture/html.h"
#include "cli/picture/picture.h"
#include "cli/shared/finder.h"

namespace berth::cli {
namespace {

using buyer::PriceGrid;

constexpr std::size_t kShades = 5;
constexpr std::size_t kDaysAcrossPage = 31;

// Each kind of day has its own sign as well as its own look, so that it survives a printer without colour.
constexpr Html::Constant kPageStyle = R"css(
body { font: 15px/1.45 system-ui, sans-serif; color: #17212b; background: #fff; max-width: 64rem;
  margin: 2rem auto; padding: 0 1rem; print-color-adjust: exact; -webkit-print-color-adjust: exact }
h1 { font-size: 1.7em; margin: 0 }
h2 { font-size: 1.15em; margin: 1.6em 0 .4em; break-after: avoid }
h3 { font-size: 1em; margin: 1.1em 0 .2em; break-after: avoid }
p, ul, dl { margin: .4em 0; overflow-wrap: anywhere }
small, dt, .asked { color: #4d5a67 }
small { display: block; overflow-wrap: anywhere }
.answer { border: 1px solid #b9c4ce; border-left: 5px solid #14604a; padding: .6em 1em; margin: 1em 0 }
.answer strong { font-size: 1.5em }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .1em 1.5em }
dd { margin: 0 }
.wide { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
tr, .days { break-inside: avoid }
.offers { width: 100%; font-size: .93em }
.offers th, .offers td { text-align: left; vertical-align: top; padding: .3em .8em .3em 0;
  border-bottom: 1px solid #d5dce3 }
.offers .amount { text-align: right; white-space: nowrap }
.offers .dates { white-space: nowrap }
.days { table-layout: fixed; font-size: 10px; margin-bottom: .8em; border-collapse: separate; border-spacing: 1px }
.days th { font-weight: normal; color: #4d5a67; padding: 0; white-space: nowrap }
.days th[scope=row] { font-size: 1.2em; color: inherit; text-align: left; width: 8.5em; min-width: 8.5em }
.days th[colspan] { text-align: left; font-weight: bold }
.days td { min-width: 2.8em; height: 2.3em; padding: 0; text-align: center; white-space: nowrap }
.key span { display: inline-block; min-width: 2.6em; margin-right: .3em; text-align: center; font-size: .85em }
.key li { display: inline-block; margin-right: 1.2em }
.key { padding: 0; font-size: .9em }
.s0 { background: #14604a; color: #fff }
.s1 { background: #54a887 }
.s2 { background: #8cc9ac }
.s3 { background: #bbe0cc }
.s4, .unpriced { background: #e0f1e7 }
.best { font-weight: bold; outline: 2px solid #000; position: relative }
.partly { font-style: italic; text-decoration: underline dotted }
.none { color: #4d5a67; box-shadow: inset 0 0 0 1px #e4e9ee }
.skipped { color: #39444f; background: repeating-linear-gradient(135deg, #d3d9df 0 2px, #f4f6f8 2px 5px) }
.failed { color: #8a1c12; background: #fbd9d3; font-weight: bold }
code { display: block; overflow-wrap: anywhere; background: #f4f6f8; padding: .5em .8em }
@media screen and (max-width: 40rem) {
  .offers { font-size: .8em }
  .offers .dates, .offers th.amount { white-space: normal }
  .offers .dates { min-width: 8.6em }
  .offers th, .offers td { padding-right: .5em }
}
@media print {
  body { font-size: 10pt; margin: 0; padding: 0; max-width: none }
  .wide { overflow: visible }
  .days { font-size: 6.6px }
}
@page { margin: 12mm }
)css";

Html html_list(const std::vector<std::string>& sentences) {
  Html items;
  for (const std::string& sentence : sentences) items += Html("<li>{}</li>\n", sentence);
  return Html("<ul>\n{}</ul>\n", items);
}

Html answer_section(const Picture& picture) {
  Html answer("<strong>{}</strong>", describe_no_offer(picture));
  if (const PriceGrid::Offer* best = picture.grid.cheapest()) {
    const client::BlockOffering& offering = *best->offering;
    const bool has_rate = best->per_gpu_hour && offering.upfront_fee_micros != 0;
    answer = Html("<strong>{}</strong> is the best offer found{}.<br>{} in {}, {}.", describe_fee(offering),
                  has_rate ? fmt::format(", at {} a GPU-hour", price_text(*best->per_gpu_hour)) : "",
                  describe_instances_of(picture.grid.types.front(), offering.count), offering.zone,
                  describe_span(picture.clock.zone, offering.start, offering.end));
  }
  return Html("<div class=\"answer\">\n<p>{}</p>\n<p>{}{}</p>\n</div>\n", answer, describe_certainty(picture),
              picture.omits_plans
                  ? " SageMaker's training plans are left out of this page, and may be cheaper."
                  : "");
}

Html question_section(const Picture& picture) {
  Html items;
  for (const auto& [name, value] : picture.conditions) items += Html("<dt>{}</dt><dd>{}</dd>\n", name, value);
  return Html("<h2>The question</h2>\n<dl>\n{}</dl>\n", items);
}

Html offer_row(const TimeZone& zone, const PriceGrid::Type& type, const PriceGrid::Offer& offer,
               bool is_soonest) {
  const client::BlockOffering& offering = *offer.offering;
  Html caveats;
  for (const client::Caveat& caveat : client::caveats_of(offering))
    caveats += Html("<small>It {}.</small>", caveat.text);
  return Html(
      R"(<tr><td class="amount"><b>{}</b></td><td class="amount">{}</td><td>{} in {}{}<small>{}</small></td>)"
      "<td class=\"dates\">{} to<br>{}{}</td></tr>\n",
      describe_fee(offering), offer.per_gpu_hour ? price_text(*offer.per_gpu_hour) : "unknown",
      describe_instances_of(type, offering.count), offering.zone, caveats, offering.id,
      describe_time(zone, offering.start), describe_time(zone, offering.end),
      is_soonest ? Html("<small>The soonest found of this type</small>") : Html());
}

// A few of each type, since an older GPU would otherwise take every place.
Html offers_section(const Picture& picture) {
  const std::size_t most = picture.grid.types.size() == 1 ? 5 : 2;
  Html rows;
  std::int64_t left_out = 0;
  for (const PriceGrid::Type& type : picture.grid.types) {
    const auto soonest = std::ranges::min_element(
        type.offers, {}, [](const PriceGrid::Offer& it) { return it.offering->start; });
    for (std::size_t i = 0; i < type.offers.size(); ++i) {
      const bool is_soonest = &type.offers[i] == &*soonest;
      if (i < most || is_soonest) {
        rows += offer_row(picture.clock.zone, type, type.offers[i], is_soonest);
      } else {
        ++left_out;
      }
    }
  }
  return Html(
      "<h2>The best offers</h2>\n<div class=\"wide\"><table class=\"offers\">\n"
      R"(<tr><th class="amount">Fee</th><th class="amount">Per GPU-hour</th><th>Machines, zone and offer</th>)"
      "<th>Dates</th></tr>\n{}</table></div>\n{}",
      rows,
      left_out > 0 ? Html("<p>These are the cheapest of each type, and its soonest. Left out: {}.</p>\n",
                          count_of(left_out, "other offer"))
                   : Html());
}

Html order_section(const Picture& picture) {
  return Html(
      "<h2>To buy the best offer</h2>\n<p>For the same account, this orders those machines for those dates, "
      "once, and pays no more than that fee.</p>\n<code>{}</code>\n",
      picture.order);
}

Html day_cell(const Picture& picture, const PriceGrid::Type& type, const PriceGrid::Cell& cell) {
  const bool covered = cell.search == PriceGrid::Search::covered;
  if (!cell.cheapest) {
    if (covered) return Html(R"(<td class="none" title="{}">–</td>)", picture.nothing);
    return cell.search == PriceGrid::Search::skipped
               ? Html(R"(<td class="skipped" title="not searched">?</td>)")
               : Html(R"(<td class="failed" title="could not ask">×</td>)");
  }
  const auto& [offering, price] = *cell.cheapest;
  std::string text = price ? price_text(*price) : "+";
  std::erase(text, '$');
  return Html(R"(<td class="{}{}{}" title="{} in {}, from {}">{}</td>)",
              price ? fmt::format("s{}", type.step_of(*price, kShades)) : "unpriced",
              offering == picture.grid.cheapest()->offering ? " best" : "", covered ? "" : " partly",
              describe_fee(*offering), offering->zone, describe_time(picture.clock.zone, offering->start),
              text);
}

Html days_table(const Picture& picture, const PriceGrid::Type& type, std::size_t first, std::size_t count) {
  std::vector<std::pair<std::string, int>> months;
  Html days;
  for (const Time day : std::span(picture.grid.days).subspan(first, count)) {
    const std::string date = short_date(picture.clock.zone, day);
    const std::string month = date.substr(date.find(' ') + 1);
    if (months.empty() || months.back().first != month) months.emplace_back(month, 0);
    ++months.back().second;
    days += Html(R"(<th scope="col">{}<br>{}</th>)", describe_time(picture.clock.zone, day).substr(0, 2),
                 date.substr(0, date.find(' ')));
  }
  Html month_names;
  for (const auto& [month, length] : months)
    month_names += Html(R"(<th colspan="{}">{}</th>)", length, month);
  Html rows;
  for (const PriceGrid::Row& row : type.rows) {
    Html cells;
    for (const PriceGrid::Cell& cell : std::span(row.cells).subspan(first, count))
      cells += day_cell(picture, type, cell);
    rows += Html("<tr><th scope=\"row\">{}</th>{}</tr>\n", row.name, cells);
  }
  return Html(R"(<div class="wide"><table class="days"><tr><td rowspan="2"></td>{}</tr>)"
              "\n<tr>{}</tr>\n{}</table></div>\n",
              month_names, days, rows);
}

Html days_section(const Picture& picture) {
  const std::size_t days = picture.grid.days.size();
  const std::size_t tables = (days + kDaysAcrossPage - 1) / kDaysAcrossPage;
  const std::size_t at_once = (days + tables - 1) / tables;
  Html grids;
  bool has_unpriced = false;
  for (const PriceGrid::Type& type : picture.grid.types) {
    grids += Html("<h3>{}</h3>\n", describe_instances_of(type, type.shape.count));
    for (std::size_t first = 0; first < days; first += at_once)
      grids += days_table(picture, type, first, std::min(at_once, days - first));
    has_unpriced = has_unpriced || (!type.offers.empty() && !type.offers.back().per_gpu_hour);
  }
  return Html(
      R"(<h2>Price by the day on which a block starts</h2>
<p>The lowest price found, in dollars for one GPU for one hour. Within a type, darker is cheaper. Days are in {}.</p>
<ul class="key">
<li><span class="s0 best">$</span> the best offer</li>
<li><span class="s3 partly">$</span> searched in part: there may be a cheaper one</li>
{}<li><span class="none">–</span> {}</li>
<li><span class="skipped">?</span> not searched</li>
<li><span class="failed">×</span> could not ask</li>
</ul>
{})",
      picture.clock.zone.name(),
      has_unpriced ? Html("<li><span class=\"unpriced\">+</span> on sale, with no such price</li>\n")
                   : Html(),
      picture.nothing, grids);
}

// "p5.48xlarge: every day in us-east-2, us-west-2; 10 of 31 days in us-east-1."
std::string days_searched(const PriceGrid::Type& type, std::int64_t days) {
  std::map<std::int64_t, std::vector<std::string>, std::greater<>> regions_by_days;
  for (const PriceGrid::Row& row : type.rows) {
    const auto covered = std::ranges::count(row.cells, PriceGrid::Search::covered, &PriceGrid::Cell::search);
    regions_by_days[covered].push_back(row.name);
  }
  std::vector<std::string> parts;
  for (const auto& [covered, regions] : regions_by_days) {
    const std::string share =
        covered == days ? "every day" : fmt::format("{} of {}", covered, count_of(days, "day"));
    parts.push_back(share + " in " + join(regions, ", "));
  }
  return fmt::format("{}: {}.", type.name, join(parts, "; "));
}

Html search_section(const Picture& picture) {
  std::vector<std::string> sentences;
  for (const PriceGrid::Type& type : picture.grid.types)
    sentences.push_back(days_searched(type, std::ssize(picture.grid.days)));
  std::vector<client::RegionStatus> gaps;
  std::vector<std::string> without_blocks;
  for (const client::RegionStatus& status : picture.regions) {
    const auto has_row = [&](const PriceGrid::Type& type) {
      return std::ranges::count(type.rows, status.region, &PriceGrid::Row::name) > 0;
    };
    if (status.is_gap()) {
      gaps.push_back(status);
    } else if (std::ranges::none_of(picture.grid.types, has_row)) {
      without_blocks.push_back(status.region);
    }
  }
  for (const std::string& line : describe_failures(gaps)) sentences.push_back("Could not ask " + line);
  if (!without_blocks.empty())
    sentences.push_back("No such blocks are sold in " + join(without_blocks, ", ") + ".");
  if (!picture.advice.empty()) sentences.push_back(picture.advice + ".");
  if (!picture.other_sizes.empty()) sentences.push_back(picture.other_sizes);
  return Html("<h2>What was searched</h2>\n<p>Blocks that start {}.</p>\n{}", describe_starts(picture),
              html_list(sentences));
}

}  // namespace

std::string html_page(const Picture& picture) {
  Html body = answer_section(picture);
  const bool found_any = picture.grid.cheapest() != nullptr;
  if (found_any) body += Html("<h2>Before you approve</h2>\n{}", html_list(picture.terms));
  body += question_section(picture);
  if (found_any) body += offers_section(picture);
  if (!picture.order.empty()) body += order_section(picture);
  if (!picture.grid.types.empty()) body += days_section(picture);
  body += search_section(picture);
  return Html(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{0}</title>
<style>{1}</style>
</head>
<body>
<main>
<h1>{0}</h1>
<p class="asked">Capacity Blocks on sale, as of {2}. A block is a set of machines reserved for fixed dates.</p>
{3}</main>
</body>
</html>
)",
              picture.title, Html(kPageStyle), describe_time(picture.clock.zone, picture.clock.now), body)
      .markup();
}

}  // namespace berth::cli
