#pragma once

#include <set>
#include <string>

#include "buyer/orders/acquire.h"
#include "buyer/schedule.h"
#include "cli/shared/finder.h"

// What plan, acquire, orders, keep and idle share.
namespace berth::cli {

// The options that describe a need, which read_need() lays over `need`.
Options need_options();
Result<buyer::Need> read_need(const Arguments& arguments, buyer::Need need);

Result<> check_not_too_late(const buyer::Need& need, Time now);

// For a command that keeps trying: --poll, --once, a --timeout for the whole run, and finder_options().
Options standing_options();

// With a deadline for each call that suits standing_options().
Result<client::Client> open_standing_client(const Arguments& arguments);
Result<buyer::Account> open_standing_account(const Arguments& arguments);

Result<buyer::Account> open_account(const client::Client& client);
Result<buyer::Journal> open_journal();

// As standing_options() say.
Result<buyer::Schedule> read_schedule(const Arguments& arguments);

// Writes to stderr whatever was not also said in the pass before, so that a long watch stays quiet.
class ProgressLog {
 public:
  void say(const std::string& line);
  void next_pass();

 private:
  std::set<std::string> before_;
  std::set<std::string> now_;
};

// Like confirm(), but with no terminal the answer is yes: for changes that the command line already spells
// out.
Result<> confirm_if_attended(const Arguments& arguments, std::string_view question);

// An amount as text: for people in a table, exact otherwise. One that is not known is "unknown", or null.
json::Value amount_json(Format format, std::optional<Money> amount);

// "block: 16 x p5.48xlarge in us-east-1a, from ... until ..., $147,947.52"
std::string describe_plan(const buyer::Plan& plan);

json::Object step_json(Format format, const buyer::PlanStep& step);
json::Object order_json(Format format, const buyer::Order& order);

// The whole order, or as a table or CSV, its purchases.
void print_order(Format format, const buyer::Order& order);

}  // namespace berth::cli
