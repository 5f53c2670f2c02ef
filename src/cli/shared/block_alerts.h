#pragma once

#include <string>

#include "buyer/watch/alerts.h"
#include "cli/shared/finder.h"

// The options and the words of `berth watch capacity`'s alerts about blocks.
namespace berth::cli {

// --before-start, --before-end and --before-cutoff. Give capacity_options() too.
Options alert_options();
Result<buyer::AlertLeads> read_alert_leads(const Arguments& arguments);

// The finder must outlive it.
buyer::BlockAlerts::Seller block_seller(const Finder& finder);

// " of prod (111122223333)", or nothing for the only account.
std::string account_label(const buyer::Origin& origin);

json::Object alert_json(const Arguments& arguments, const buyer::BlockAlert& alert);
std::string describe_alert(const Arguments& arguments, const buyer::BlockAlert& alert);

}  // namespace berth::cli
