// Bookings: blocks that are found and bought in one decision, once or on every date of a series.

#include <algorithm>
#include <set>

#include "base/core/invariant.h"
#include "base/core/text.h"
#include "ledger/billing/pricing.h"
#include "ledger/engine/checks.h"
#include "ledger/products/block/block_sale.h"
#include "ledger/products/block/booking_search.h"

namespace berth::ledger {
namespace {

// A cluster takes whole nodes, and only those that it has or that can be joined to it.
bool serves(const State& state, const Pool& pool, const ClusterName& cluster) {
  return cluster.empty() || (pool.whole == nullptr && has_island_for(state, {&pool, 1, cluster}));
}

std::vector<const Pool*> block_pools(const State& state, const BookBlocks& command) {
  std::vector<const Pool*> pools;
  for (const auto& [key, pool] : state.pools()) {
    const bool in_zone = command.zone.empty() || command.zone == pool.zone;
    if (in_zone && reaches(command.caller, pool.region) && pool.sells(Form::blocks) &&
        serves(state, pool, command.cluster))
      pools.push_back(&pool);
  }
  return pools;
}

std::string in_zone(const BookBlocks& command) {
  const std::string& place = command.zone.empty() ? command.caller.region : command.zone;
  if (command.cluster.empty()) return place.empty() ? "here" : "in " + place;
  return fmt::format("on whole nodes that {} can get{}{}", command.cluster, place.empty() ? "" : " in ",
                     place);
}

Decision<> choose_by_gpus(const State& state, const BookBlocks& command, Wish& wish) {
  BERTH_TRY(check_count("The number of GPUs", *command.gpus, kMaxBookedGpus));
  std::set<std::string> models;
  for (const Pool* pool : block_pools(state, command)) {
    const Accelerator& present = pool->type->accelerator;
    if (has_model(pool->nodes(), "")) models.insert(present.model);
    // Code for a GPU runs on no other kind of accelerator, so those are given only by name.
    const bool is_meant = !command.accelerator.empty() || present.kind == AcceleratorKind::gpu;
    if (is_meant && has_model(pool->nodes(), command.accelerator)) wish.pools.push_back(pool);
  }
  if (models.empty()) return refuse(Code::unsupported, "No GPUs are sold as blocks {}.", in_zone(command));
  if (wish.pools.empty()) {
    const std::string sold = join({models.begin(), models.end()}, ", ");
    if (command.accelerator.empty()) {
      return refuse(Code::unsupported, "No GPUs are sold as blocks {}. Name one of these accelerators: {}.",
                    in_zone(command), sold);
    }
    return refuse(Code::unsupported, "The model {} is not sold as blocks {}. These are: {}.",
                  quote(command.accelerator), in_zone(command), sold);
  }
  wish.gpus = *command.gpus;
  wish.others = ways_to_cover(state, wish.pools, wish.gpus, command.cluster);
  wish.choices = best_ways(state, wish.others);
  std::erase_if(wish.others, [&](const Choice& it) { return std::ranges::count(wish.choices, it) > 0; });
  if (!wish.choices.empty()) return {};
  return refuse(Code::invalid_value, "{} do not go into one block, which has at most {}.",
                count_of(wish.gpus, "GPU"), count_of(state.policy().max_block_size, "instance"));
}

Decision<> choose_by_type(const State& state, const BookBlocks& command, Wish& wish) {
  BERTH_TRY(check_count("A block's instance count", command.count, state.policy().max_block_size));
  BERTH_TRY(check_known_type(state, command.instance_type));
  wish.pools = block_pools(state, command);
  std::set<const Pool*> nodes;
  for (const Pool* pool : wish.pools) {
    if (pool->type->name != command.instance_type) continue;
    wish.choices.push_back({pool, command.count, command.cluster});
    nodes.insert(&pool->nodes());
  }
  std::erase_if(wish.pools, [&](const Pool* it) { return !nodes.contains(&it->nodes()); });
  if (!wish.choices.empty()) return {};
  return refuse(Code::unsupported, "{} is not sold as blocks {}.", command.instance_type, in_zone(command));
}

Decision<> check_may_book_into(const State& state, const AccountId& account, const ClusterName& name) {
  const Cluster& cluster = *BERTH_TRY(usable_cluster(state, account, name));
  if (cluster.scheduler != Scheduler::slurm || !cluster.roster.empty()) return {};
  return refuse(Code::unsupported, "{} has no nodes until its operator runs `berth slurm run` for it.", name);
}

Decision<int> count_dates(const BlockClock& clock, const BookBlocks& command, Time start) {
  if (start != command.start || start != clock.boundary_from(start)) {
    return refuse(Code::invalid_value, "A series must start when blocks regularly do, such as at {}.",
                  clock.text(clock.boundary_from(start)));
  }
  if (command.until <= start) {
    return refuse(Code::invalid_value, "The series ends at {}, which is not after its first date.",
                  clock.text(command.until));
  }
  if (command.length > command.every_days * kDay)
    return refuse(Code::invalid_value, "Each date must end by the time that the next one starts.");
  for (int dates = 1; dates <= kMaxSeriesDates; ++dates) {
    // A date that a clock change spoils is no fault if it lies past the end.
    const int days = dates * command.every_days;
    if (clock.days_later(start, days).value_or(start + days * kDay) >= command.until) return dates;
  }
  return refuse(Code::invalid_value, "A series can have at most {} dates.", kMaxSeriesDates);
}

std::string name_choice(const Choice& choice) {
  const std::string instances =
      fmt::format("{} x {} in {}", choice.count, choice.pool->type->name, choice.pool->zone);
  return choice.gpus() == 0 ? instances : fmt::format("{} ({})", count_of(choice.gpus(), "GPU"), instances);
}

// Want of room comes first, since a higher quota would not cure it.
Refusal refusal_of(const State& state, const Wish& wish, const BookingPlan& plan) {
  const BlockClock clock(state);
  std::vector<std::string> starts;
  std::optional<Refusal> cause;
  for (const QuotedDate& date : plan.dates) {
    if (!date.refusal) continue;
    starts.push_back(clock.text(date.span.start));
    if (!cause || date.refusal->code == Code::insufficient_capacity) cause = date.refusal;
  }
  if (cause.value().code == Code::insufficient_capacity && !has_island_for(state, plan.choice)) {
    return {cause->code, fmt::format("{} cannot be booked at any time: {}.", name_choice(plan.choice),
                                     why_no_island(plan.choice.cluster))};
  }
  const Span first = plan.dates.front().span;
  std::string when = fmt::format("from {} to {}", clock.text(first.start), clock.text(first.end));
  if (!wish.start && cause->code != Code::over_budget)
    when = fmt::format("for {} from any start until {}", format_duration(wish.length),
                       clock.text(clock.horizon()));
  if (wish.dates > 1)
    when = fmt::format("on {} of the {} dates ({})", starts.size(), wish.dates, join(starts, ", "));
  const bool lacks_room = cause->code == Code::insufficient_capacity;
  return {cause->code, fmt::format("{} cannot be booked {}{} {}{}", name_choice(plan.choice), when,
                                   lacks_room ? ":" : ".", cause->message, lacks_room ? "." : "")};
}

tl::unexpected<Refusal> with_alternatives(const State& state, const BookingQuote& found) {
  const BlockClock clock(state);
  std::vector<std::string> names;
  for (const Alternative& it : found.alternatives)
    names.push_back(name_choice(it.plan.choice) + " from " + clock.text(it.plan.dates.front().span.start));
  Refusal refusal = found.refusal.value();
  if (!names.empty()) refusal.message += fmt::format(" These would fit: {}.", join(names, "; "));
  return tl::unexpected(std::move(refusal));
}

}  // namespace

Decision<> choose(const State& state, const BookBlocks& command, Wish& wish) {
  return command.gpus ? choose_by_gpus(state, command, wish) : choose_by_type(state, command, wish);
}

Decision<Wish> wish_of(const State& state, const BookBlocks& command) {
  const bool by_type = !command.instance_type.empty();
  if (by_type == command.gpus.has_value())
    return refuse(Code::invalid_combination, "Give either a number of GPUs or an instance type.");
  if (by_type && !command.accelerator.empty())
    return refuse(Code::invalid_combination, "An accelerator goes with a number of GPUs, not with a type.");
  if (command.every_days != 0 && !command.start)
    return refuse(Code::invalid_combination, "A series needs the start of its first date.");
  BERTH_TRY(check_whole_length(state.policy(), command.length));
  BERTH_TRY(check_tags(command.tags));
  if (!command.zone.empty()) BERTH_TRY(check_known_zone(state, command.caller, command.zone));
  BERTH_TRY(check_may_buy(state, command.caller.account, Form::blocks));
  if (!command.cluster.empty())
    BERTH_TRY(check_may_book_into(state, command.caller.account, command.cluster));

  Wish wish{.buyer = command.caller, .length = command.length, .every_days = command.every_days};
  BERTH_TRY(choose(state, command, wish));
  if (!command.start) return wish;
  const BlockClock clock(state);
  wish.start = BERTH_TRY(clock.sold_start(*command.start));
  // One that starts between boundaries runs on for longer than was asked.
  BERTH_TRY(check_block_span(state.policy(), clock.lasting(*wish.start, wish.length)));
  if (command.every_days != 0) wish.dates = BERTH_TRY(count_dates(clock, command, *wish.start));
  return wish;
}

Decision<BookingQuote> quote_for(Transaction& tx, const BookBlocks& command) {
  const Wish wish = BERTH_TRY(wish_of(tx.state(), command));
  BookingQuote found{BERTH_TRY(plan_booking(tx, wish))};
  if (found.plan.misfits() == 0) return found;
  found.refusal = refusal_of(tx.state(), wish, found.plan);
  found.alternatives = alternatives_to(tx, wish, found.plan);
  return found;
}

Decision<std::vector<std::string>> decide(Transaction& tx, const BookBlocks& command) {
  const BookingQuote found = BERTH_TRY(quote_for(tx, command));
  if (found.refusal) return with_alternatives(tx.state(), found);
  BERTH_TRY(check_agreed_total(found.plan.total(), command.max_total));

  BlockSale sale{command.caller, found.plan.choice.pool, found.plan.choice.count};
  sale.tags = command.tags;
  sale.cluster = command.cluster;
  if (command.every_days != 0) sale.series_id = tx.id_for("series", tx.next_serial());
  std::vector<std::string> ids;
  for (const QuotedDate& date : found.plan.dates) {
    sale.span = date.span;
    const Reservation& block = *BERTH_TRY(sell_block(tx, sale));
    invariant(block.periods().front().fee == date.fee, "a booking costs what its trial did");
    ids.push_back(block.id);
  }
  return ids;
}

}  // namespace berth::ledger
