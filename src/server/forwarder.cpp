#include "server/forwarder.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/os/log.h"
#include "server/rest/open_streams.h"
#include "server/rest/route.h"
#include "service/service.h"

namespace berth::server {
namespace {

// Stops two replicas that each take the other for the writer from passing a call back and forth.
constexpr const char* kForwardedBy = "x-berth-forwarded";

constexpr std::string_view kEventStream = "/v1/events/stream";
constexpr std::string_view kBackups = "/v1/admin/backups";

// Longer than a sandbox's clock waits for drivers, and than an event stream's silences.
constexpr std::chrono::minutes kPatience{2};
constexpr std::chrono::minutes kPatienceForBackups{24 * 60};
constexpr std::chrono::milliseconds kLookEvery{250};

// These describe one connection, or are added again on the way out.
constexpr std::array kOwnHeaders{"Connection", "Content-Length",    "Date",
                                 "Expect",     "Keep-Alive",        "Server",
                                 "Upgrade",    "Transfer-Encoding", "x-berth-server"};

http::Headers end_to_end(http::Headers headers) {
  std::erase_if(headers, [](const http::Header& header) {
    return std::ranges::any_of(
        kOwnHeaders, [&](const char* name) { return http::equal_ignoring_case(header.name, name); });
  });
  return headers;
}

}  // namespace

struct Forwarder::Relay {
  CallPtr call;
  std::string writer_url;
  std::optional<httpd::Stream> stream;
  http::Client::Id exchange = 0;
  http::Client::Id next_look = 0;
};

Forwarder::Forwarder(const service::Service& service, std::string ca_file, std::size_t most_streams,
                     Fallback fallback)
    : service_(service),
      most_streams_(most_streams),
      fallback_(std::move(fallback)),
      client_({.ca_file = std::move(ca_file), .use_proxy = false}),
      loop_([this](const std::stop_token& stop) { client_.run_until_stopped(stop); }) {}

void Forwarder::forward(const CallPtr& call, const std::string& writer_url) {
  const httpd::Request& incoming = call->request();
  call->set_operation("forward");
  if (incoming.header(kForwardedBy)) return fallback_(*call);

  http::Request request{
      .method = incoming.method,
      .url = writer_url + incoming.path + (incoming.query.empty() ? "" : "?") + incoming.query,
      .headers = end_to_end(incoming.headers),
      .body = incoming.body,
      .timeout = incoming.path == kBackups ? kPatienceForBackups : kPatience,
      .connect_timeout = std::chrono::seconds(2)};
  request.headers.push_back({kForwardedBy, call->id()});
  client_.post([this, relay = std::make_shared<Relay>(Relay{call, writer_url}),
                request = std::move(request)]() mutable { start(relay, std::move(request)); });
}

void Forwarder::start(const std::shared_ptr<Relay>& relay, http::Request request) {
  const bool is_stream = relay->call->request().path == kEventStream;
  if (is_stream) {
    if (streams_ == most_streams_)
      return rest::reply_with_error(*relay->call, rest::too_many_streams(most_streams_));
    ++streams_;
    request.idle_timeout = std::exchange(request.timeout, {});
    request.on_data = [relay](std::string_view piece) {
      if (!relay->stream) relay->stream = relay->call->stream({.headers = rest::event_stream_headers()});
      return relay->stream->write(piece);
    };
  }
  relay->exchange = client_.start(std::move(request), [this, relay, is_stream](http::Completion outcome) {
    if (is_stream) --streams_;
    client_.cancel(relay->next_look);
    const Call& call = *relay->call;
    if (relay->stream) return relay->stream->close();
    if (outcome) return call.reply({outcome->status, end_to_end(outcome->headers), std::move(outcome->body)});
    log::warning("the writer did not answer",
                 {{"request_id", call.id()}, {"error", outcome.error().message}});
    fallback_(call);
  });
  watch_writer(relay);
}

// A frozen writer keeps its connections open, so its calls are given up once it has been replaced.
void Forwarder::watch_writer(const std::shared_ptr<Relay>& relay) {
  relay->next_look = client_.after(kLookEvery, [this, relay] {
    if (service_.writer_url() == relay->writer_url) return watch_writer(relay);
    client_.cancel(relay->exchange);
  });
}

}  // namespace berth::server
