#include "server/forwarder.h"

#include <algorithm>
#include <array>
#include <optional>

#include "os/log.h"

namespace berth::server {
namespace {

// Stops two replicas that each take the other for the writer from passing a call back and forth.
constexpr const char* kForwardedBy = "x-berth-forwarded";

constexpr std::string_view kEventStream = "/v1/events/stream";

// Longer than any request is held, as when a sandbox's clock waits for drivers, and than an event stream's
// silences.
constexpr std::chrono::minutes kPatience{2};

// These describe one connection, or are added again on the way out.
constexpr std::array kOwnHeaders{"Connection", "Content-Length", "Date",    "Expect",
                                 "Keep-Alive", "Server",         "Upgrade", "Transfer-Encoding"};

http::Headers end_to_end(http::Headers headers) {
  std::erase_if(headers, [](const http::Header& header) {
    return std::ranges::any_of(
        kOwnHeaders, [&](const char* name) { return http::equal_ignoring_case(header.name, name); });
  });
  return headers;
}

}  // namespace

Forwarder::Forwarder(std::string ca_file, Fallback fallback)
    : fallback_(std::move(fallback)),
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
      .timeout = kPatience,
      .connect_timeout = std::chrono::seconds(2)};
  request.headers.push_back({kForwardedBy, call->id()});
  client_.post([this, call, request = std::move(request)]() mutable { start(call, std::move(request)); });
}

void Forwarder::start(const CallPtr& call, http::Request request) {
  const auto stream = std::make_shared<std::optional<httpd::Stream>>();
  if (call->request().path == kEventStream) {
    request.idle_timeout = std::exchange(request.timeout, {});
    request.on_data = [call, stream](std::string_view piece) {
      if (!*stream) {
        *stream =
            call->stream({.headers = {{"Content-Type", "text/event-stream"}, {"Cache-Control", "no-store"}}});
      }
      return (*stream)->write(piece);
    };
  }
  client_.start(std::move(request), [this, call, stream](http::Outcome outcome) {
    if (*stream) return (*stream)->close();
    if (outcome)
      return call->reply({outcome->status, end_to_end(outcome->headers), std::move(outcome->body)});
    log::warning("the writer did not answer",
                 {{"request_id", call->id()}, {"error", outcome.error().message}});
    fallback_(*call);
  });
}

}  // namespace berth::server
