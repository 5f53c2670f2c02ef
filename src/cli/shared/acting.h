#pragma once

#include <string>

#include "api/market.h"
#include "base/json/json.h"
#include "berth/client.h"
#include "cli/framework/client_options.h"
#include "providers/provider.h"

// What the commands that change something share.
namespace berth::cli {

// --yes, --dry-run and client_options().
Options acting_options();
Option platform_option();
Option identity_option();

// --tag, which read_tags() reads.
Option tag_option();
Result<client::Tags> read_tags(const Arguments& arguments);

// The region to act in when nothing else names one: --region, else the profile's, else a server's only one.
Result<std::string> acting_region(const Arguments& arguments, const client::Client& client);

// Looks in --region, or else in the profile's region and then in all the others.
Result<client::Reservation> locate_reservation(const Arguments& arguments, const client::Client& client,
                                               const std::string& id);
Result<client::Instance> locate_instance(const Arguments& arguments, const client::Client& client,
                                         const std::string& id);

// For a command that AWS has no match for. `on_aws` says what to use there.
Result<client::Client> open_berth_server(const Arguments& arguments, std::string_view on_aws);

// Client::viewpoint(). STS may be out of reach where EC2 is not: the account is then left empty, with a
// warning.
Result<client::Viewpoint> viewpoint_of(const client::Client& client);

// For judging one reservation, by the timetable with which it was sold.
Result<client::Viewpoint> viewpoint_of(const client::Client& client, const client::Reservation& reservation);

// A line on stderr for each: "cr-... is interruptible: ...".
void note_caveats(std::string_view subject, const std::vector<client::Caveat>& caveats);

// For a buyer::TimetableFollower.
void note_timetable_outage(const std::optional<client::Failure>& failure);

// Like confirm(), but a dry run needs no consent.
Result<> confirm_unless_dry_run(const Arguments& arguments, std::string_view question);

// Holds a fee to --max-cost, if that was given. A fee that is not known in dollars is refused.
Option max_cost_option();
Result<> check_max_cost(const Arguments& arguments, std::optional<Money> fee, std::string_view shown);

// Shows what a block or an extension costs, and holds that to --max-cost.
Result<> show_fee(const Arguments& arguments, const client::Client& client,
                  const client::BlockOffering& offering);

// Whether a block that is given back may be refunded, in whole or in part. Never on AWS.
bool refunds_blocks(const api::Catalog& policy);

// Prints what was bought. A table shows the offering's fee for people, and other formats exactly.
void print_purchase(const Arguments& arguments, json::Object record, const client::BlockOffering& offering);

// Reports a change that failed: Exit::not_obtained for want of capacity, else an error. `where_to_look`
// is the command that shows whether a change of unknown outcome was made.
Result<Exit> report_failure(const client::Failure& failure, std::string_view where_to_look);

// Ends a dry run that was allowed. Formats other than the table print `plan`, marked as a dry run.
enum class Checked : std::uint8_t {
  permission,               // of a change that needs no capacity
  permission_not_capacity,  // which is all that EC2's DryRun tries
  everything,               // a Berth server decided it, and kept nothing
};
Checked checked_by_purchase(const providers::Provider& provider);
Exit report_dry_run(const Arguments& arguments, json::Object plan, Checked checked);

}  // namespace berth::cli
