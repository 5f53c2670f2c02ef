#include "base/core/text.h"
#include "cli/api_calls.h"
#include "cli/output/terminal.h"
#include "cli/shared/acting.h"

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
          .when_empty = "No subscriptions."};
}

Query terms_of(const Arguments& arguments) {
  return query_of(arguments, {"--instance-type", "--zone", "--island", "--count", "--months", "--start"});
}

Result<Exit> show_quote(const Arguments& arguments) {
  const client::ApiClient api = BERTH_TRY(open_api(arguments));
  const client::Outcome<Json> offer = api.get("/v1/subscription-quote", terms_of(arguments));
  if (!offer) return report_failure(offer.error(), kWhereSubscriptionsShow);
  show(arguments, *offer,
       {.table = {{"instance_type"},
                  {"zone"},
                  {"count"},
                  {"months"},
                  {"start"},
                  {"end"},
                  {"discount_percent"},
                  {"rate", "PER NODE-HOUR"},
                  {"total"}}},
       {"rate", "total"});
  if (output_format(arguments) != Format::table) return Exit::done;
  print("\n");
  return show(arguments, (*offer)["instalments"], {.table = {{"due"}, {"amount"}}}, {"amount"});
}

// The total that was shown goes with the order, so a price that has risen since is refused.
Result<Exit> buy_term(const Arguments& arguments, std::string_view quote_path, const Query& terms,
                      Change order) {
  const client::ApiClient api = BERTH_TRY(open_api(arguments));
  const client::Outcome<Json> quoted = api.get(quote_path, terms);
  if (!quoted) return report_failure(quoted.error(), kWhereSubscriptionsShow);
  const Json& offer = *quoted;
  note(fmt::format("{} x {} in {}, from {} until {}.", offer["count"].integer(),
                   offer["instance_type"].text(), offer["zone"].text(), offer["start"].text(),
                   offer["end"].text()));
  note(fmt::format("Cost: {}, in {}. A subscription cannot be cancelled.", in_dollars(offer["total"]),
                   count_of(std::ssize(offer["instalments"].items()), "monthly instalment")));
  if (arguments.has("--max-cost")) {
    const Money limit = BERTH_TRY(arguments.money("--max-cost"));
    const Money total = BERTH_TRY(parse_money(offer["total"].text()));
    if (total > limit)
      return fail("not bought: {} is not within --max-cost {}", dollars(total), dollars(limit));
  }
  BERTH_TRY(confirm_unless_dry_run(arguments, "Buy it?"));
  order.body.set("max_total", offer["total"]);
  return send_change(arguments, order, subscription_layout(), {"fee"});
}

Result<Exit> create_subscription(const Arguments& arguments) {
  Json body = BERTH_TRY(body_of(arguments, {"--instance-type", "--zone", "--island", "--start"},
                                {"--count", "--months"}, {"--dry-run"}));
  const client::Tags tags = BERTH_TRY(read_tags(arguments));
  body.set("tags", Json::object_of({tags.begin(), tags.end()}));
  return buy_term(arguments, "/v1/subscription-quote", terms_of(arguments),
                  {"POST", "/v1/subscriptions", body, kWhereSubscriptionsShow});
}

Result<Exit> renew_subscription(const Arguments& arguments) {
  const Json body = BERTH_TRY(body_of(arguments, {}, {"--months"}, {"--dry-run"}));
  const std::string path = path_to("/v1/reservations/", arguments, "ID");
  return buy_term(arguments, path + "/renewal-quote", query_of(arguments, {"--months"}),
                  {"POST", path + "/renewals", body, kWhereSubscriptionsShow});
}

Result<Exit> list_subscriptions(const Arguments& arguments) {
  Query query = query_of(arguments, {"--account"}, {"--all-accounts", "--history"});
  query.emplace_back("form", "subscriptions");
  return show_list(arguments, "/v1/reservations", query, "reservations", subscription_layout(), {"fee"});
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
      {.name = "subscription",
       .summary = "Take nodes in one island of a Berth server by the month",
       .section = Section::buy},
      {.name = "subscription quote",
       .summary = "Show a subscription's price and instalments, if it fits",
       .section = Section::buy,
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
       .section = Section::buy,
       .options = terms + Options{tag_option()} + buying,
       .examples = {{"In one particular island",
                     "berth subscription create --island east-a1 --count 8 --months 12"}},
       .run = create_subscription},
      {.name = "subscription list",
       .summary = "List subscriptions",
       .section = Section::buy,
       .options = Options{{.name = "--history", .help = "Include those that have ended"},
                          account_option(),
                          all_accounts_option()} +
                  client_options(),
       .run = list_subscriptions},
      {.name = "subscription renew",
       .summary = "Add a term to a subscription, on the same nodes",
       .section = Section::buy,
       .positionals = {{.name = "ID", .help = "From `berth subscription list`"}},
       .options = Options{months} + buying,
       .run = renew_subscription},
  };
}

}  // namespace berth::cli
