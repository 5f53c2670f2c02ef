// What is for sale, when, and at what price.

#include "api/market.h"
#include "base/core/text.h"
#include "ledger/billing/billing.h"
#include "ledger/products/block/split_quote.h"
#include "ledger/queries.h"
#include "server/block_search.h"
#include "server/offering_ids.h"
#include "server/past_start.h"
#include "server/rest/context.h"
#include "server/rest/lookup.h"
#include "server/rest/views.h"

namespace berth::server::rest {
namespace {

using ledger::Pool;

constexpr Duration kLongestQuote = 366 * kDay;

// About 30 MiB of JSON.
constexpr std::size_t kMostCalendarDays = 200'000;

// A longer catalog would hold up the writer while it was being written out.
constexpr std::size_t kMostPoolsOnWriter = 200;

template <typename Query>
ApiResult<Duration> length_asked(const Query& query) {
  if (query.days && query.hours) return invalid("Give days or hours, not both.");
  if (query.hours) return *query.hours * kHour;
  if (query.days) return *query.days * kDay;
  return refuse(400, "MissingParameter", "days is required, or else hours.");
}

double percent(int permille) {
  return permille / 10.0;
}

api::Pool view_pool(const Pool& pool, Money price) {
  api::Pool seen{.instance_type = pool.type->name,
                 .region = pool.region,
                 .zone = pool.zone,
                 .accelerator = pool.type->accelerator.model,
                 .gpus = pool.type->accelerator.count,
                 .vcpus = pool.type->vcpus,
                 .memory_mib = pool.type->memory_mib,
                 .price = price};
  if (pool.whole != nullptr) seen.part_of = pool.whole->type->name;
  std::set<Form> sells;
  for (const ledger::IslandState* island : pool.islands) {
    sells.insert(island->spec->sells.begin(), island->spec->sells.end());
    if (island->sells(Form::subscriptions)) seen.subscription_islands.push_back(island->name());
  }
  seen.sells = to_api(sells);
  return seen;
}

api::Catalog view_policy(const Policy& policy) {
  api::Catalog catalog{.max_block_size = policy.max_block_size,
                       .booking_horizon_days = policy.booking_horizon / kDay,
                       .any_block_days = policy.any_block_days,
                       .account_block_limit = policy.account_block_limit,
                       .terminate_before_seconds = policy.terminate_before.count(),
                       .block_step_seconds = policy.block_step.count(),
                       .time_zone = policy.time_zone,
                       .max_booking_length_seconds = seconds_of(policy.max_booking_length),
                       .free_cancellation_seconds = seconds_of(policy.free_cancellation),
                       .give_back_refund_percent = percent(policy.give_back_refund_permille),
                       .no_show_after_seconds = seconds_of(policy.no_show_after),
                       .wait_list_limit = policy.wait_list_limit,
                       .lend_by_default = policy.lend_by_default,
                       .lending_credit_percent = percent(policy.lending_credit_permille),
                       .reclaim_idle_after_seconds = seconds_of(policy.reclaim_idle_after)};
  for (const int months : {1, 12, 36}) {
    const auto discount = policy.term_discounts_permille.find(months);
    const int permille = discount == policy.term_discounts_permille.end() ? 0 : discount->second;
    catalog.terms.push_back({months, percent(permille)});
  }
  return catalog;
}

ApiResult<api::Catalog> get_catalog(const Exchange& exchange, api::Empty, Reader& reader) {
  api::Catalog catalog = BERTH_TRY(reader.look([&](Work& work) -> ApiResult<api::Catalog> {
    api::Catalog seen = view_policy(work.state().policy());
    const auto* account = work.state().find<ledger::Account>(exchange.principal.account);
    seen.idle_exempt = account != nullptr && account->idle_exempt;
    return seen;
  }));
  PoolKey after;
  BERTH_TRY(reader.in_turns([&](Work& work, Turn<>& turn) -> ApiResult<> {
    visit_pools(work.state(), after, turn, [&](const Pool& pool) {
      catalog.pools.push_back(view_pool(pool, price_for(work.state(), exchange.principal.account, pool)));
    });
    return {};
  }));
  if (catalog.pools.size() > kMostPoolsOnWriter) BERTH_TRY(reader.leave_writer());
  return catalog;
}

ListOf<api::Price> list_prices(const Exchange& exchange, api::Empty, Reader& reader) {
  PoolKey after;
  return read_list<api::Price>(reader, [&](Work& work, auto& turn) -> ApiResult<> {
    visit_pools(work.state(), after, turn, [&](const Pool& pool) {
      const std::string& account = exchange.principal.account;
      turn.give({{pool.type->name, pool.region, pool.zone, price_for(work.state(), account, pool),
                  spot_rate(work.state(), account, pool)}});
    });
    return {};
  });
}

// A day of one pool costs a look at each of its islands, so a turn may end between any two.
ListOf<api::PoolCalendar> get_calendar(const Exchange& exchange, const api::CalendarQuery& query,
                                       Reader& reader) {
  const auto length = static_cast<std::size_t>(query.days);
  std::vector<PoolKey> chosen;
  Time start{};
  BERTH_TRY(reader.look([&](Work& work) -> ApiResult<> {
    for (const Pool* pool :
         BERTH_TRY(chosen_pools(work.state(), query.instance_type, query.region, query.zone)))
      chosen.emplace_back(pool->zone, pool->type->name);
    start = work.state().now();
    return {};
  }));
  if (chosen.size() * length > kMostCalendarDays) {
    return invalid(fmt::format(
        "That is {} days of {} pools, and a calendar holds {} in all. Ask for a zone, a type or fewer days.",
        length, chosen.size(), kMostCalendarDays));
  }
  auto key = chosen.begin();
  std::vector<api::Day> days;
  Time next = start;
  return read_list<api::PoolCalendar>(reader, [&](Work& work, auto& turn) -> ApiResult<> {
    for (; key != chosen.end(); ++key, days.clear(), next = start) {
      const Pool* pool = work.state().find_pool(key->first, key->second);
      if (pool == nullptr) continue;  // the fleet has changed
      while (days.size() < length) {
        if (!turn.has_time()) return {};
        const ledger::DayAvailability day =
            availability(work.state(), exchange.principal.account, *pool, next);
        days.push_back(
            {day.day.start, day.day.end, day.sellable, day.unsold, day.largest_block, day.block_rate});
        next = day.day.end;
      }
      turn.give({{pool->type->name, pool->region, pool->zone, std::exchange(days, {})}});
    }
    return {};
  });
}

ApiResult<api::List<api::BlockOffering>> list_block_offerings(const Exchange& exchange,
                                                              const api::BlockQuery& query, Reader& reader) {
  const Duration length = BERTH_TRY(length_asked(query));
  std::map<std::string, std::string> regions;  // by zone
  BERTH_TRY(reader.look([&](Work& work) -> ApiResult<> {
    for (const Pool* pool :
         BERTH_TRY(chosen_pools(work.state(), query.instance_type, query.region, query.zone)))
      regions.try_emplace(pool->zone, pool->region);
    return {};
  }));
  const ledger::BlockSearch search{.caller = exchange.caller(query.region),
                                   .instance_type = query.instance_type,
                                   .zone = query.zone,
                                   .count = query.count,
                                   .length = length,
                                   .earliest_start = query.earliest_start,
                                   .latest_end = query.latest_end.value_or(kForever)};
  api::List<api::BlockOffering> offerings;
  for (const ledger::BlockOffering& offering : BERTH_TRY(search_blocks(reader, search, to_error))) {
    if (!regions.contains(offering.zone)) continue;  // it joined the fleet during the search
    offerings.items.push_back(
        {.instance_type = offering.instance_type,
         .region = regions.at(offering.zone),
         .zone = offering.zone,
         .offering_id = exchange.context.offering_ids.encode(exchange.principal.account, offering),
         .count = offering.count,
         .start = offering.span.start,
         .end = offering.span.end,
         .fee = offering.fee});
  }
  return offerings;
}

ApiResult<api::SplitQuote> get_split_quote(const Exchange& exchange, const api::SplitQuery& query,
                                           Work& work) {
  const Pool& pool = *BERTH_TRY(chosen_pools(work.state(), query.instance_type, "", query.zone)).front();
  const Span span{query.start, query.end};
  if (span.empty() || span.length() > kLongestQuote)
    return invalid("end must be after start, by a year at most.");
  const int count = query.count;
  const int pieces = query.pieces;
  if (pieces > count) return invalid("pieces cannot be more than count.");
  std::vector<int> counts(pieces, count / pieces);
  std::fill_n(counts.begin(), count % pieces, count / pieces + 1);
  return api::SplitQuote{quote_split(work.state(), exchange.principal.account, pool, span, counts)};
}

ApiResult<api::List<api::ExtensionOffering>> list_extension_offerings(const Exchange& exchange,
                                                                      const api::ExtensionQuery& query,
                                                                      Work& work) {
  const Duration length = BERTH_TRY(length_asked(query));
  const std::optional<ledger::ExtensionOffering> offering = BERTH_TRY(
      granted(find_extension_offering(work.state(), exchange.caller(), exchange.in.path("id"), length)));
  api::List<api::ExtensionOffering> offerings;
  if (offering) {
    offerings.items.push_back(
        {.offering_id = exchange.context.offering_ids.encode(exchange.principal.account, *offering),
         .reservation_id = offering->reservation_id,
         .start = offering->span.start,
         .end = offering->span.end,
         .fee = offering->fee});
  }
  return offerings;
}

api::Quote view_quote(const ledger::SubscriptionQuote& quote, int count) {
  return {.instance_type = quote.instance_type,
          .zone = quote.zone,
          .count = count,
          .months = quote.period.months,
          .start = quote.period.span.start,
          .end = quote.period.span.end,
          .rate = quote.period.rate,
          .discount_percent = percent(quote.discount_permille),
          .total = quote.period.fee,
          .instalments = to_api(quote.instalments)};
}

ApiResult<api::Quote> get_quote(const Exchange& exchange, const api::SubscriptionQuery& query, Work& work) {
  const ledger::Subscribe command{.caller = exchange.caller(),
                                  .zone = query.zone,
                                  .instance_type = query.instance_type,
                                  .island = query.island,
                                  .count = query.count,
                                  .months = query.months,
                                  .start = query.start};
  BERTH_TRY(check_start(work, command.start));
  return view_quote(BERTH_TRY(granted(quote_subscription(work.state(), command))), command.count);
}

ApiResult<api::Quote> get_renewal_quote(const Exchange& exchange, const api::RenewalQuery& query,
                                        Work& work) {
  const ledger::RenewSubscription command{exchange.caller(), exchange.in.path("id"), query.months};
  const ledger::SubscriptionQuote renewal = BERTH_TRY(granted(quote_renewal(work.state(), command)));
  return view_quote(renewal, work.state().get<ledger::Reservation>(command.id).count);
}

ApiResult<api::PodRates> get_pod_rates(const Exchange& exchange, const api::PodRatesQuery& query,
                                       Work& work) {
  const ledger::PodShape shape{query.accelerator, query.gpus, query.millicpus, query.memory_mib};
  const std::optional<ledger::PodRates> rates =
      BERTH_TRY(granted(quote_pods(work.state(), exchange.caller(), query.cluster, shape)));
  if (!rates) {
    return refuse(400, "Unsupported", "No island sells pods with {} of model {}.",
                  count_of(shape.gpus, "GPU"), quote(shape.accelerator));
  }
  return api::PodRates{rates->used, rates->idle};
}

}  // namespace

Routes market_routes() {
  return {
      route<api::kGetCatalog, get_catalog>(Permission::account),
      route<api::kListPrices, list_prices>(Permission::account),
      route<api::kGetCalendar, get_calendar>(Permission::account),
      route<api::kListBlockOfferings, list_block_offerings>(Permission::account),
      route<api::kQuoteSplit, get_split_quote>(Permission::account),
      route<api::kListExtensionOfferings, list_extension_offerings>(Permission::account),
      route<api::kQuoteSubscription, get_quote>(Permission::account),
      route<api::kQuoteRenewal, get_renewal_quote>(Permission::account),
      route<api::kGetPodRates, get_pod_rates>(Permission::account),
  };
}

}  // namespace berth::server::rest
