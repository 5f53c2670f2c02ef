#pragma once

// What is for sale, when, and at what price.

#include "api/common.h"

namespace berth::api {

struct Pool {
  std::string instance_type;
  std::string region;
  std::string zone;
  std::string accelerator;
  int gpus = 0;
  int vcpus = 0;
  std::int64_t memory_mib = 0;
  Money price;
  std::vector<Form> sells;
  Names subscription_islands;          // Those that a subscription may name.
  std::optional<std::string> part_of;  // For a size, the instance type of its node.
  static constexpr std::array kAddedLater{"part_of"};
};
BERTH_REPLY(Pool, instance_type, region, zone, accelerator, gpus, vcpus, memory_mib, price, sells,
            subscription_islands, part_of)

struct Term {
  Months months = 0;
  double discount_percent = 0;
};
BERTH_REPLY(Term, months, discount_percent)

struct Catalog {
  std::vector<Pool> pools;
  int max_block_size = 0;
  std::int64_t booking_horizon_days = 0;
  bool any_block_days = false;  // Otherwise 1 to 14 days, or whole weeks up to 182.
  std::vector<Term> terms;
  int account_block_limit = 0;  // The block-instances quota of an account that has none of its own.
  // How long before a block's end its instances are terminated.
  std::int64_t terminate_before_seconds = 0;
  // 3600 if blocks start on any hour and last whole hours. Otherwise, or if it is left out, they last days.
  std::int64_t block_step_seconds = 0;
  std::string time_zone;  // An IANA name, such as Europe/Berlin. If it is left out, UTC.
  std::optional<std::int64_t> max_booking_length_seconds;  // Of a hold of any form.
  // Until this long before its start, a block can be changed or cancelled with a full refund.
  std::optional<std::int64_t> free_cancellation_seconds;
  double give_back_refund_percent = 0;                // Of time that is given back later than that.
  std::optional<std::int64_t> no_show_after_seconds;  // A dated booking still unused by then is released.
  int wait_list_limit = 0;       // The most requests that an account may have waiting. 0 means no wait list.
  bool lend_by_default = false;  // New reservations, blocks and subscriptions lend their idle slots.
  double lending_credit_percent = 0;  // A holder's share of what a borrower pays.
  // Measured as idle for this long, a booking or an on-demand machine is taken back. A subscription never is.
  std::optional<std::int64_t> reclaim_idle_after_seconds;
  bool idle_exempt = false;  // The operator spares the caller's account that, for now.
  static constexpr std::array kAddedLater{"account_block_limit",
                                          "terminate_before_seconds",
                                          "block_step_seconds",
                                          "time_zone",
                                          "max_booking_length_seconds",
                                          "free_cancellation_seconds",
                                          "give_back_refund_percent",
                                          "no_show_after_seconds",
                                          "wait_list_limit",
                                          "lend_by_default",
                                          "lending_credit_percent",
                                          "reclaim_idle_after_seconds",
                                          "idle_exempt"};
};
BERTH_REPLY(Catalog, pools, max_block_size, booking_horizon_days, any_block_days, terms, account_block_limit,
            terminate_before_seconds, block_step_seconds, time_zone, max_booking_length_seconds,
            free_cancellation_seconds, give_back_refund_percent, no_show_after_seconds, wait_list_limit,
            lend_by_default, lending_credit_percent, reclaim_idle_after_seconds, idle_exempt)

struct Price {
  std::string instance_type;
  std::string region;
  std::string zone;
  Money on_demand;
  Money spot;
  static constexpr std::string_view kListKey = "prices";
};
BERTH_REPLY(Price, instance_type, region, zone, on_demand, spot)

struct CalendarQuery {
  std::string instance_type;
  std::string region;
  std::string zone;
  int days = 14;
  static constexpr std::array kRules{between("days", 1, 366)};
};
BERTH_REQUEST(CalendarQuery, instance_type, region, zone, days)

struct Day {
  Time start;  // The first day starts now; the others, when blocks do, or at midnight if hours are sold.
  Time end;
  int sellable = 0;
  int free = 0;           // All day long.
  int largest_block = 0;  // In one island.
  Money block_rate;
};
BERTH_REPLY(Day, start, end, sellable, free, largest_block, block_rate)

struct PoolCalendar {
  std::string instance_type;
  std::string region;
  std::string zone;
  std::vector<Day> days;
  static constexpr std::string_view kListKey = "pools";
};
BERTH_REPLY(PoolCalendar, instance_type, region, zone, days)

struct BlockQuery {
  std::string instance_type;
  std::string region;
  std::string zone;
  int count = 1;
  Omittable<int> days;  // Give this or `hours`.
  std::optional<Time> earliest_start;
  std::optional<Time> latest_end;
  Omittable<int> hours;
  static constexpr std::array kRules{between("days", 1, 366), between("hours", 1, 366 * 24)};
};
BERTH_REQUEST(BlockQuery, instance_type, region, zone, count, days, earliest_start, latest_end, hours)

struct BlockOffering {
  std::string instance_type;
  std::string region;
  std::string zone;
  std::string offering_id;
  int count = 0;
  Time start;
  Time end;
  Money fee;
  static constexpr std::string_view kListKey = "offerings";
};
BERTH_REPLY(BlockOffering, instance_type, region, zone, offering_id, count, start, end, fee)

struct SplitQuery {
  std::string instance_type;
  std::string zone;
  int count = 0;
  int pieces = 0;
  Time start;
  Time end;
  static constexpr std::array kRules{
      required("instance_type"),  required("zone"),  required("count", 1, 10'000),
      required("pieces", 1, 100), required("start"), required("end")};
};
BERTH_REQUEST(SplitQuery, instance_type, zone, count, pieces, start, end)

struct SplitQuote {
  std::vector<Money> fees;
};
BERTH_REPLY(SplitQuote, fees)

struct ExtensionQuery {
  Omittable<int> days;  // Give this or `hours`.
  Omittable<int> hours;
  static constexpr std::array kRules{between("days", 1, 366), between("hours", 1, 366 * 24)};
};
BERTH_REQUEST(ExtensionQuery, days, hours)

struct ExtensionOffering {
  std::string offering_id;
  std::string reservation_id;
  Time start;
  Time end;
  Money fee;
  static constexpr std::string_view kListKey = "offerings";
};
BERTH_REPLY(ExtensionOffering, offering_id, reservation_id, start, end, fee)

struct SubscriptionQuery {
  std::string instance_type;
  std::string zone;
  std::string island;
  int count = 0;
  Months months = 0;
  std::optional<Time> start;
  static constexpr std::array kRules{required("count"), required("months")};
};
BERTH_REQUEST(SubscriptionQuery, instance_type, zone, island, count, months, start)

struct RenewalQuery {
  Months months = 0;
  static constexpr std::array kRules{required("months")};
};
BERTH_REQUEST(RenewalQuery, months)

struct Quote {
  std::string instance_type;
  std::string zone;
  int count = 0;
  int months = 0;
  Time start;
  Time end;
  Money rate;  // Per node-hour, after the discount.
  double discount_percent = 0;
  Money total;
  std::vector<Instalment> instalments;
};
BERTH_REPLY(Quote, instance_type, zone, count, months, start, end, rate, discount_percent, total, instalments)

struct PodRatesQuery {
  std::string accelerator;
  int gpus = 0;
  std::int64_t millicpus = 0;
  std::int64_t memory_mib = 0;
  std::string cluster;
  static constexpr std::array kRules{required("accelerator"), required("gpus", 1, 1024),
                                     between("millicpus", 0, kLargestResource),
                                     between("memory_mib", 0, kLargestResource)};
};
BERTH_REQUEST(PodRatesQuery, accelerator, gpus, millicpus, memory_mib, cluster)

struct PodRates {
  Money used;
  Money idle;
};
BERTH_REPLY(PodRates, used, idle)

inline constexpr Operation<Empty, Catalog> kGetCatalog{"GET", "/v1/catalog", "getCatalog"};
inline constexpr Operation<Empty, List<Price>> kListPrices{"GET", "/v1/prices", "listPrices"};
inline constexpr Operation<CalendarQuery, List<PoolCalendar>> kGetCalendar{"GET", "/v1/calendar",
                                                                           "getCalendar"};
inline constexpr Operation<BlockQuery, List<BlockOffering>> kListBlockOfferings{"GET", "/v1/block-offerings",
                                                                                "listBlockOfferings"};
inline constexpr Operation<SplitQuery, SplitQuote> kQuoteSplit{"GET", "/v1/split-quote", "quoteSplit"};
inline constexpr Operation<ExtensionQuery, List<ExtensionOffering>> kListExtensionOfferings{
    "GET", "/v1/reservations/{id}/extension-offerings", "listExtensionOfferings"};
inline constexpr Operation<SubscriptionQuery, Quote> kQuoteSubscription{"GET", "/v1/subscription-quote",
                                                                        "quoteSubscription"};
inline constexpr Operation<RenewalQuery, Quote> kQuoteRenewal{"GET", "/v1/reservations/{id}/renewal-quote",
                                                              "quoteRenewal"};
inline constexpr Operation<PodRatesQuery, PodRates> kGetPodRates{"GET", "/v1/pod-rates", "getPodRates"};

}  // namespace berth::api
