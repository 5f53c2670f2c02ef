#include "buyer/report/figures.h"

#include <algorithm>
#include <array>
#include <map>

namespace berth::buyer {
namespace {

constexpr std::string_view kTagGrouping = "tag:";

std::optional<std::string> grouping_key(const ReportEntry& entry, const std::string& grouping) {
  if (grouping == "month") return month_name(entry.month);
  if (grouping == "account") return entry.account;
  if (grouping == "type") return entry.instance_type;
  if (grouping == "reservation") return entry.reservation;
  const auto tag = entry.tags.find(grouping.substr(kTagGrouping.size()));
  if (tag != entry.tags.end()) return tag->second;
  return entry.has_all_tags ? std::optional<std::string>("") : std::nullopt;
}

}  // namespace

Figures& Figures::operator+=(const Figures& other) {
  committed = committed + other.committed;
  used = used + other.used;
  idle = idle + other.idle;
  upcoming = upcoming + other.upcoming;
  why_unknown.insert(other.why_unknown.begin(), other.why_unknown.end());
  return *this;
}

bool Figures::is_complete() const {
  const Worth all = committed + used + idle + upcoming;
  return all.gpu_hours.complete && all.cost.complete;
}

bool Figures::is_nothing() const {
  return is_complete() && committed.gpu_hours.known == 0 && committed.cost.known == MoneySum();
}

ReportEntry unseen_entry(Span month, Time now, std::string why) {
  const Worth past = month.start < now ? Worth::unknown() : Worth();
  const Worth ahead = now < month.end ? Worth::unknown() : Worth();
  return {.month = month.start, .figures = {Worth::unknown(), past, past, ahead, {std::move(why)}}};
}

Figure<MoneySum> share_of(std::span<const Prepayment> payments, Span part) {
  MoneySum share;
  Duration paid{};
  for (const Prepayment& payment : payments) {
    const Span common = payment.span.intersect(part);
    if (common.empty()) continue;
    const auto until = [&](Time time) {
      return payment.fee.scaled((time - payment.span.start).count(), payment.span.length().count());
    };
    share += until(common.end) - until(common.start);
    paid += common.length();
  }
  return {share, paid >= part.length()};
}

double hours_in(Span span) {
  return span.empty() ? 0 : static_cast<double>(span.length().count()) / static_cast<double>(kHour.count());
}

std::string month_name(Time month) {
  return format_time(month).substr(0, 7);
}

bool is_grouping(std::string_view name) {
  constexpr std::array kPlain{"month", "account", "type", "reservation"};
  return std::ranges::count(kPlain, name) > 0 || (name.starts_with(kTagGrouping) && name != kTagGrouping);
}

std::vector<ReportSum> sum_by(std::span<const ReportEntry> entries, std::span<const std::string> groupings) {
  std::map<std::vector<std::pair<bool, std::string>>, ReportSum> sums;
  for (const ReportEntry& entry : entries) {
    std::vector<std::optional<std::string>> keys;
    std::vector<std::pair<bool, std::string>> place;
    for (const std::string& grouping : groupings) {
      const std::optional<std::string>& key = keys.emplace_back(grouping_key(entry, grouping));
      // Accounts whose ids could not be asked for still differ by name.
      place.emplace_back(!key, key.value_or(grouping == "account" ? entry.account_name : ""));
    }
    ReportSum& sum = sums.try_emplace(std::move(place), ReportSum{std::move(keys)}).first->second;
    if (std::ranges::count(groupings, "account") > 0) sum.account_name = entry.account_name;
    sum.figures += entry.figures;
  }
  std::vector<ReportSum> rows;
  rows.reserve(sums.size());
  for (auto& [place, sum] : sums) rows.push_back(std::move(sum));
  return rows;
}

}  // namespace berth::buyer
