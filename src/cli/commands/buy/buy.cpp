#include "base/core/text.h"
#include "buyer/finder/offering_notes.h"
#include "cli/output/ec2_json.h"
#include "cli/output/output.h"
#include "cli/output/terminal.h"
#include "cli/shared/acting.h"
#include "cli/shared/idle_terms.h"
#include "client/training_plans.h"
#include "providers/provider.h"

namespace berth::cli {
namespace {

Result<> allow_unknown_cost(const Arguments& arguments, const client::Client& client) {
  if (arguments.has("--max-cost") || !(arguments.flag("--yes") || arguments.flag("--dry-run"))) {
    return fail(
        "not bought: the fee of {} is unknown, because no search on this machine showed it. Find it with "
        "`berth capacity-blocks`, or give --yes without --max-cost to pay whatever it is.",
        quote(arguments.text("OFFERING")));
  }
  const bool is_refunded = refunds_blocks(BERTH_TRY(catalog_of(client)));
  warn(fmt::format("no search on this machine showed this offering, so its fee is unknown.{}",
                   is_refunded ? "" : " A block cannot be refunded."));
  return {};
}

json::Object bought_json(const client::Reservation& block,
                         const std::optional<client::BlockOffering>& offering) {
  json::Object record{{"reservation_id", block.id},
                      {"instance_type", block.instance_type},
                      {"instance_count", block.size == 0 && offering ? offering->count : block.size},
                      {"region", block.region},
                      {"availability_zone", block.zone},
                      {"start_date", time_text(block.start)},
                      {"end_date", time_text(block.end)},
                      {"state", block.state}};
  if (offering)
    record.insert({{"upfront_fee", offering->upfront_fee}, {"currency_code", offering->currency}});
  const bool is_racks = offering && offering->ultraserver_count > 0;
  if (is_racks) {
    record["instance_type"] = offering->instance_type;
    record["instance_count"] = offering->count;
    record.insert({{"ultraserver_type", offering->ultraserver_type},
                   {"ultraserver_count", offering->ultraserver_count}});
  }
  if (is_racks || !block.sibling_ids.empty()) {
    json::Array ids(block.sibling_ids.begin(), block.sibling_ids.end());
    ids.emplace(ids.begin(), block.id);
    record["reservation_ids"] = std::move(ids);
  }
  return record;
}

Result<Exit> buy(const Arguments& arguments) {
  if (client::is_training_plan_offering(arguments.text("OFFERING"))) {
    return fail(
        "not bought: that is a SageMaker training plan, which only SageMaker can use. `berth capacity-blocks "
        "--training-plans` prints the aws command that buys it.");
  }
  const client::BlockPurchase purchase{.offering_id = arguments.text("OFFERING"),
                                       .platform = arguments.text("--platform"),
                                       .tags = BERTH_TRY(read_tags(arguments)),
                                       .dry_run = arguments.flag("--dry-run")};
  const client::Client client = BERTH_TRY(open_client(arguments));
  const auto offering = buyer::recall_offering(buyer::cache_folder(), purchase.offering_id);
  if (offering && arguments.has("--region") && arguments.text("--region") != offering->region) {
    return fail("that offering is in {}, not {}", offering->region, arguments.text("--region"));
  }
  BERTH_TRY(offering ? show_fee(arguments, client, *offering) : allow_unknown_cost(arguments, client));
  if (offering) {
    for (const client::Caveat& caveat : client::caveats_of(*offering)) warn("this offering " + caveat.text);
  }
  const auto provider = BERTH_TRY(providers::open(client));
  if (purchase.platform != client::kLinux && provider->capabilities().bills_extras)
    warn(providers::system_charge(purchase.platform));
  BERTH_TRY(note_idle_terms(client, api::Form::blocks));
  const std::string region = offering ? offering->region : BERTH_TRY(acting_region(arguments, client));
  BERTH_TRY(confirm_unless_dry_run(arguments, "Buy it?"));

  const client::Outcome<client::Reservation> block = provider->purchase_block(region, purchase);
  if (!block) return report_failure(block.error(), "berth capacity --blocks --regions " + region);
  if (purchase.dry_run) {
    return report_dry_run(
        arguments, offering ? offering_json(*offering) : json::Object{{"offering_id", purchase.offering_id}},
        checked_by_purchase(*provider));
  }
  if (offering) {
    print_purchase(arguments, bought_json(*block, offering), *offering);
  } else {
    print_record(output_format(arguments), bought_json(*block, offering));
  }
  const client::Phase phase = client::phase_of(block->state);
  if (phase == client::Phase::failed) {
    const bool unpaid = client::state_of(block->state) == client::ReservationState::payment_failed;
    return stop(Exit::not_obtained, unpaid ? "the payment failed" : "the purchase failed");
  }
  if (phase == client::Phase::unpaid) {
    note(
        "AWS takes up to 12 hours to settle the payment, and releases the block if it fails. "
        "`berth capacity --blocks` shows the state.");
  }
  return Exit::done;
}

}  // namespace

Commands buy_commands() {
  return {{
      .name = "buy",
      .summary = "Buy one Capacity Block that capacity-blocks listed, paid ahead",
      .description =
          "Shows the fee and asks first. A purchase that may have reached AWS is never sent again. Exits "
          "with status 4 if the offering is gone.",
      .positionals = {{.name = "OFFERING", .help = "An id from `berth capacity-blocks`"}},
      .options = Options{max_cost_option(), platform_option(), tag_option()} + acting_options(),
      .examples = {{"See the fee, then decide", "berth buy cb-0123456789abcdef0"},
                   {"In a script", "berth buy cb-0123456789abcdef0 --max-cost 120000 --yes -o json"}},
      .run = buy,
  }};
}

}  // namespace berth::cli
