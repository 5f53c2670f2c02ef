#include "api/bookings.h"
#include "api/instances.h"
#include "base/core/text.h"
#include "cli/output/terminal.h"
#include "cli/shared/api_calls.h"
#include "cli/shared/bookings.h"
#include "cli/shared/ids.h"
#include "cli/shared/prices.h"

namespace berth::cli {
namespace {

void describe_move(const api::Reservation& block, const api::ChangeQuote& quote, const TimeZone& zone) {
  note(fmt::format("From: {} as {} x {}, {}", count_of(block.gpus, "GPU"), block.count, block.instance_type,
                   describe_span(zone, block.start, block.end)));
  note(fmt::format("To:   {} as {} x {}, {}", count_of(quote.gpus, "GPU"), quote.count, quote.instance_type,
                   describe_span(zone, quote.start, quote.end)));
  if (block.used > 0)
    note(fmt::format("Its {} ended at {}.", block.associations.empty() ? "machines are" : "work is",
                     describe_time(zone, quote.terminate_at)));
  if (block.rate == Money() && quote.fee == Money() && quote.refund == Money() && quote.forfeit == Money()) {
    return note(fmt::format(
        "Cost: {}, in place of {}.", describe_price({}, quote.gpus * (quote.end - quote.start).count()),
        describe_price({}, block.gpus * (block.end.value_or(block.start) - block.start).count())));
  }
  const bool is_refund = quote.total < Money();
  std::string parts;
  if (quote.fee > Money() && quote.refund > Money())
    parts = fmt::format(": a fee of {}, and a refund of {}", dollars(quote.fee), dollars(quote.refund));
  note(fmt::format("{}: {}{}.", is_refund ? "Refund" : "Cost",
                   dollars(is_refund ? -quote.total : quote.total), parts));
  if (quote.forfeit > Money())
    note(fmt::format("{} of what you paid is not refunded.", dollars(quote.forfeit)));
}

// Names the command that clears the way, if machines are in it.
client::Failure with_stop_advice(client::Failure failure, const client::ApiClient& server,
                                 const std::string& id) {
  if (failure.message.find("End that work first") == std::string::npos) return failure;
  const auto machines = server.list(api::kListInstances, {.reservation_id = id});
  if (!machines) return failure;
  std::vector<std::string> running;
  for (const api::Instance& machine : *machines) {
    if (machine.state == api::InstanceState::pending || machine.state == api::InstanceState::running)
      running.push_back(machine.id);
  }
  if (!running.empty())
    failure.message +=
        fmt::format("\nSave your results, run `berth stop {}`, and try again.", join(running, " "));
  return failure;
}

Result<Exit> move_block(const Arguments& arguments) {
  const std::string id = arguments.text("ID");
  BERTH_TRY(check_reservation_id(id, {.for_subscription = "Add a term with `berth subscription renew`.",
                                      .for_pods = "Change it with `berth pods modify`."}));
  api::BlockChangeQuery asked;
  if (arguments.has("--for")) asked.seconds.emplace(BERTH_TRY(read_length(arguments)));
  if (arguments.has("--gpus")) asked.gpus.emplace(BERTH_TRY(arguments.integer("--gpus", 1, 1'000'000)));
  if (!asked.seconds && !asked.gpus && !arguments.has("--start"))
    return fail("say what to change, with --start, --for or --gpus");
  const client::ApiClient server(BERTH_TRY(
      open_berth_server(arguments, "A block on AWS cannot be moved. `berth extend` lengthens it.")));
  const TimeZone zone = BERTH_TRY(fleet_clock(arguments)).zone;
  const api::Reservation block = BERTH_TRY(server.call(api::kGetReservation, {}, {id}));
  if (arguments.has("--start")) asked.start = BERTH_TRY(read_block_start(arguments, server, block.start));

  const auto quote = server.call(api::kQuoteChange, asked, {id});
  if (!quote) return report_failure(with_stop_advice(quote.error(), server, id), "berth ls");
  if (!quote->fits) {
    const Exit status = report_misfit(quote->code, quote->reason);
    note(fmt::format("{} stays as it was: {}.", id, describe_span(zone, block.start, block.end)));
    return status;
  }
  note_extra_gpus(asked.gpus, quote->gpus, !block.associations.empty());
  if (quote->instance_type == block.instance_type && quote->count == block.count &&
      quote->start == block.start && quote->end == block.end) {
    note(fmt::format("{} is that way already, so there is nothing to change.", id));
    return arguments.flag("--dry-run") ? show_rehearsal(arguments, json::Array(1, booking_json(block)))
                                       : show_bookings(arguments, zone, {block});
  }
  describe_move(block, *quote, zone);
  BERTH_TRY(check_max_cost(arguments, quote->total, dollars(quote->total)));
  BERTH_TRY(confirm_unless_dry_run(arguments, "Change it?"));

  const auto changed = server.call(
      api::kChangeBlock,
      {asked.start, asked.seconds, asked.gpus, std::max(quote->total, Money()), arguments.flag("--dry-run")},
      {id});
  if (!changed) return report_failure(changed.error(), "berth ls");
  if (*changed) {
    for (const api::Association& handed : (*changed)->associations) {
      if (handed.sbatch) note(fmt::format("Submit a job to it with:\n  {}", printable(*handed.sbatch)));
    }
    return show_bookings(arguments, zone, {**changed});
  }
  api::Reservation plan = block;
  plan.instance_type = quote->instance_type;
  plan.count = quote->count;
  plan.gpus = quote->gpus;
  plan.start = quote->start;
  plan.end = quote->end;
  return show_rehearsal(arguments, json::Array(1, booking_json(plan)));
}

}  // namespace

Commands move_commands() {
  const Options options{
      {.name = "--start", .value = "TIME", .help = "The new start, in the fleet's time zone"},
      length_option("The whole new length, from its start"),
      {.name = "--gpus", .value = "N", .help = "The new number of GPUs"},
      max_cost_option()};
  return {{
      .name = "move",
      .summary = "Move, lengthen, shorten or resize a booking on a Berth server",
      .description =
          "Shows the fee or the refund, and asks. What you leave out stays. If the change does not "
          "fit, the block stays as it was, and the exit status is 4.",
      .positionals = {{.name = "ID", .help = "The block's id"}},
      .options = options + acting_options(),
      .examples = {{"Two hours later", "berth move cr-0123456789abcdef0 --start \"tomorrow 16:00\""},
                   {"Six hours in all", "berth move cr-0123456789abcdef0 --for 6h"}},
      .run = move_block,
  }};
}

}  // namespace berth::cli
