#include <algorithm>

#include "base/core/text.h"
#include "cli/output/terminal.h"
#include "cli/shared/buying.h"

namespace berth::cli {
namespace {

using buyer::Order;
using buyer::Purchase;

Result<Exit> list_orders(const Arguments& arguments) {
  json::Array records;
  for (const Order& order : BERTH_TRY(BERTH_TRY(open_journal()).orders())) {
    json::Object record = order_json(output_format(arguments), order);
    if (output_format(arguments) == Format::table && order.need.gpus > 0) {
      record["instance_count"] = count_of(order.need.gpus, "GPU");
      if (order.need.instance_types.empty()) record["instance_types"] = record.at("accelerators");
    }
    records.emplace_back(std::move(record));
  }
  return show(arguments, records,
              {.table = {{"name"},
                         {"state"},
                         {"instance_types", "TYPE"},
                         {"instance_count", "COUNT"},
                         {"days"},
                         {"max_cost"},
                         {"spent"},
                         {"reservation_ids", "HOLDS"},
                         {"account"}},
               .when_empty = "No orders."});
}

Result<Order> find_order(const Arguments& arguments, buyer::Journal& journal) {
  const std::optional<Order> order = BERTH_TRY(journal.find(arguments.text("NAME")));
  if (!order) return fail("there is no order {}; `berth orders` lists them", quote(arguments.text("NAME")));
  return *order;
}

Result<Order> with_provider(const Arguments& arguments, buyer::Journal& journal,
                            const std::function<decltype(buyer::release_order)>& act) {
  const std::string name = arguments.text("NAME");
  const buyer::Account account = BERTH_TRY(open_account(BERTH_TRY(open_client(arguments))));
  const auto lock = BERTH_TRY(journal.lock(buyer::order_lock(name), std::chrono::minutes(2)));
  if (!lock) return fail("another process is still working on {}; try again when it has finished", name);
  return act(account, journal, name, {.tell = note});
}

Result<Exit> cancel_order(const Arguments& arguments) {
  buyer::Journal journal = BERTH_TRY(open_journal());
  Order order = BERTH_TRY(find_order(arguments, journal));
  for (const Purchase& purchase : order.purchases) {
    if (!purchase.is_live() || purchase.step.action != buyer::PlanStep::Action::reserve) continue;
    BERTH_TRY(confirm_if_attended(
        arguments,
        fmt::format("This releases {}, whose GPUs may not come back. Go on?", purchase.step.reservation_id)));
  }
  // Without the lock, so that it stops a pass that is under way from paying.
  order = BERTH_TRY(journal.update(order.name, [](Order& stored) {
    stored.ending = Order::Ending::cancelled;
    stored.drop_idle_plan();
    return Result<>();
  }));
  if (order.state() != Order::State::cancelled)
    order = BERTH_TRY(with_provider(arguments, journal, buyer::release_order));
  print_order(output_format(arguments), order);
  if (order.state() != Order::State::cancelled) {
    return fail("order {} will buy nothing more, but {}. Run this again.", order.name,
                order.state() == Order::State::unknown ? "the outcome of a purchase is still unknown"
                                                       : "a reservation of its own still bills");
  }
  const bool keeps_blocks = std::ranges::any_of(order.purchases, [](const Purchase& purchase) {
    return purchase.is_live() && purchase.step.action != buyer::PlanStep::Action::use;
  });
  note(fmt::format("Order {} is cancelled.{}", order.name,
                   keeps_blocks ? " Its blocks cannot be, and stay yours." : ""));
  return Exit::done;
}

Result<Exit> resolve_order(const Arguments& arguments) {
  buyer::Journal journal = BERTH_TRY(open_journal());
  Order order = BERTH_TRY(find_order(arguments, journal));
  const auto sent = std::ranges::find(order.purchases, Purchase::State::sent, &Purchase::state);
  if (sent == order.purchases.end()) return fail("order {} has no purchase of unknown outcome", order.name);
  note(
      fmt::format("A purchase of {} was sent to {} at {}. If it was made after all, the order may pay twice.",
                  dollars(sent->step.cost.value_or(Money())), sent->step.region, format_time(sent->sent)));
  BERTH_TRY(confirm(arguments, "Are you sure that it was not?"));
  const auto resolve = [denied = *sent](auto&&... parts) { return buyer::resolve_order(parts..., denied); };
  order = BERTH_TRY(with_provider(arguments, journal, resolve));
  print_order(output_format(arguments), order);
  note(fmt::format("Order {} is now {}.", order.name, to_string(order.state())));
  return Exit::done;
}

}  // namespace

Commands orders_commands() {
  const std::vector<Positional> name{{.name = "NAME", .help = "The order"}};
  const Options acting = Options{yes_option()} + client_options();
  return {{.name = "orders",
           .summary = "List or cancel the orders that acquire keeps on this machine",
           .description = "Reads the journal alone, so each order is as `berth acquire` last saw it.",
           .options = client_options(),
           .examples = {{"What has each cost?", "berth orders"}},
           .run = list_orders},
          {.name = "orders cancel",
           .summary = "Stop an order, and release the capacity reservations that it made",
           .description = "Blocks cannot be cancelled, and stay. The name cannot be used again.",
           .positionals = name,
           .options = acting,
           .examples = {{"Stop one", "berth orders cancel train"}},
           .run = cancel_order},
          {.name = "orders resolve",
           .summary = "Let an order buy again, after a purchase whose outcome is unknown",
           .description =
               "Looks for the purchase once more, and if it is still not there lets the order buy again. "
               "Check CloudTrail or the bill first.",
           .positionals = name,
           .options = acting,
           .examples = {{"Let an order go on", "berth orders resolve train"}},
           .run = resolve_order}};
}

}  // namespace berth::cli
