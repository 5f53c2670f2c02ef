// Events: by the page, as a stream, and posted to webhooks.

#include "service/history/events.h"

#include "base/os/clock.h"
#include "server/rest/lookup.h"
#include "server/rest/parts.h"
#include "server/rest/views.h"
#include "service/webhooks/webhooks.h"

namespace berth::server::rest {
namespace {

// A filtered page looks at no more events than this, however few of them match.
constexpr std::size_t kMostScanned = 10'000;

// The envelopes are JSON already, so the page is put together as text.
ApiResult<service::Reply> page_of_events(const Exchange& exchange, Reader& reader) {
  const store::Page page = BERTH_TRY(chosen_page(exchange, reader));
  const std::string& resource = exchange.in.text("resource");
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
  const Json cursor = std::to_string(last);
  const Json next = more ? cursor : Json();
  return service::Reply{200, "application/json",
                        fmt::format("{{\"events\":[{}],\"next\":{},\"cursor\":{}}}\n", envelopes,
                                    next.compact(), cursor.compact())};
}

void list_events(const ExchangePtr& exchange) {
  exchange->read([exchange](Reader& reader) { return page_of_events(*exchange, reader); });
}

void open_stream(const Exchange& exchange, service::Follower follower) {
  OpenStreams& streams = exchange.parts.streams;
  if (const auto room = streams.check_room(exchange.actor.account); !room) return exchange.fail(room.error());
  // The first id lets a client that is cut off before any event resume from here.
  http::Response head{200, event_stream_headers(), fmt::format("retry: 1000\nid: {}\n\n", follower.after)};
  const auto stream = std::make_shared<httpd::Stream>(exchange.call->stream(std::move(head)));
  streams.add(exchange.actor.account, exchange.session ? exchange.session->id : "", stream);

  const Time expires_at = exchange.session ? exchange.session->expires_at : kForever;
  follower.deliver = [stream, expires_at,
                      &service = exchange.parts.service](std::span<const ledger::Event> events) {
    if (std::min(os::wall_time(), service.steady_time()) >= expires_at) return false;
    std::string text = events.empty() ? ":\n\n" : "";
    for (const ledger::Event& event : events) {
      text += fmt::format("id: {}\ndata: {}\n\n", event.serial, service::format_envelope(event));
    }
    return stream->write(text);
  };
  exchange.parts.service.follow(std::move(follower));
}

void stream_events(const ExchangePtr& exchange) {
  const auto follower = std::make_shared<service::Follower>();
  const auto find_start = [exchange, follower](Work& work) -> ApiResult<service::Reply> {
    const std::string_view cursor =
        exchange->call->request().header("Last-Event-ID").value_or(exchange->in.text("after"));
    follower->key_id = exchange->actor.key_id;
    follower->account = BERTH_TRY(chosen_account(*exchange, work.state()));
    follower->after = work.state().counters().last_serial;
    // A cursor can lie in the future of a ledger that was restored from a backup.
    if (!cursor.empty()) follower->after = std::min(follower->after, BERTH_TRY(read_cursor(cursor)));
    return service::Reply{};
  };
  exchange->submit(find_start,
                   [exchange, follower](const service::Reply&) { open_stream(*exchange, *follower); });
}

Json view_webhook(const service::Webhook& webhook) {
  return Json::object({{"id", webhook.id},
                       {"url", webhook.spec.url},
                       {"types", webhook.spec.types},
                       {"resources", webhook.spec.resources},
                       {"all_accounts", webhook.spec.all_accounts},
                       {"created_at", view(webhook.created_at)},
                       {"delivered", webhook.delivered},
                       {"last_delivered_at", view(webhook.last_delivered_at)},
                       {"failures", webhook.failures},
                       {"last_error", or_null(webhook.last_error)},
                       {"secret", or_null(webhook.secret)}});
}

Answer list_webhooks(const Exchange& exchange, Work& work) {
  Json::Array webhooks;
  for (const auto& webhook : service::list_webhooks(work, exchange.actor.account)) {
    webhooks.push_back(view_webhook(webhook));
  }
  return Json::object({{"webhooks", std::move(webhooks)}});
}

Answer create_webhook(const Exchange& exchange, Work& work) {
  const Input& in = exchange.in;
  BERTH_TRY(chosen_account(exchange, work.state()));
  const service::WebhookSpec spec{in.text("url"), in.list("types"), in.list("resources"),
                                  in.flag("all_accounts")};
  return view_webhook(BERTH_TRY(granted(service::create_webhook(work, spec))));
}

Answer delete_webhook(const Exchange& exchange, Work& work) {
  const std::string account = exchange.actor.is_operator ? "" : exchange.actor.account;
  BERTH_TRY(granted(service::delete_webhook(work, account, exchange.in.text("id"))));
  return Json::object();
}

}  // namespace

Routes event_routes() {
  using namespace field;
  const Field all_accounts = boolean("all_accounts");
  return {
      {"GET", "/v1/events", "listEvents", Access::account, nullptr, paged({text("resource"), all_accounts}),
       list_events},
      {"GET",
       "/v1/events/stream",
       "streamEvents",
       Access::account,
       nullptr,
       {all_accounts, text("after")},
       stream_events},
      {"GET", "/v1/webhooks", "listWebhooks", Access::account, list_webhooks},
      {"POST",
       "/v1/webhooks",
       "createWebhook",
       Access::account,
       create_webhook,
       {required(text("url")), list("types"), list("resources"), all_accounts}},
      {"DELETE", "/v1/webhooks/{id}", "deleteWebhook", Access::account, delete_webhook},
  };
}

}  // namespace berth::server::rest
