#pragma once

#include "buyer/finder/reservations.h"
#include "cli/shared/finder.h"

// The three queries that `berth watch` repeats. Each is defined in its command's file.
namespace berth::cli {

template <typename Record>
using FinderQuery = std::function<client::Outcome<client::Survey<Record>>(const Finder&)>;

Options capacity_options();
Result<FinderQuery<buyer::ListedReservation>> capacity_query(const Arguments& arguments);
json::Object capacity_json(const Arguments& arguments, const buyer::ListedReservation& listed);

Positional search_pattern();
Options search_options();
Result<FinderQuery<client::TypeInRegion>> search_query(const Arguments& arguments);

Options block_search_options();
Result<FinderQuery<client::BlockOffering>> block_query(const Arguments& arguments);

}  // namespace berth::cli
