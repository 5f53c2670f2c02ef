#include "api/market.h"
#include "base/core/text.h"
#include "cli/output/terminal.h"
#include "cli/shared/acting.h"
#include "cli/shared/api_calls.h"
#include "cli/shared/idle_terms.h"
#include "cli/shared/prices.h"

namespace berth::cli {
namespace {

constexpr const char* kWhereSubscriptionsShow = "berth subscription list";

Layout subscription_layout() {
  return {.table = {{"id"},
                    {"state"},
                    {"instance_type", "TYPE"},
                    {"zone"},
                    {"count"},
                    {"used"},
                    {"short_by", "SHORT"},
                    {"start"},
                    {"end"},
                    {"fee", "TOTAL"}},
          .when_empty = "No subscriptions.",
          .amounts = {"fee"}};
}

Result<api::SubscriptionQuery> read_subscription(const Arguments& arguments) {
  api::SubscriptionQuery terms{arguments.text("--instance-type"), arguments.text("--zone"),
                               arguments.text("--island")};
  terms.count = BERTH_TRY(arguments.integer("--count"));
  terms.months = BERTH_TRY(arguments.integer("--months"));
  terms.start = BERTH_TRY(time_if_given(arguments, "--start"));
  return terms;
}

std::string describe_free_term(const Arguments& arguments, const api::Quote& offer) {
  const std::int64_t time =
      gpu_seconds_of(arguments, offer.instance_type, offer.count, offer.end - offer.start);
  return fmt::format("Cost: {}.", describe_price({}, time));
}

Result<Exit> show_quote(const Arguments& arguments) {
  const client::ApiClient server = BERTH_TRY(open_api(arguments));
  const auto offer = fetch(server, api::kQuoteSubscription, BERTH_TRY(read_subscription(arguments)));
  if (!offer) return report_failure(offer.error(), kWhereSubscriptionsShow);
  Layout layout{.table = {{"instance_type"},
                          {"zone"},
                          {"count"},
                          {"months"},
                          {"start"},
                          {"end"},
                          {"discount_percent"},
                          {"rate", "PER NODE-HOUR"},
                          {"total"}},
                .amounts = {"rate", "total"}};
  if (hide_free_amounts(arguments, offer->document, layout)) {
    std::erase_if(layout.table, [](const Column& column) { return column.key == "discount_percent"; });
    note(describe_free_term(arguments, *offer));
    return show(arguments, offer->document, layout);
  }
  show(arguments, offer->document, layout);
  if (output_format(arguments) != Format::table) return Exit::done;
  print("\n");
  return show(arguments, json::encode(offer->instalments),
              {.table = {{"due"}, {"amount"}}, .amounts = {"amount"}});
}

// The total that is shown here goes with the order, so a price that has risen since is refused.
Result<> show_term(const Arguments& arguments, const api::Quote& offer) {
  note(fmt::format("{} x {} in {}, from {} until {}.", offer.count, offer.instance_type, offer.zone,
                   format_time(offer.start), format_time(offer.end)));
  const std::string cost = offer.total == Money()
                               ? describe_free_term(arguments, offer)
                               : fmt::format("Cost: {}, in {}.", dollars(offer.total),
                                             count_of(std::ssize(offer.instalments), "monthly instalment"));
  note(cost + " A subscription cannot be cancelled.");
  return check_max_cost(arguments, offer.total, dollars(offer.total));
}

Result<Exit> create_subscription(const Arguments& arguments) {
  const api::SubscriptionQuery terms = BERTH_TRY(read_subscription(arguments));
  const client::Tags tags = BERTH_TRY(read_tags(arguments));
  const auto offer = BERTH_TRY(open_api(arguments)).call(api::kQuoteSubscription, terms);
  if (!offer) return report_failure(offer.error(), kWhereSubscriptionsShow);
  BERTH_TRY(show_term(arguments, *offer));
  BERTH_TRY(note_idle_terms(arguments, api::Form::subscriptions));
  BERTH_TRY(confirm_unless_dry_run(arguments, "Buy it?"));
  const api::NewSubscription order{.instance_type = terms.instance_type,
                                   .zone = terms.zone,
                                   .island = terms.island,
                                   .count = terms.count,
                                   .months = terms.months,
                                   .start = terms.start,
                                   .max_total = offer->total,
                                   .tags = tags,
                                   .dry_run = arguments.flag("--dry-run")};
  return send_change(arguments, api::kCreateSubscription, order, {},
                     {.where_to_look = kWhereSubscriptionsShow, .layout = subscription_layout()});
}

Result<Exit> renew_subscription(const Arguments& arguments) {
  const std::string id = arguments.text("ID");
  const int months = BERTH_TRY(arguments.integer("--months"));
  const auto offer = BERTH_TRY(open_api(arguments)).call(api::kQuoteRenewal, {months}, {id});
  if (!offer) return report_failure(offer.error(), kWhereSubscriptionsShow);
  BERTH_TRY(show_term(arguments, *offer));
  BERTH_TRY(confirm_unless_dry_run(arguments, "Buy it?"));
  const api::NewRenewal order{
      .months = months, .max_total = offer->total, .dry_run = arguments.flag("--dry-run")};
  return send_change(arguments, api::kRenewSubscription, order, {id},
                     {.where_to_look = kWhereSubscriptionsShow, .layout = subscription_layout()});
}

Result<Exit> list_subscriptions(const Arguments& arguments) {
  return show_reservations(arguments, api::Form::subscriptions, subscription_layout());
}

}  // namespace

Commands subscription_commands() {
  const Option months{
      .name = "--months", .value = "N", .help = "The term", .choices = "1|12|36", .required = true};
  const Options terms{
      {.name = "--instance-type", .value = "TYPE", .help = "The type of node"},
      {.name = "--zone", .value = "ZONE", .help = "The zone"},
      {.name = "--island", .value = "NAME", .help = "One particular island, in place of a type and a zone"},
      {.name = "--count", .value = "N", .help = "How many nodes", .required = true},
      months,
      {.name = "--start", .value = "TIME", .help = "By default, now"}};
  const Options buying =
      Options{{.name = "--max-cost", .value = "USD", .help = "Refuse if the total is higher"},
              yes_option(),
              rehearsal_option()} +
      client_options();
  return {
      {.name = "subscription", .summary = "Rent nodes on one fabric of a Berth server by the month"},
      {.name = "subscription quote",
       .summary = "Show a subscription's price and instalments, if it fits",
       .options = terms + client_options(),
       .examples =
           {{"Eight nodes for a year",
             "berth subscription quote --instance-type p5.48xlarge --zone us-east-1a --count 8 --months 12"}},
       .run = show_quote},
      {.name = "subscription create",
       .summary = "Subscribe to nodes for 1, 12 or 36 months",
       .description =
           "Shows the total and asks first. Hand the nodes to a cluster with `berth cluster associate`. "
           "Exits with status 4 if there is no room.",
       .options = terms + Options{tag_option()} + buying,
       .examples = {{"In one particular island",
                     "berth subscription create --island east-a1 --count 8 --months 12"}},
       .run = create_subscription},
      {.name = "subscription list",
       .summary = "List subscriptions",
       .options = reservation_list_options(),
       .run = list_subscriptions},
      {.name = "subscription renew",
       .summary = "Add a term to a subscription, on the same nodes",
       .positionals = {{.name = "ID", .help = "From `berth subscription list`"}},
       .options = Options{months} + buying,
       .run = renew_subscription},
  };
}

}  // namespace berth::cli
