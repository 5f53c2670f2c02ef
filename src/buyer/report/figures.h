#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/core/money.h"
#include "base/core/time.h"
#include "berth/records.h"

// The arithmetic of `berth report`, in which any number may be unknown.
namespace berth::buyer {

// By default a known 0. One that is not complete is at least `known`.
template <typename T>
struct Figure {
  T known{};
  bool complete = true;

  static Figure unknown() { return {T{}, false}; }
  Figure operator+(const Figure& other) const { return {known + other.known, complete && other.complete}; }
};

// So much reserved time, and what it costs.
struct Worth {
  Figure<double> gpu_hours;
  Figure<MoneySum> cost;

  static Worth unknown() { return {Figure<double>::unknown(), Figure<MoneySum>::unknown()}; }
  Worth operator+(const Worth& other) const { return {gpu_hours + other.gpu_hours, cost + other.cost}; }
};

struct Figures {
  Worth committed;  // the sum of the next three, which may be known when they are not
  Worth used;
  Worth idle;
  Worth upcoming;
  std::set<std::string> why_unknown;

  Figures& operator+=(const Figures& other);
  bool is_complete() const;
  bool is_nothing() const;  // every figure is known to be 0
};

// One reservation in one month. Or it stands for whatever could not be seen, and has no reservation.
struct ReportEntry {
  Time month{};
  std::optional<std::string> account;
  std::string account_name;
  std::optional<std::string> reservation;
  std::optional<std::string> instance_type;
  client::Tags tags;
  bool has_all_tags = false;
  Figures figures;
};

// For what may have been reserved in the month, where nobody could look.
ReportEntry unseen_entry(Span month, Time now, std::string why);

// Paid ahead, for a span of time.
struct Prepayment {
  Span span;
  Money fee;
};

// What the payments give for `part`, by the second. The shares of consecutive parts add up exactly.
// It is incomplete if some of the time has no payment.
Figure<MoneySum> share_of(std::span<const Prepayment> payments, Span part);

double hours_in(Span span);  // 0 if it is empty

// 2027-01
std::string month_name(Time month);

// What a report can be summed by: month, account, type, reservation or tag:KEY.
bool is_grouping(std::string_view name);

struct ReportSum {
  // One for each grouping: nothing if it is unknown, and empty for a tag that is not set.
  std::vector<std::optional<std::string>> keys;
  std::string account_name;  // if the account is one of the groupings
  Figures figures;
};

// In the order of their keys, with those that are unknown last.
std::vector<ReportSum> sum_by(std::span<const ReportEntry> entries, std::span<const std::string> groupings);

}  // namespace berth::buyer
