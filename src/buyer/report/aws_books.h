#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "buyer/report/report.h"
#include "client/reservation_history.h"

// On AWS no one source knows enough. EC2 lists what is reserved now, Capacity Manager has recorded what was
// reserved and used, and of a block's fee only its buyer kept a note.
namespace berth::buyer {

struct AwsBooks {
  KnownAccount account;
  client::Survey<Reservation> listed;
  Outcome<client::CapacityManager> manager;
  std::map<Time, std::vector<client::RecordedReservation>> history;  // by month
  std::set<std::string> recorded_earlier;  // an organization's accounts with a record before those months
};

Outcome<AwsBooks> read_aws_books(const KnownAccount& account, const ReportQuery& query);

// Asks for the hardware, prices and extensions that the entries need.
void add_aws_entries(std::span<const AwsBooks> accounts, const ReportQuery& query,
                     std::span<const Order> orders, Report& report);

}  // namespace berth::buyer
