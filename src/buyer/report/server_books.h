#pragma once

#include <span>
#include <string>
#include <vector>

#include "api/billing.h"
#include "api/reservations.h"
#include "buyer/report/report.h"

// A Berth server's bill has the past, and its reservations have what is to come.
namespace berth::buyer {

struct ServerBooks {
  std::string account_id;
  std::string account_name;
  std::vector<client::RegionStatus> regions;
  std::vector<api::Reservation> reservations;  // those that have ended too, but none that is another's
  std::vector<api::Bill> bills;                // by reservation, for each of the query's months
};

Outcome<ServerBooks> read_server_books(const KnownAccount& account, const ReportQuery& query);

void add_server_entries(std::span<const ServerBooks> accounts, const ReportQuery& query, Report& report);

}  // namespace berth::buyer
