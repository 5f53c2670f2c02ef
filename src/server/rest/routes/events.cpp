// Events: by the page, as a stream, and posted to webhooks.

#include "api/events.h"
#include "base/os/clock.h"
#include "server/rest/context.h"
#include "server/rest/lookup.h"
#include "server/rest/views.h"
#include "service/history/events.h"
#include "service/webhooks/webhooks.h"

namespace berth::server::rest {
namespace {

// A filtered page looks at no more events than this, however few of them match.
constexpr std::size_t kMostScanned = 10'000;

// The envelopes are JSON already, so the page is put together as text.
ApiResult<Encoded<api::EventPage>> list_events(const Exchange& exchange, const api::EventQuery& query,
                                               Reader& reader) {
  const std::string account = BERTH_TRY(chosen_account(exchange, reader, {{}, query.all_accounts}));
  const store::Page page = BERTH_TRY(chosen_page(query, account));
  const std::string& resource = query.resource;
  std::string envelopes;
  std::size_t listed = 0;
  std::size_t scanned = 0;
  ledger::Serial last = page.after;
  bool more = false;
  BERTH_TRY(scan_history<ledger::Event>(reader, page, &Work::events, [&](const ledger::Event& event) {
    more = listed == page.limit || scanned++ == kMostScanned || envelopes.size() >= kFullPageBytes;
    if (more) return false;
    last = event.serial;
    if (resource.empty() || service::concerns(event, resource))
      envelopes += (listed++ == 0 ? "" : ",") + service::format_envelope(event);
    return true;
  }));
  const std::string cursor = fmt::format("\"{}\"", last);
  return Encoded<api::EventPage>{
      fmt::format(R"({{"events":[{}],"next":{},"cursor":{}}})", envelopes, more ? cursor : "null", cursor)};
}

void open_stream(const Exchange& exchange, service::Follower follower) {
  OpenStreams& streams = exchange.context.streams;
  if (const auto room = streams.check_room(exchange.principal.account); !room)
    return exchange.fail(room.error());
  // The first id lets a client that is cut off before any event resume from here.
  http::Response head{200, event_stream_headers(), fmt::format("retry: 1000\nid: {}\n\n", follower.after)};
  const auto stream = std::make_shared<httpd::Stream>(exchange.call->stream(std::move(head)));
  streams.add(exchange.principal.account, exchange.session ? exchange.session->id : "", stream);

  const Time expires_at = exchange.session ? exchange.session->expires_at : kForever;
  follower.deliver = [stream, expires_at,
                      &service = exchange.context.service](std::span<const ledger::Event> events) {
    if (std::min(os::wall_time(), service.steady_time()) >= expires_at) return false;
    std::string text = events.empty() ? ":\n\n" : "";
    for (const ledger::Event& event : events) {
      text += fmt::format("id: {}\ndata: {}\n\n", event.serial, service::format_envelope(event));
    }
    return stream->write(text);
  };
  exchange.context.service.follow(std::move(follower));
}

void stream_events(const ExchangePtr& exchange, const api::StreamQuery& query) {
  const auto follower = std::make_shared<service::Follower>();
  const auto find_start = [exchange, follower, query](Work& work) -> ApiResult<service::Reply> {
    const std::string_view cursor = exchange->call->request().header("Last-Event-ID").value_or(query.after);
    follower->key_id = exchange->principal.key_id;
    follower->account = BERTH_TRY(chosen_account(*exchange, work.state(), {{}, query.all_accounts}));
    follower->after = work.state().counters().last_serial;
    // A cursor can lie in the future of a ledger that was restored from a backup.
    if (!cursor.empty()) follower->after = std::min(follower->after, BERTH_TRY(read_cursor(cursor)));
    return service::Reply{};
  };
  exchange->submit(find_start,
                   [exchange, follower](const service::Reply&) { open_stream(*exchange, *follower); });
}

api::Webhook view_webhook(const service::Webhook& webhook) {
  return {.id = webhook.id,
          .url = webhook.spec.url,
          .types = webhook.spec.types,
          .resources = webhook.spec.resources,
          .all_accounts = webhook.spec.all_accounts,
          .created_at = webhook.created_at,
          .delivered = webhook.delivered,
          .last_delivered_at = unless_forever(webhook.last_delivered_at),
          .failures = webhook.failures,
          .last_error = unless_empty(webhook.last_error),
          .secret = unless_empty(webhook.secret),
          .user = unless_empty(webhook.user)};
}

ApiResult<api::List<api::Webhook>> list_webhooks(const Exchange& exchange, api::Empty, Work& work) {
  api::List<api::Webhook> webhooks;
  for (const auto& webhook : service::list_webhooks(work, exchange.principal.account)) {
    // The URL is often a secret.
    if (exchange.principal.controls(webhook.account, webhook.user))
      webhooks.items.push_back(view_webhook(webhook));
  }
  return webhooks;
}

ApiResult<api::Webhook> create_webhook(const Exchange& exchange, const api::NewWebhook& request, Work& work) {
  BERTH_TRY(chosen_account(exchange, work.state(), {{}, request.all_accounts}));
  const service::WebhookSpec spec{request.url, request.types, request.resources, request.all_accounts};
  return view_webhook(BERTH_TRY(granted(service::create_webhook(work, spec))));
}

ApiResult<api::Empty> delete_webhook(const Exchange& exchange, api::Empty, Work& work) {
  BERTH_TRY(granted(service::delete_webhook(work, exchange.in.path("id"))));
  return api::Empty();
}

}  // namespace

Routes event_routes() {
  return {
      route<api::kListEvents, list_events>(Permission::account),
      route<api::kStreamEvents, stream_events>(Permission::account),
      route<api::kListWebhooks, list_webhooks>(Permission::account),
      route<api::kCreateWebhook, create_webhook>(Permission::member),
      route<api::kDeleteWebhook, delete_webhook>(Permission::account),
  };
}

}  // namespace berth::server::rest
