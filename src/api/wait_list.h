#pragma once

// Requests for blocks that do not fit yet. Whatever frees room fills them, oldest first among those that fit.

#include "api/bookings.h"

namespace berth::api {

BERTH_ENUM(WaitState, waiting, expired, cancelled)
BERTH_ENUM(Obstacle, price, quota, budget, account)

// From `gpus` to `zone`, and `cluster`, as in the query for a booking's quote.
struct WaitQuery {
  Omittable<int> gpus;
  std::string accelerator;
  std::string instance_type;
  Omittable<int> count;
  std::string region;
  std::string zone;
  std::optional<Time> start;  // The earliest that will do. By default now.
  // The latest start that will do. By default `start` or, with none, twice the booking horizon away.
  std::optional<Time> start_by;
  std::int64_t seconds = 0;
  Omittable<Money> max_total;  // It is not filled at a higher price.
  Omittable<std::string> cluster;
  static constexpr std::array kRules{required("seconds", 1, kMostBookingSeconds)};
};
BERTH_REQUEST(WaitQuery, gpus, accelerator, instance_type, count, region, zone, start, start_by, seconds,
              max_total, cluster)

// From `gpus` to `max_total`, and `cluster`, as in the query for a quote. Give the quote's `highest_total` as
// `max_total`, and it holds even if prices rise.
struct NewWaitingRequest {
  Omittable<int> gpus;
  std::string accelerator;
  std::string instance_type;
  Omittable<int> count;
  std::string region;
  std::string zone;
  std::optional<Time> start;
  std::optional<Time> start_by;
  std::int64_t seconds = 0;
  Omittable<Money> max_total;
  Tags tags;  // For its block.
  bool dry_run = false;
  Omittable<std::string> cluster;
  static constexpr std::array kRules{required("seconds", 1, kMostBookingSeconds)};
};
BERTH_REQUEST(NewWaitingRequest, gpus, accelerator, instance_type, count, region, zone, start, start_by,
              seconds, max_total, tags, dry_run, cluster)

// One block that would fill a request.
struct WaitChoice {
  std::string instance_type;
  std::string zone;
  int count = 0;
};
BERTH_REPLY(WaitChoice, instance_type, zone, count)

// The block that a request would get at once.
struct WaitBooking {
  std::string instance_type;
  std::string zone;
  int count = 0;
  Time start;
  Time end;
  Money fee;
};
BERTH_REPLY(WaitBooking, instance_type, zone, count, start, end, fee)

// What joining now would come to. The block gets the terms that the catalog has when it is filled.
struct WaitQuote {
  std::vector<WaitChoice> choices;  // Never empty.
  int gpus = 0;                     // Of any of them, in all.
  Time start;                       // The earliest and the latest that it could be given.
  Time start_by;
  std::int64_t seconds = 0;
  Money highest_total;       // The most that the block could cost at today's prices, and within `max_total`.
  std::optional<int> place;  // That it would have in line. Null if it would be booked at once.
  std::optional<WaitBooking> booked;  // Null unless its window has room already. That room is not held.
};
BERTH_REPLY(WaitQuote, choices, gpus, start, start_by, seconds, highest_total, place, booked)

// It holds nothing and costs nothing. Once filled it is no request any more, but the block of the same id.
struct WaitingRequest {
  std::string id;
  std::string account_id;
  std::optional<std::string> account_name;
  std::optional<std::string> user;  // Whose it is. Null if it is the account's alone.
  WaitState state{};
  // From 1, among those who wait for the same nodes at any of the same time. Null once it has ended, and in
  // the list of all accounts, whose order is the line.
  std::optional<int> place;
  std::vector<WaitChoice> choices;  // Never empty.
  int gpus = 0;                     // Of any of them, in all.
  Time start;                       // The earliest that will do.
  Time start_by;                    // The latest. It expires then.
  std::int64_t seconds = 0;
  std::optional<Money> max_total;
  std::optional<Money> highest_total;           // As in its quote. Null once it has ended.
  std::optional<NameOf<Obstacle>> passed_over;  // Why it was not filled, when last there was room for it.
  Time created_at;
  std::optional<Time> finished_at;
  std::optional<std::string> reason;  // Why it ended, unless its own account cancelled it.
  Tags tags;
  std::optional<std::string> cluster;  // That its block is to be handed to.
  static constexpr std::string_view kListKey = "requests";
  static constexpr std::array kAddedLater{"cluster"};
};
BERTH_REPLY(WaitingRequest, id, account_id, account_name, user, state, place, choices, gpus, start, start_by,
            seconds, max_total, highest_total, passed_over, created_at, finished_at, reason, tags, cluster)

// What has become of a request. Exactly one of these is null.
struct WaitOutcome {
  std::optional<WaitingRequest> request;
  std::optional<Reservation> reservation;  // It has been filled.
};
BERTH_REPLY(WaitOutcome, request, reservation)

using WaitOutcomeOrDryRun = OrDryRun<WaitOutcome>;
using WaitingRequestOrDryRun = OrDryRun<WaitingRequest>;

struct WaitListQuery {
  bool history = false;  // Also those that expired or were cancelled.
  Omittable<std::string> account;
  bool all_accounts = false;
  int limit = kDefaultPageSize;
  std::string after;
  static constexpr std::array kRules{kPageSizeRule};
};
BERTH_REQUEST(WaitListQuery, history, account, all_accounts, limit, after)

struct WaitCancellation {
  bool dry_run = false;
};
BERTH_REQUEST(WaitCancellation, dry_run)

// What waits for one type of node in one zone. Each request counts once, under its first choice.
struct Demand {
  std::string instance_type;  // Of the node, even if sizes of it were asked for.
  std::string zone;
  std::string accelerator;
  int requests = 0;
  double gpu_hours = 0;
  double flexible_gpu_hours = 0;  // Those of them for which another type of node or zone would do.
  int peak_gpus = 0;              // The most wanted at one time, if each started as early as it may.
  int peak_nodes = 0;             // The same in nodes, rounded up.
  std::int64_t longest_wait_seconds = 0;
  int passed_over = 0;  // Further requests, which lack something other than room, and are in no other figure.
  static constexpr std::string_view kListKey = "demand";
};
BERTH_REPLY(Demand, instance_type, zone, accelerator, requests, gpu_hours, flexible_gpu_hours, peak_gpus,
            peak_nodes, longest_wait_seconds, passed_over)

inline constexpr Operation<WaitQuery, WaitQuote> kQuoteWait{"GET", "/v1/wait-quote", "quoteWait"};
inline constexpr Operation<NewWaitingRequest, WaitOutcomeOrDryRun> kJoinWaitList{"POST", "/v1/wait-list",
                                                                                 "joinWaitList"};
inline constexpr Operation<WaitListQuery, Page<WaitingRequest>> kListWaitingRequests{"GET", "/v1/wait-list",
                                                                                     "listWaitingRequests"};
inline constexpr Operation<Empty, WaitOutcome> kGetWaitOutcome{"GET", "/v1/wait-list/{id}", "getWaitOutcome"};
inline constexpr Operation<WaitCancellation, WaitingRequestOrDryRun> kLeaveWaitList{
    "POST", "/v1/wait-list/{id}/cancel", "leaveWaitList"};
inline constexpr Operation<Empty, List<Demand>> kListDemand{"GET", "/v1/admin/demand", "listDemand"};

}  // namespace berth::api
