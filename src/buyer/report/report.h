#pragma once

#include <span>
#include <string>
#include <vector>

#include "buyer/finder/accounts.h"
#include "buyer/orders/order.h"
#include "buyer/report/figures.h"

// What accounts committed to reserved capacity, and how much of it they used.
namespace berth::buyer {

struct ReportQuery {
  std::vector<Span> months;          // in UTC, and in order
  std::vector<std::string> regions;  // empty for all
  bool all_accounts = false;         // of a Berth server, for its operator
  bool gpu_only = false;

  bool covers(const std::string& region) const;
};

struct Report {
  std::vector<ReportEntry> entries;
  std::vector<client::RegionStatus> regions;
  std::vector<std::string> notes;  // how the figures are to be read
  bool has_gap = false;            // beside those in `regions`: a figure is unknown because a call failed
};

// A reservation counts once, as its owner's where the owner was asked. What could not be asked has entries
// too, whose figures are unknown. `orders` supply fees that AWS does not reveal.
Outcome<Report> make_report(const Accounts& accounts, const ReportQuery& query,
                            std::span<const Order> orders);

}  // namespace berth::buyer
