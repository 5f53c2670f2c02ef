#include <algorithm>

#include "base/core/text.h"
#include "buyer/orders/follow.h"
#include "cli/output/terminal.h"
#include "cli/shared/acting.h"
#include "cli/shared/buying.h"
#include "cli/shared/coverage.h"
#include "cli/shared/idle_terms.h"
#include "cli/shared/notify.h"
#include "cli/shared/prices.h"
#include "cli/shared/wanted.h"

namespace berth::cli {
namespace {

using buyer::Order;

// What is wanted is fixed for an order's life. Its limits may change.
Result<> revise(Order& order, const buyer::Need& need) {
  const buyer::Need& old = order.need;
  if (!std::ranges::is_permutation(need.instance_types, old.instance_types) ||
      !std::ranges::is_permutation(need.accelerators, old.accelerators) || need.count != old.count ||
      need.gpus != old.gpus || need.days != old.days || need.platform != old.platform) {
    return fail("order {} is for {} ({}) for {}: choose another name for something else", order.name,
                describe(old.wanted()), old.platform, count_of(old.days, "day"));
  }
  if (need.max_cost != old.max_cost && *need.max_cost < order.spent()) {
    return fail("order {} has already committed {}", order.name, describe_price(order.spent()));
  }
  // A reservation that is asked for again must be asked for in the same words.
  if (need.tags != old.tags && order.has_bought())
    return fail("order {} has already bought, so its tags cannot change", order.name);
  if (order.ending == Order::Ending::expired && need.last_start() != old.last_start())
    order.ending = Order::Ending::none;
  order.need = need;
  return {};
}

Result<buyer::Need> order_need(const Arguments& arguments, const std::optional<Order>& known) {
  if (!known && !names_wanted(arguments)) {
    return fail(
        "there is no order {} to resume. To place it, give --gpus and --accelerator (or --instance-type and "
        "--count), --days and --max-cost.",
        arguments.text("NAME"));
  }
  buyer::Need need = BERTH_TRY(read_need(arguments, known ? known->need : buyer::Need()));
  if (!need.max_cost) return fail("--max-cost is required: an order must say the most that it may pay");
  if (need.instance_types.empty() && need.accelerators.empty())
    return fail("--accelerator is required: an order must say which GPUs it may buy");
  if (arguments.has("--allow-split")) need.allow_split = arguments.flag("--allow-split");
  if (arguments.has("--tag")) need.tags = BERTH_TRY(read_tags(arguments));
  BERTH_TRY(buyer::check_tags(need.tags));
  return need;
}

// What an order's holder must know beside its cost.
std::string order_caveats(const Order& order, bool bills_extras) {
  std::string text;
  bool bought_blocks = false;
  for (const buyer::Purchase& purchase : order.purchases) {
    const buyer::PlanStep& step = purchase.step;
    if (!purchase.is_live()) continue;
    text += fmt::format(" {} x {} in {}, from {} until {}.", step.count, step.instance_type, step.zone,
                        format_time(step.span.start), format_time(step.span.end));
    bought_blocks = bought_blocks || step.action == buyer::PlanStep::Action::buy ||
                    step.action == buyer::PlanStep::Action::extend;
    if (step.shared_by.empty()) continue;
    text += fmt::format(" {} is shared by its owner, account {}, which can withdraw it.", step.reservation_id,
                        step.shared_by);
  }
  if (bought_blocks && order.need.platform != buyer::kLinux && bills_extras)
    text += fmt::format(" {}.", providers::system_charge(order.need.platform));
  return text;
}

std::string describe_order(const Order& order, bool bills_extras) {
  const std::string held = join(order.reservation_ids(), ", ");
  switch (order.state()) {
    case Order::State::filled:
      return fmt::format("Order {} is filled: {}, for {}.{}", order.name, held, describe_price(order.spent()),
                         order_caveats(order, bills_extras));
    case Order::State::payment_pending:
      return fmt::format(
          "Order {} has {}, for {}. AWS has yet to confirm it; a payment may take 12 hours, and running the "
          "order again resumes the wait.{}",
          order.name, held, describe_price(order.spent()), order_caveats(order, bills_extras));
    case Order::State::partial:
      return fmt::format("Order {} has only part of its plan: {}, for {}.", order.name, held,
                         describe_price(order.spent()));
    case Order::State::unknown:
      return fmt::format(
          "Order {0} sent a purchase whose outcome is unknown, and will buy nothing until that is settled. "
          "Run it again to keep looking. If you are sure that nothing was bought, run `berth orders resolve "
          "{0}`.",
          order.name);
    case Order::State::expired:
      return fmt::format("Order {} has expired, holding {}.", order.name, held.empty() ? "nothing" : held);
    case Order::State::cancelling:
      return fmt::format(
          "Order {0} was cancelled, but a reservation of its own still bills. Run `berth orders cancel {0}`.",
          order.name);
    case Order::State::cancelled:
      return fmt::format("Order {} was cancelled.", order.name);
    case Order::State::open:
      break;
  }
  return fmt::format("Order {} has obtained nothing so far.", order.name);
}

// Why no region could be asked, if so. With `for_good`, only if waiting will not help.
std::optional<std::string> no_answer(const buyer::PassResult& pass, bool for_good) {
  const auto failed = [&](const client::RegionStatus& status) {
    return status.failure &&
           (!for_good || !status.is_gap() || status.failure->kind == client::Failure::Kind::denied);
  };
  if (pass.regions.empty() || !std::ranges::all_of(pass.regions, failed)) return std::nullopt;
  return "no region answered in full\n  " + join(describe_failures(pass.regions), "\n  ");
}

// Tells the user's hooks of an event, and notes that they know. One that could not be delivered is left for
// the next pass or run.
Result<Order> deliver(const Notifier& notifier, buyer::Journal& journal, const Order& order,
                      const std::string& event, const std::string& text) {
  if (!notifier.has_listener() ||
      !notifier.send(text, json::Object{{"event", event}, {"order", order_json(Format::json, order)}}))
    return order;
  return journal.update(order.name, [&](Order& stored) {
    stored.announced = event;
    return Result<>();
  });
}

std::string stopped(const Order& order, const Error& cause) {
  return fmt::format("Order {} has stopped: {}", order.name, cause.message);
}

class OrderWatcher {
 public:
  OrderWatcher(const Arguments& arguments, buyer::Account account, buyer::Journal& journal, Notifier notifier)
      : arguments_(arguments),
        name_(arguments.text("NAME")),
        account_(std::move(account)),
        journal_(journal),
        notifier_(std::move(notifier)) {}

  Result<Exit> run(const buyer::Schedule& schedule) {
    const buyer::OrderListener listener{
        .prompter = {.tell = [this](const std::string& line) { progress_.say(line); },
                     .tell_gaps = [this](const auto& regions) { tell_gaps(regions); },
                     .approve = [this](const buyer::Plan& plan) { return approve(plan); },
                     .approve_rest = [this](const Order& order) { return approve_rest(order); },
                     .tell_coverage = [this](const auto& coverage) { coverage_ = coverage; },
                     .effort = {.tell_progress = progress_teller()}},
        .pass_begins = [this] { progress_.next_pass(); },
        .pass_ended = [this](buyer::PassResult& pass, bool is_over) { return report(pass, is_over); }};
    Result<buyer::PassResult> last = follow_order(account_, journal_, name_, schedule, listener);
    if (last) return finish(*last);
    buyer::PassResult none{.order = *BERTH_TRY(journal_.find(name_))};
    BERTH_TRY(announce(none, "stopped", stopped(none.order, last.error())));
    return tl::unexpected(last.error());
  }

 private:
  Result<> report(buyer::PassResult& pass, bool is_over) {
    const Order::State state = pass.order.state();
    if (const auto reason = no_answer(pass, true); reason && state == Order::State::open)
      return fail("{}", *reason);
    if (state == Order::State::open || state == Order::State::partial) tell_gaps(pass.regions);
    if (state == Order::State::open) tell_coverage();
    if (pass.nearest) {
      progress_.say(fmt::format("Ruled out {} ({})", describe_plan(*pass.nearest), pass.nearest->obstacle));
    }
    if (pass.payment_failed) return announce(pass, "payment-failed", payment_failure());
    if (state == Order::State::unknown) return {};
    if (state == Order::State::open) return forget_announcement(pass);
    if (!is_over) progress_.say(headline(pass.order));
    return announce(pass, std::string(to_string(state)), headline(pass.order));
  }

  std::string headline(const Order& order) const {
    return describe_order(order, account_.capabilities().bills_extras);
  }

  void tell_gaps(const std::vector<client::RegionStatus>& regions) {
    for (const std::string& line : describe_failures(regions)) progress_.say("Could not ask " + line);
  }

  void tell_coverage() {
    if (!is_complete(coverage_)) progress_.say(coverage_details(coverage_));
    if (!coverage_.empty()) progress_.say(coverage_summary(coverage_, account_.capabilities()));
  }

  Result<> approve(const buyer::Plan& plan) {
    progress_.say("Trying " + describe_plan(plan));
    for (const std::string& risk : plan.risks) progress_.say("  Risk: " + risk);
    tell_coverage();
    if (arguments_.flag("--yes")) return {};
    if (plan.purchases() == 0) return ask("Count on it?");
    if (plan.purchases() > 1) note("  Should prices rise midway, it will pay up to --max-cost.");
    if (plan.strategy == buyer::Plan::Strategy::reservation) return ask("Reserve it?");
    if (account_.capabilities().has_json_api) {
      const client::Client client = BERTH_TRY(open_standing_client(arguments_));
      if (refunds_blocks(BERTH_TRY(catalog_of(client))))
        return ask("The operator's terms say what `berth cancel` would refund. Buy it?");
    }
    return ask("A block cannot be refunded. Buy it?");
  }

  Result<> approve_rest(const Order& order) {
    if (has_consent_ || arguments_.flag("--yes")) return {};
    note(headline(order));
    return ask(fmt::format("Buy the rest, for up to {}?", dollars(*order.need.max_cost - order.spent())));
  }

  Result<> ask(std::string_view question) {
    BERTH_TRY(confirm(arguments_, question));
    has_consent_ = true;
    return {};
  }

  Result<> announce(buyer::PassResult& pass, const std::string& event, const std::string& text) {
    if (pass.order.announced == event && !pass.payment_failed) return {};
    pass.order = BERTH_TRY(deliver(notifier_, journal_, pass.order, event, text));
    return {};
  }

  // Once the order is watching again, the same trouble is news again.
  Result<> forget_announcement(buyer::PassResult& pass) {
    pass.order = BERTH_TRY(journal_.update(name_, [](Order& stored) {
      stored.announced.clear();
      return Result<>();
    }));
    return {};
  }

  std::string payment_failure() const {
    return fmt::format(
        "A payment for order {} failed, so that purchase lapsed. Run it again to try once more.", name_);
  }

  Result<Exit> finish(buyer::PassResult& pass) {
    const Order::State state = pass.order.state();
    if (const auto reason = no_answer(pass, false); reason && state == Order::State::open) {
      return fail("nothing was obtained, but {}", *reason);
    }
    if (state == Order::State::unknown) BERTH_TRY(announce(pass, "unknown", headline(pass.order)));
    print_order(output_format(arguments_), pass.order);
    if (state == Order::State::unknown || state == Order::State::cancelling)
      return stop(Exit::failed, headline(pass.order));
    if (pass.payment_failed) return stop(Exit::not_obtained, payment_failure());
    if (state == Order::State::expired || state == Order::State::cancelled)
      return stop(Exit::not_obtained, headline(pass.order));
    // An order that is still under way has met with no error.
    progress_.say(headline(pass.order));
    return state == Order::State::filled ? Exit::done : Exit::not_obtained;
  }

  const Arguments& arguments_;
  const std::string name_;
  const buyer::Account account_;
  buyer::Journal& journal_;
  const Notifier notifier_;
  ProgressLog progress_;
  std::vector<client::Coverage> coverage_;  // of the last search
  bool has_consent_ = false;
};

Result<Exit> acquire(const Arguments& arguments) {
  const std::string name = arguments.text("NAME");
  BERTH_TRY(buyer::check_name(name));
  const buyer::Schedule schedule = BERTH_TRY(read_schedule(arguments));
  Notifier notifier = BERTH_TRY(Notifier::from(arguments));
  buyer::Journal journal = BERTH_TRY(open_journal());
  const std::optional<Order> known = BERTH_TRY(journal.find(name));
  buyer::Need need = BERTH_TRY(order_need(arguments, known));

  Result<buyer::Account> opened = open_standing_account(arguments);
  if (!opened && known && !known->is_over() && known->announced != "stopped") {
    BERTH_TRY(deliver(notifier, journal, *known, "stopped", stopped(*known, opened.error())));
  }
  buyer::Account account = BERTH_TRY(std::move(opened));
  // Its regions stay as they are: it must still find what was bought for it in the others.
  if (!need.zones.empty() && (arguments.has("--zones") || arguments.has("--regions")))
    need.zones = BERTH_TRY(buyer::find_zones(*account.provider, need.regions, need.zones)).zones;
  if (!known) note_narrow_dates(account.capabilities(), need.start_after, need.last_start());
  // A name is fixed to its need, so a mistyped one must not take it.
  if (!known) BERTH_TRY(buyer::check_sold(account, need));
  if (!known && account.capabilities().has_json_api)
    BERTH_TRY(note_idle_terms(BERTH_TRY(open_standing_client(arguments)), api::Form::blocks));
  BERTH_TRY(
      journal.place({.name = name, .account = account.name(), .need = need, .placed = account.clock->now()}));
  BERTH_TRY(journal.update(name, [&](Order& order) -> Result<> {
    if (order.account != account.name()) {
      return fail("order {} belongs to {}, and this is {}: choose another name", name, order.account,
                  account.name());
    }
    // Limits that another process has changed meanwhile must not be put back.
    if (known && order.need != known->need && need != order.need) {
      if (need == known->need) return {};
      return fail("another process has just changed order {}: run this again", name);
    }
    return revise(order, need);
  }));
  return OrderWatcher(arguments, std::move(account), journal, std::move(notifier)).run(schedule);
}

}  // namespace

Commands acquire_commands() {
  return {{
      .name = "acquire",
      .summary = "Wait for capacity, then buy the cheapest within a budget, once",
      .description =
          "A standing order: it looks for what `berth plan` would, and buys the best. It is kept in a "
          "journal, so running the same NAME again resumes it, "
          "and buys nothing more once it is filled. If a purchase's outcome cannot be found out, "
          "it stops rather than pay twice.\n\n"
          "It searches every start date before it pays, which on AWS can take minutes. When --timeout is "
          "about to pass it takes the best that it has seen, unless you give --thorough.\n\n"
          "Exits with 0 once the order is filled, 4 if it is not, and 1 if it needs you.",
      .positionals = {{.name = "NAME", .help = "Your name for the order"}},
      .options = need_options() +
                 Options{{.name = "--allow-split", .help = "Allow plans of several purchases"},
                         tag_option(),
                         yes_option()} +
                 notify_options() + standing_options(),
      .examples = {{"Buy the cheapest week of February",
                    "berth acquire train --gpus 128 --accelerator H100,H200 --days 7 --start-after "
                    "2027-02-01 --end-by 2027-03-01 --max-cost 150000 --yes"},
                   {"Resume it", "berth acquire train --yes"}},
      .run = acquire,
  }};
}

}  // namespace berth::cli
