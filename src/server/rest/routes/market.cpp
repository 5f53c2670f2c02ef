// What is for sale, when, and at what price.

#include "base/core/text.h"
#include "ledger/billing/billing.h"
#include "ledger/products/block/split_quote.h"
#include "ledger/queries.h"
#include "server/block_search.h"
#include "server/offering_ids.h"
#include "server/past_start.h"
#include "server/rest/lookup.h"
#include "server/rest/parts.h"
#include "server/rest/views.h"

namespace berth::server::rest {
namespace {

using ledger::Pool;

constexpr Duration kLongestQuote = 366 * kDay;

// About 30 MiB of JSON.
constexpr std::size_t kMostCalendarDays = 200'000;

Json heading_of(const Pool& pool) {
  return Json::object({{"instance_type", pool.type->name}, {"region", pool.region}, {"zone", pool.zone}});
}

Json percent(int permille) {
  return permille / 10.0;
}

Json view_pool(const ledger::State& /*state*/, const Pool& pool) {
  std::set<Form> sells;
  Json::Array subscription_islands;
  for (const ledger::IslandState* island : pool.islands) {
    sells.insert(island->spec->sells.begin(), island->spec->sells.end());
    if (island->sells(Form::subscriptions)) subscription_islands.emplace_back(island->name());
  }
  return heading_of(pool)
      .set("accelerator", pool.type->accelerator.model)
      .set("gpus", pool.type->accelerator.count)
      .set("vcpus", pool.type->vcpus)
      .set("memory_mib", pool.type->memory_mib)
      .set("price", view(pool.price))
      .set("sells", view(sells))
      .set("subscription_islands", std::move(subscription_islands));
}

Answer list_pools(Reader& reader, std::string_view name,
                  Json (*view_one)(const ledger::State&, const Pool&)) {
  PoolKey after;
  return read_whole(reader, name, [&](Work& work, Turn<Item>& turn) -> ApiResult<> {
    visit_pools(work.state(), after, turn,
                [&](const Pool& pool) { turn.give({view_one(work.state(), pool)}); });
    return {};
  });
}

Json view_policy(const Policy& policy) {
  Json::Array terms;
  for (const int months : {1, 12, 36}) {
    const auto discount = policy.term_discounts_permille.find(months);
    const int permille = discount == policy.term_discounts_permille.end() ? 0 : discount->second;
    terms.push_back(Json::object({{"months", months}, {"discount_percent", percent(permille)}}));
  }
  return Json::object({{"max_block_size", policy.max_block_size},
                       {"booking_horizon_days", policy.booking_horizon / kDay},
                       {"any_block_days", policy.any_block_days},
                       {"terms", std::move(terms)},
                       {"account_block_limit", policy.account_block_limit},
                       {"terminate_before_seconds", policy.terminate_before.count()}});
}

Answer get_catalog(const Exchange& /*exchange*/, Reader& reader) {
  Json catalog = BERTH_TRY(list_pools(reader, "pools", view_pool));
  const Json policy =
      BERTH_TRY(reader.look([](Work& work) -> Answer { return view_policy(work.state().policy()); }));
  for (const auto& [name, value] : policy.members()) catalog.set(name, value);
  return catalog;
}

Answer list_prices(const Exchange& /*exchange*/, Reader& reader) {
  return list_pools(reader, "prices", [](const ledger::State& state, const Pool& pool) -> Json {
    return heading_of(pool).set("on_demand", view(pool.price)).set("spot", view(spot_rate(state, pool)));
  });
}

Json view_day(const ledger::DayAvailability& day) {
  return Json::object({{"start", view(day.day.start)},
                       {"end", view(day.day.end)},
                       {"sellable", day.sellable},
                       {"free", day.unsold},
                       {"largest_block", day.largest_block},
                       {"block_rate", view(day.block_rate)}});
}

// A day of one pool costs a look at each of its islands, so a turn may end between any two.
Answer get_calendar(const Exchange& exchange, Reader& reader) {
  const auto length = static_cast<std::size_t>(exchange.in.integer("days", 14));
  std::vector<PoolKey> chosen;
  Time start{};
  BERTH_TRY(reader.look([&](Work& work) -> ApiResult<> {
    for (const Pool* pool : BERTH_TRY(chosen_pools(exchange.in, work.state())))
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
  Json::Array days;
  Time next = start;
  return read_whole(reader, "pools", [&](Work& work, Turn<Item>& turn) -> ApiResult<> {
    for (; key != chosen.end(); ++key, days.clear(), next = start) {
      const Pool* pool = work.state().find_pool(key->first, key->second);
      if (pool == nullptr) continue;  // the fleet has changed
      while (days.size() < length) {
        if (!turn.has_time()) return {};
        const ledger::DayAvailability day = availability(work.state(), *pool, next);
        days.push_back(view_day(day));
        next = day.day.end;
      }
      turn.give({std::move(heading_of(*pool).set("days", std::exchange(days, {})))});
    }
    return {};
  });
}

Answer list_block_offerings(const Exchange& exchange, Reader& reader) {
  const Input& in = exchange.in;
  std::map<std::string, std::string> regions;  // by zone
  BERTH_TRY(reader.look([&](Work& work) -> ApiResult<> {
    for (const Pool* pool : BERTH_TRY(chosen_pools(in, work.state())))
      regions.try_emplace(pool->zone, pool->region);
    return {};
  }));
  const ledger::BlockSearch search{.caller = {exchange.actor.account, in.text("region")},
                                   .instance_type = in.text("instance_type"),
                                   .zone = in.text("zone"),
                                   .count = in.integer("count", 1),
                                   .length = in.integer("days") * kDay,
                                   .earliest_start = in.time("earliest_start"),
                                   .latest_end = in.time("latest_end").value_or(kForever)};
  Json::Array offerings;
  for (const ledger::BlockOffering& offering : BERTH_TRY(search_blocks(reader, search, to_error))) {
    if (!regions.contains(offering.zone)) continue;  // it joined the fleet during the search
    offerings.push_back(
        Json::object({{"instance_type", offering.instance_type},
                      {"region", regions.at(offering.zone)},
                      {"zone", offering.zone},
                      {"offering_id", exchange.parts.offering_ids.encode(exchange.actor.account, offering)},
                      {"count", offering.count},
                      {"start", view(offering.span.start)},
                      {"end", view(offering.span.end)},
                      {"fee", view(offering.fee)}}));
  }
  return Json::object({{"offerings", std::move(offerings)}});
}

Answer get_split_quote(const Exchange& exchange, Work& work) {
  const Input& in = exchange.in;
  const Pool& pool = *BERTH_TRY(chosen_pools(in, work.state())).front();
  const Span span{in.time("start").value(), in.time("end").value()};
  if (span.empty() || span.length() > kLongestQuote)
    return invalid("end must be after start, by a year at most.");
  const int count = in.integer("count");
  const int pieces = in.integer("pieces");
  if (pieces > count) return invalid("pieces cannot be more than count.");
  std::vector<int> counts(pieces, count / pieces);
  std::fill_n(counts.begin(), count % pieces, count / pieces + 1);
  Json::Array fees;
  for (const Money fee : quote_split(work.state(), pool, span, counts)) fees.push_back(view(fee));
  return Json::object({{"fees", std::move(fees)}});
}

Answer list_extension_offerings(const Exchange& exchange, Work& work) {
  const Input& in = exchange.in;
  const std::optional<ledger::ExtensionOffering> offering = BERTH_TRY(granted(
      find_extension_offering(work.state(), exchange.caller(), in.text("id"), in.integer("days") * kDay)));
  Json::Array offerings;
  if (offering) {
    offerings.push_back(
        Json::object({{"offering_id", exchange.parts.offering_ids.encode(exchange.actor.account, *offering)},
                      {"reservation_id", offering->reservation_id},
                      {"start", view(offering->span.start)},
                      {"end", view(offering->span.end)},
                      {"fee", view(offering->fee)}}));
  }
  return Json::object({{"offerings", std::move(offerings)}});
}

Json view_quote(const ledger::SubscriptionQuote& quote, int count) {
  return Json::object({{"instance_type", quote.instance_type},
                       {"zone", quote.zone},
                       {"count", count},
                       {"months", quote.period.months},
                       {"start", view(quote.period.span.start)},
                       {"end", view(quote.period.span.end)},
                       {"rate", view(quote.period.rate)},
                       {"discount_percent", percent(quote.discount_permille)},
                       {"total", view(quote.period.fee)},
                       {"instalments", view(quote.instalments)}});
}

Answer get_quote(const Exchange& exchange, Work& work) {
  const ledger::Subscribe command = read_subscription(exchange);
  BERTH_TRY(check_start(work, command.start));
  return view_quote(BERTH_TRY(granted(quote_subscription(work.state(), command))), command.count);
}

Answer get_renewal_quote(const Exchange& exchange, Work& work) {
  const ledger::RenewSubscription command{exchange.caller(), exchange.in.text("id"),
                                          exchange.in.integer("months")};
  const ledger::SubscriptionQuote renewal = BERTH_TRY(granted(quote_renewal(work.state(), command)));
  return view_quote(renewal, work.state().get<ledger::Reservation>(command.id).count);
}

Answer get_pod_rates(const Exchange& exchange, Work& work) {
  const Input& in = exchange.in;
  const ledger::PodShape shape{in.text("accelerator"), in.integer("gpus"), in.integer("millicpus"),
                               in.integer("memory_mib")};
  const std::optional<ledger::PodRates> rates =
      BERTH_TRY(granted(quote_pods(work.state(), exchange.caller(), in.text("cluster"), shape)));
  if (!rates) {
    return refuse(400, "Unsupported", "No island sells pods with {} of model {}.",
                  count_of(shape.gpus, "GPU"), quote(shape.accelerator));
  }
  return Json::object({{"used", view(rates->used)}, {"idle", view(rates->idle)}});
}

}  // namespace

Routes market_routes() {
  using namespace field;
  constexpr std::int64_t kLargestPod = 1'000'000'000;
  const Field days = integer("days", 1, 366);
  const Field months = required(integer("months"));
  return {
      {"GET", "/v1/catalog", "getCatalog", Access::account, nullptr, {}, in_turns<get_catalog>},
      {"GET", "/v1/prices", "listPrices", Access::account, nullptr, {}, in_turns<list_prices>},
      {"GET",
       "/v1/calendar",
       "getCalendar",
       Access::account,
       nullptr,
       {text("instance_type"), text("region"), text("zone"), days},
       in_turns<get_calendar>},
      {"GET",
       "/v1/block-offerings",
       "listBlockOfferings",
       Access::account,
       nullptr,
       {text("instance_type"), text("region"), text("zone"), integer("count"), required(days),
        instant("earliest_start"), instant("latest_end")},
       in_turns<list_block_offerings>},
      {"GET",
       "/v1/split-quote",
       "quoteSplit",
       Access::account,
       get_split_quote,
       {required(text("instance_type")), required(text("zone")), required(integer("count", 1, 10'000)),
        required(integer("pieces", 1, 100)), required(instant("start")), required(instant("end"))}},
      {"GET",
       "/v1/reservations/{id}/extension-offerings",
       "listExtensionOfferings",
       Access::account,
       list_extension_offerings,
       {required(days)}},
      {"GET",
       "/v1/subscription-quote",
       "quoteSubscription",
       Access::account,
       get_quote,
       {text("instance_type"), text("zone"), text("island"), required(integer("count")), months,
        instant("start")}},
      {"GET",
       "/v1/reservations/{id}/renewal-quote",
       "quoteRenewal",
       Access::account,
       get_renewal_quote,
       {months}},
      {"GET",
       "/v1/pod-rates",
       "getPodRates",
       Access::account,
       get_pod_rates,
       {required(text("accelerator")), required(integer("gpus", 1, 1024)),
        integer("millicpus", 0, kLargestPod), integer("memory_mib", 0, kLargestPod), text("cluster")}},
  };
}

}  // namespace berth::server::rest
