#include "buyer/report/report.h"

#include <algorithm>
#include <optional>

#include "buyer/report/aws_books.h"
#include "buyer/report/server_books.h"

namespace berth::buyer {
namespace {

using Statuses = std::vector<client::RegionStatus>;

template <typename Books>
std::vector<Books> those_read(std::vector<std::optional<Books>> books) {
  std::vector<Books> read;
  for (std::optional<Books>& one : books) {
    if (one) read.push_back(*std::move(one));
  }
  return read;
}

// One entry a month for each profile with a gap.
void add_gap_entries(const Accounts& accounts, const ReportQuery& query, Report& report) {
  std::set<std::string> profiles;
  for (const client::RegionStatus& status : report.regions) {
    if (!status.is_gap() || !profiles.insert(status.profile).second) continue;
    const auto account = std::ranges::find_if(
        accounts.known, [&](const KnownAccount& it) { return it.origin.profile == status.profile; });
    const bool is_known = account != accounts.known.end();
    for (const Span month : query.months) {
      const Time now = (is_known ? *account : accounts.known.front()).viewpoint.now;
      ReportEntry& entry = report.entries.emplace_back(unseen_entry(
          month, now,
          status.region.empty() ? "the account could not be asked" : "a region could not be asked"));
      if (is_known) entry.account = account->viewpoint.account_id;
      entry.account_name = status.profile;
    }
  }
}

}  // namespace

bool ReportQuery::covers(const std::string& region) const {
  return regions.empty() || std::ranges::count(regions, region) > 0;
}

Outcome<Report> make_report(const Accounts& accounts, const ReportQuery& query,
                            std::span<const Order> orders) {
  if (accounts.known.empty()) return Report{.regions = accounts.unknown};
  std::vector<std::optional<AwsBooks>> on_aws(accounts.known.size());
  std::vector<std::optional<ServerBooks>> on_servers(accounts.known.size());
  Report report;
  report.regions = BERTH_TRY(for_each_account(accounts, [&](std::size_t i) -> Outcome<Statuses> {
    const KnownAccount& account = accounts.known[i];
    if (account.viewpoint.on_berth)
      return on_servers[i].emplace(BERTH_TRY(read_server_books(account, query))).regions;
    return on_aws[i].emplace(BERTH_TRY(read_aws_books(account, query))).listed.regions;
  }));
  add_aws_entries(those_read(std::move(on_aws)), query, orders, report);
  add_server_entries(those_read(std::move(on_servers)), query, report);
  add_gap_entries(accounts, query, report);
  std::erase_if(report.entries, [](const ReportEntry& entry) { return entry.figures.is_nothing(); });
  return report;
}

}  // namespace berth::buyer
