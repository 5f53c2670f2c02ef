#include <algorithm>

#include "base/core/text.h"
#include "cli/output/ec2_json.h"
#include "cli/output/terminal.h"
#include "cli/shared/acting.h"
#include "cli/shared/ids.h"

namespace berth::cli {
namespace {

using client::BlockOffering;

Result<Exit> show_extension(const Arguments& arguments, const client::Reservation& block,
                            const BlockOffering& offering, const client::BlockExtension& extension) {
  print_purchase(arguments,
                 {{"reservation_id", block.id},
                  {"offering_id", offering.id},
                  {"start_date", format_time(extension.start.value_or(offering.start))},
                  {"end_date", format_time(extension.end.value_or(offering.end))},
                  {"upfront_fee", offering.upfront_fee},
                  {"currency_code", offering.currency},
                  {"status", extension.status}},
                 offering);
  const client::Payment payment = client::payment_of(extension);
  if (payment == client::Payment::failed) return stop(Exit::not_obtained, "the payment failed");
  if (payment == client::Payment::pending) {
    note("The block's end moves only once AWS has settled the payment. `berth capacity --blocks` shows it.");
  }
  return Exit::done;
}

Result<int> extension_hours(const Arguments& arguments) {
  if (arguments.has("--days") == arguments.has("--hours"))
    return fail("say how much longer, with --days or --hours");
  if (arguments.has("--hours")) return arguments.integer("--hours", 1, client::kLongestBlockDays * 24);
  return BERTH_TRY(arguments.integer("--days", 1, client::kLongestBlockDays)) * 24;
}

Result<Exit> extend(const Arguments& arguments) {
  const int hours = BERTH_TRY(extension_hours(arguments));
  const std::string id = arguments.text("RESERVATION");
  BERTH_TRY(check_reservation_id(id, {.for_subscription = "Add a term with `berth subscription renew`.",
                                      .for_pods = "Move its end with `berth pods modify --end`."}));
  const client::Client client = BERTH_TRY(open_client(arguments));
  const client::Reservation block = BERTH_TRY(locate_reservation(arguments, client, id));
  if (!block.is_block) {
    return fail(
        "{} is not a Capacity Block. `aws ec2 modify-capacity-reservation` moves a reservation's end.", id);
  }
  const client::Viewpoint viewpoint = BERTH_TRY(viewpoint_of(client));
  const client::Usability use = client::usability_of(block, viewpoint);
  if (use.has(client::Caveat::Kind::shared))
    return fail("{} belongs to account {}, which alone can extend it", id, block.owner_id);

  const auto provider = BERTH_TRY(providers::open(client));
  const auto offerings =
      provider->extension_offerings(block.region, block.id, hours, client::SearchPriority::recheck);
  if (!offerings) return report_failure(offerings.error(), "berth capacity --blocks");
  if (offerings->empty()) {
    const bool in_days = arguments.has("--days");
    const int units = in_days ? hours / 24 : hours;
    return stop(Exit::not_obtained, fmt::format("no extension of {} by {} is on sale{}", block.id,
                                                count_of(units, in_days ? "day" : "hour"),
                                                units > 1 ? "; a shorter one may be" : ""));
  }
  const BlockOffering offering = std::ranges::min(*offerings, {}, &BlockOffering::upfront_fee_micros);
  BERTH_TRY(show_fee(arguments, client, offering));
  if (use.has(client::Caveat::Kind::ultraserver))
    note("Each UltraServer is a block of its own: extend any that were bought with this one separately.");
  BERTH_TRY(confirm_unless_dry_run(arguments, "Extend it?"));

  const bool dry_run = arguments.flag("--dry-run");
  const auto extension = provider->purchase_extension(block.region, {offering.id, block.id, dry_run});
  if (!extension) {
    // Where reads lag, the history shows an extension before the block's end moves.
    return report_failure(extension.error(),
                          provider->capabilities().read_lag == Duration()
                              ? "berth capacity --blocks"
                              : fmt::format("aws ec2 describe-capacity-block-extension-history "
                                            "--capacity-reservation-ids {} --region {}",
                                            block.id, block.region));
  }
  if (dry_run) return report_dry_run(arguments, offering_json(offering), checked_by_purchase(*provider));
  return show_extension(arguments, block, offering, *extension);
}

}  // namespace

Commands extend_commands() {
  return {{
      .name = "extend",
      .summary = "Buy more time on a Capacity Block",
      .description =
          "The block keeps its id and its nodes, and what runs in it goes on. Shows the fee and asks "
          "first. Exits with status 4 if the time is not on sale.",
      .positionals = {{.name = "RESERVATION", .help = "The block's id, in any region"}},
      .options =
          Options{{.name = "--days", .value = "N", .help = "How much longer, in days"},
                  {.name = "--hours", .value = "N", .help = "Or in hours, where blocks are sold by the hour"},
                  max_cost_option()} +
          acting_options(),
      .examples = {{"One more day", "berth extend cr-0123456789abcdef0 --days 1"}},
      .run = extend,
  }};
}

}  // namespace berth::cli
