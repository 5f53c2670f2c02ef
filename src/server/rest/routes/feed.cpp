// An account's bookings for calendar programs, which cannot sign requests. The token in the feed's address is
// a ticket for one key. Nothing else is stored, so it is good for as long as that key is.

#include "api/calendars.h"
#include "base/core/text.h"
#include "server/auth/gate.h"
#include "server/rest/context.h"
#include "server/rest/icalendar.h"
#include "server/rest/listing.h"
#include "server/rest/views.h"
#include "service/clusters/sbatch.h"
#include "service/identity/directory.h"

namespace berth::server::rest {
namespace {

constexpr std::string_view kFeedTicket = "calendar-feed";
constexpr Duration kKeptInFeed = 30 * kDay;

// The keys of single sign-on last hours, and a feed must last months. So it gets a key of its own, whose
// secret nobody is told, and which lapses with its user like any other.
ApiResult<std::string> key_for_feed(Work& work) {
  const service::UserId id = service::user_of(work.principal());
  if (work.directory().find_user(id)->origin != service::Origin::single_sign_on)
    return work.principal().key_id;
  for (const service::AccessKey* key : work.directory().keys_of(id)) {
    if (key->name == kFeedTicket) return key->id;
  }
  return BERTH_TRY(granted(service::create_user_key(work, id, std::string(kFeedTicket)))).id;
}

// The token is in the query, which is never logged.
ApiResult<api::FeedAddress> get_feed_address(const Exchange& exchange, api::Empty, Work& work) {
  const std::string key_id = BERTH_TRY(key_for_feed(work));
  return api::FeedAddress{fmt::format("{}{}?token={}", origin_of(exchange.call->request()),
                                      api::kGetFeed.path,
                                      exchange.context.tickets.encode(kFeedTicket, {key_id, "feed"}))};
}

std::string booked_in_words(const ledger::State& state, const ledger::Reservation& booking) {
  if (booking.form() == Form::pods) return count_of(booking.count, "pod");
  const ledger::Pool* pool = state.find_pool(booking.zone, booking.instance_type);
  if (pool == nullptr || pool->type->accelerator.count == 0)
    return fmt::format("{} × {}", booking.count, booking.instance_type);
  return fmt::format("{} × {}", booking.count * pool->type->accelerator.count, pool->type->accelerator.model);
}

std::string how_to_use(const ledger::State& state, const ledger::Reservation& booking) {
  if (const auto lines = service::sbatch_lines(state, booking); !lines.empty()) return join(lines, "\n");
  const bool takes_machines = booking.form() != Form::pods && booking.associated() < booking.count;
  return takes_machines ? "berth ssh " + booking.id : std::string(booking.id);
}

// One with no end would fill every day of the calendar.
std::optional<CalendarEvent> feed_event(const Exchange& exchange, const ledger::State& state,
                                        const ledger::Reservation& booking) {
  const bool never_began = booking.finished_at <= booking.span.start;
  const Time end = never_began ? booking.span.end : std::min(booking.span.end, booking.finished_at);
  if (booking.account != exchange.principal.account || booking.span.end == kForever ||
      end <= booking.span.start || end < state.now() - kKeptInFeed) {
    return std::nullopt;
  }
  const std::string what = booked_in_words(state, booking);
  const auto name = booking.tags.find("Name");
  return CalendarEvent{
      .uid = booking.id + "@berth",
      .span = {booking.span.start, end},
      .cancelled = never_began,
      .summary = name == booking.tags.end() ? what : fmt::format("{} ({})", name->second, what),
      .description = how_to_use(state, booking),
      .url = fmt::format("{}/#/capacity/{}", origin_of(exchange.call->request()), booking.id)};
}

// The live ones come first, so that one which becomes history meanwhile is seen twice rather than never.
ApiResult<service::Reply> read_feed(const Exchange& exchange, Reader& reader) {
  const std::string& account = exchange.principal.account;
  std::map<ledger::Serial, CalendarEvent> found;
  const auto note = [&](const ledger::State& state, const ledger::Reservation& booking) {
    if (auto event = feed_event(exchange, state, booking)) found[booking.serial] = *std::move(event);
    return booking.serial;
  };
  ledger::Serial after = 0;
  BERTH_TRY(reader.in_turns([&](Work& work, Turn<>& turn) -> ApiResult<> {
    OldestFirst live(work.state(), &ledger::Holdings::reservations, account, after);
    for (; live.front() != nullptr && turn.has_time(); live.pop()) after = note(work.state(), *live.front());
    return {};
  }));
  store::Page page{account, 0, kStoredRowsPerRead};
  std::string name;
  Time now{};
  BERTH_TRY(reader.in_turns([&](Work& work, Turn<>& turn) -> ApiResult<> {
    name = "Berth: " + account_name(work.state(), account).value_or(account);
    now = work.state().now();
    for (bool more = true; more && turn.has_time();) {
      const std::vector<ledger::Reservation> past = work.past_reservations(page);
      for (const ledger::Reservation& booking : past) page.after = note(work.state(), booking);
      more = past.size() == page.limit;
    }
    return {};
  }));
  std::vector<CalendarEvent> events;
  events.reserve(found.size());
  for (auto& [serial, event] : found) events.push_back(std::move(event));
  return service::Reply{200, "text/calendar; charset=utf-8", format_icalendar(name, events, now)};
}

ApiResult<> admit_feed_reader(Exchange& exchange, std::string_view token) {
  const std::optional<Ticket> ticket = exchange.context.tickets.decode(kFeedTicket, token);
  if (!ticket) return unauthenticated("This is not a feed's address. Copy it again from the console.");
  BERTH_TRY(exchange.context.gate.admit_key(*exchange.call, ticket->key_id));
  exchange.principal = exchange.call->principal();
  return {};
}

void get_feed(const ExchangePtr& exchange, const api::FeedQuery& query) {
  if (const auto admitted = admit_feed_reader(*exchange, query.token); !admitted)
    return exchange->fail(admitted.error());
  exchange->read([exchange](Reader& reader) { return read_feed(*exchange, reader); });
}

}  // namespace

Routes feed_routes() {
  return {
      route<api::kGetFeedAddress, get_feed_address>(Permission::account),
      route<api::kGetFeed, get_feed>(Permission::anyone),
  };
}

}  // namespace berth::server::rest
