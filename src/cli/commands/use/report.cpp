#include "buyer/report/report.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "base/core/text.h"
#include "base/core/time_zone.h"
#include "base/json/codec.h"
#include "base/os/file.h"
#include "buyer/journal.h"
#include "cli/output/terminal.h"
#include "cli/shared/api_calls.h"
#include "cli/shared/finder.h"

namespace berth::cli {
namespace {

using buyer::Figure;
using buyer::Figures;
using buyer::ReportSum;
using Groupings = std::vector<std::string>;

constexpr std::size_t kMostReportMonths = 36;
constexpr const char* kUnknownCell = "unknown";

struct ReportPart {
  std::string_view name;
  buyer::Worth Figures::* worth;
};
constexpr auto kReportParts = std::to_array<ReportPart>({{"committed", &Figures::committed},
                                                         {"used", &Figures::used},
                                                         {"idle", &Figures::idle},
                                                         {"upcoming", &Figures::upcoming}});

Result<std::optional<Time>> read_month(const Arguments& arguments, std::string_view option) {
  if (!arguments.has(option)) return std::nullopt;
  const std::string text = arguments.text(option);
  const Result<Time> start = parse_time(text + "-01");
  if (text.size() != 7 || !start) return fail("{} must be like 2027-01, not {}", option, quote(text));
  return *start;
}

Result<std::vector<Span>> months_between(Time first, Time last) {
  const TimeZone utc;
  std::vector<Span> months{utc.month_of(first)};
  if (last < months.front().start)
    return fail("--through must not be before the first month, {}", buyer::month_name(first));
  while (months.back().end <= last) {
    if (months.size() == kMostReportMonths)
      return fail("a report covers at most {} months", kMostReportMonths);
    months.push_back(utc.month_of(months.back().end));
  }
  return months;
}

Result<Groupings> read_groupings(const Arguments& arguments) {
  if (!arguments.has("--by")) return Groupings{"month", "account"};
  const Groupings& groupings = arguments.list("--by");
  const auto odd = std::ranges::find_if_not(groupings, buyer::is_grouping);
  if (odd == groupings.end() && !groupings.empty()) return groupings;
  return fail("--by takes month, account, type, reservation and tag:KEY, not {}",
              quote(groupings.empty() ? "" : *odd));
}

// A report makes no journal, and without one it only knows fewer fees.
std::vector<buyer::Order> orders_on_this_machine() {
  const auto read = []() -> Result<std::vector<buyer::Order>> {
    const std::string folder = BERTH_TRY(buyer::Journal::default_folder());
    if (!os::exists(folder)) return {};
    return BERTH_TRY(buyer::Journal::open(folder)).orders();
  };
  Result<std::vector<buyer::Order>> orders = read();
  if (!orders) warn("the fees in the journal are left out: " + orders.error().message);
  return std::move(orders).value_or(std::vector<buyer::Order>());
}

json::Value exact_value(double gpu_hours) {
  return std::round(gpu_hours * 1e6) / 1e6;
}

json::Value exact_value(MoneySum cost) {
  return json::encode(cost);
}

// A spreadsheet would add up an empty cell as 0, so only JSON and YAML have null.
json::Object report_record(const ReportSum& sum, const Groupings& groupings, Format format) {
  const json::Value unknown = format == Format::csv ? json::Value(kUnknownCell) : json::Value();
  json::Object record;
  for (std::size_t i = 0; i < groupings.size(); ++i) {
    record[groupings[i]] = sum.keys[i] ? json::Value(*sum.keys[i]) : unknown;
    if (groupings[i] == "account") record["account_name"] = sum.account_name;
  }
  json::Object at_least;
  const auto add = [&](const std::string& key, const auto& figure) {
    record[key] = figure.complete ? exact_value(figure.known) : unknown;
    at_least[key] = exact_value(figure.known);
  };
  for (const auto& [name, worth] : kReportParts) add(fmt::format("{}_cost", name), (sum.figures.*worth).cost);
  for (const auto& [name, worth] : kReportParts)
    add(fmt::format("{}_gpu_hours", name), (sum.figures.*worth).gpu_hours);
  for (const auto& figure : at_least)
    record[fmt::format("{}_at_least", std::string(figure.key()))] = figure.value();
  record["why_unknown"] = json::Array(sum.figures.why_unknown.begin(), sum.figures.why_unknown.end());
  return record;
}

void print_report_records(const std::vector<ReportSum>& sums, const Groupings& groupings, Format format) {
  Layout layout;
  const ReportSum blank{std::vector<std::optional<std::string>>(groupings.size())};
  for (const auto& field : report_record(blank, groupings, format)) layout.csv.emplace_back(field.key());
  json::Array records;
  for (const ReportSum& sum : sums) records.push_back(report_record(sum, groupings, format));
  print_records(format, records, layout);
}

template <typename T>
std::string figure_cell(const Figure<T>& figure, const std::string& known) {
  if (figure.complete) return known;
  return figure.known == T{} ? kUnknownCell : fmt::format("{} + {}", known, kUnknownCell);
}

std::string key_cell(const ReportSum& sum, const Groupings& groupings, std::size_t i) {
  const std::string key = sum.keys[i].value_or(kUnknownCell);
  if (groupings[i] == "account" && !sum.account_name.empty()) return describe_origin({sum.account_name, key});
  return key.empty() ? "(none)" : key;
}

void print_report_table(const std::vector<ReportSum>& sums, const Figures& total, const Groupings& groupings,
                        bool in_dollars) {
  Layout layout;
  for (const std::string& grouping : groupings) layout.table.push_back({grouping, heading_for(grouping)});
  for (const ReportPart& part : kReportParts) {
    layout.table.push_back({std::string(part.name)});
    layout.hours.emplace_back(part.name);
  }
  json::Array rows;
  const auto add_row = [&](json::Object row, const Figures& figures) {
    for (const auto& [name, worth] : kReportParts) {
      const auto& [hours, cost] = figures.*worth;
      row[name] = in_dollars ? figure_cell(cost, dollars(cost.known))
                             : figure_cell(hours, fmt::format("{:.2f}", hours.known));
    }
    rows.push_back(std::move(row));
  };
  for (const ReportSum& sum : sums) {
    json::Object row;
    for (std::size_t i = 0; i < groupings.size(); ++i) row[groupings[i]] = key_cell(sum, groupings, i);
    add_row(std::move(row), sum.figures);
  }
  if (sums.size() > 1) add_row({{groupings.front(), "Total"}}, total);
  print(in_dollars ? "US dollars\n" : "GPU-hours\n");
  print_records(Format::table, rows, layout);
}

void print_report_tables(const std::vector<ReportSum>& sums, const Groupings& groupings) {
  if (sums.empty()) return print("Nothing was reserved.\n");
  Figures total;
  for (const ReportSum& sum : sums) total += sum.figures;
  const Figure<MoneySum> cost = total.committed.cost;
  if (!cost.complete || cost.known != MoneySum()) {
    print_report_table(sums, total, groupings, true);
    print("\n");
  }
  print_report_table(sums, total, groupings, false);
}

// A line for each reason, with the first few of the accounts or reservations that it holds for.
void explain_unknowns(const std::vector<buyer::ReportEntry>& entries) {
  constexpr std::size_t kMostNamed = 3;
  std::map<std::string, std::set<std::string>> accounts;
  std::map<std::string, std::set<std::string>> reservations;
  for (const buyer::ReportEntry& entry : entries) {
    for (const std::string& why : entry.figures.why_unknown) {
      if (entry.reservation) {
        reservations[why].insert(*entry.reservation);
      } else {
        accounts[why].insert(entry.account_name.empty() ? entry.account.value_or("") : entry.account_name);
      }
    }
  }
  accounts.merge(reservations);  // where a whole account has the reason, its reservations go unnamed
  std::vector<std::string> lines;
  for (const auto& [why, names] : accounts) {
    std::vector<std::string> named(names.begin(), names.end());
    named.resize(std::min(named.size(), kMostNamed));
    if (named.size() < names.size()) named.push_back(fmt::format("and {} more", names.size() - named.size()));
    lines.push_back(printable(fmt::format("{}: {}", join(named, ", "), why)));
  }
  if (!lines.empty()) warn("some figures are unknown\n  " + join(lines, "\n  "));
}

// A misspelt key would put everything under (none).
void warn_of_unused_tags(const std::vector<buyer::ReportEntry>& entries, const Groupings& groupings) {
  constexpr std::string_view kPrefix = "tag:";
  if (std::ranges::none_of(entries, &buyer::ReportEntry::has_all_tags)) return;
  std::set<std::string> keys;
  for (const buyer::ReportEntry& entry : entries) {
    for (const auto& tag : entry.tags) keys.insert(tag.first);
  }
  for (const std::string& grouping : groupings) {
    if (!grouping.starts_with(kPrefix)) continue;
    const std::string key = grouping.substr(kPrefix.size());
    if (keys.contains(key)) continue;
    const auto alike =
        std::ranges::find(keys, to_lower(key), [](const std::string& it) { return to_lower(it); });
    warn(fmt::format("no reservation in this report is known to have the tag {}{}", quote(key),
                     alike == keys.end() ? "" : fmt::format("; did you mean {}?", quote(*alike))));
  }
}

Result<Exit> show_report(const Arguments& arguments) {
  const Groupings groupings = BERTH_TRY(read_groupings(arguments));
  const std::optional<Time> month = BERTH_TRY(read_month(arguments, "--month"));
  const std::optional<Time> through = BERTH_TRY(read_month(arguments, "--through"));
  const bool all_accounts = arguments.flag("--all-accounts");
  if (all_accounts && arguments.has("--profiles")) return fail("give --all-accounts or --profiles, not both");
  const Finder finder = BERTH_TRY(open_finder(arguments));
  const buyer::Accounts accounts = BERTH_TRY(identify_accounts(finder));
  if (accounts.known.empty()) return report_regions(arguments, accounts.unknown);
  const client::Viewpoint& first = accounts.known.front().viewpoint;
  if (all_accounts && !first.on_berth)
    return fail("--all-accounts is for a Berth server's operator; on AWS, name the accounts with --profiles");

  const Time start = month.value_or(first.now);
  const buyer::ReportQuery query{BERTH_TRY(months_between(start, through.value_or(start))), finder.regions,
                                 all_accounts, arguments.flag("--gpu-only")};
  const buyer::Report report = BERTH_TRY(buyer::make_report(accounts, query, orders_on_this_machine()));
  const Exit status = BERTH_TRY(report_regions(arguments, report.regions));
  const std::vector<ReportSum> sums = buyer::sum_by(report.entries, groupings);
  if (const Format format = output_format(arguments); format == Format::table) {
    print_report_tables(sums, groupings);
  } else {
    print_report_records(sums, groupings, format);
  }
  for (const std::string& line : report.notes) note(line);
  explain_unknowns(report.entries);
  warn_of_unused_tags(report.entries, groupings);
  return report.has_gap && arguments.flag("--strict") ? Exit::incomplete : status;
}

}  // namespace

Commands report_commands() {
  return {{
      .name = "report",
      .summary = "Report reserved, used and idle time in dollars and GPU-hours",
      .description =
          "Committed is all reserved time: what was used, what was idle and what is upcoming. A block's fee "
          "is spread over its time, and months are in UTC. On AWS, past use needs EC2 Capacity Manager. A "
          "figure that cannot be found out says unknown, and stderr says why.",
      .options =
          Options{
              {.name = "--month", .value = "YYYY-MM", .help = "The first or only month; by default this one"},
              {.name = "--through", .value = "YYYY-MM", .help = "The last month"},
              {.name = "--by",
               .value = "WHAT",
               .help =
                   "Sum by any of month, account, type, reservation and tag:KEY; by default the first two",
               .repeat = Repeat::list},
              {.name = "--gpu-only", .help = "Leave out types that have no accelerator"},
              profiles_option(),
              all_accounts_option()} +
          finder_options(),
      .examples = {{"This month", "berth report"},
                   {"A quarter of two accounts by team, for a spreadsheet",
                    "berth report --profiles research,prod --month 2027-01 --through 2027-03 "
                    "--by month,account,tag:team -o csv"}},
      .run = show_report,
  }};
}

}  // namespace berth::cli
