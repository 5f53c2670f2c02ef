#include "server/server.h"

#include <algorithm>
#include <atomic>

#include "base/core/text.h"
#include "base/os/log.h"
#include "server/auth/gate.h"
#include "server/console/console.h"
#include "server/ec2/endpoint.h"
#include "server/forwarder.h"
#include "server/offering_ids.h"
#include "server/reads/reads.h"
#include "server/reads/workers.h"
#include "server/rest/api.h"
#include "server/rest/route.h"

namespace berth::server {
namespace {

// Hashing and parsing a larger body would hold up the listener for milliseconds.
constexpr std::size_t kLargestBodyOnListener = std::size_t{64} << 10;

// For those that have arrived and are not yet answered.
constexpr std::size_t kMostBytesOfLargeBodies = std::size_t{256} << 20;

// Room for the writer's full queue and a batch. On a busy machine even short reads are sent to wait with the
// long ones, and what the writer has admitted must not be refused there.
constexpr std::size_t kMostQueuedReads = 2300;

// Streams and long reads keep their connections, so each gets only a share. An account may have half of the
// streams, so no one account can take every connection and shut out /healthz.
struct ConnectionLimits {
  std::size_t connections;
  std::size_t streams = connections * 3 / 4;
  std::size_t queued_reads = std::min(kMostQueuedReads, connections / 2);  // of one account
};

ConnectionLimits connection_limits(const Options& options) {
  // A replica forwards each call on a connection of its own.
  const std::size_t descriptors_each = options.service.database_url.empty() ? 1 : 2;
  return {httpd::affordable_connections(options.listener.limits.connections, descriptors_each)};
}

// Health checks and metrics are about this replica, so they are not among these.
bool needs_the_writer(const httpd::Request& request) {
  return ec2::Endpoint::serves(request) || request.path.starts_with("/v1/");
}

void refuse(const Call& call, service::RequestError failure) {
  if (ec2::Endpoint::serves(call.request())) return ec2::reply_with_error(call, error_for(failure));
  rest::reply_with_error(call, error_for(failure));
}

// With a code, from which clients know that nothing was done.
httpd::Response reword_refusal(const httpd::Request& request, httpd::Response plain) {
  if (!needs_the_writer(request)) return plain;
  const aws::ApiError error{plain.status == 503 ? "RequestLimitExceeded" : "RequestEntityTooLarge",
                            std::string(trim(plain.body)), plain.status};
  httpd::Response response =
      ec2::Endpoint::serves(request) ? ec2::error_response(request, error) : rest::error_response(error);
  response.headers.push_back({"Server", "berth"});
  return response;
}

class RunningServer final : public Server {
 public:
  RunningServer(std::unique_ptr<service::Service> service, const Options& options)
      : service_(std::move(service)),
        limits_(connection_limits(options)),
        workers_(limits_.queued_reads),
        reads_(*service_, workers_),
        gate_(*service_),
        offering_ids_(service_->mac_key("offerings")),
        ec2_(*service_, reads_, gate_, offering_ids_),
        api_(*service_, reads_, gate_, offering_ids_, limits_.streams),
        observer_(std::make_shared<Observer>([this](const AnsweredCall& outcome) { api_.observe(outcome); })),
        forwarder_(*service_, options.replica_ca_file, limits_.streams,
                   [](const Call& call) { refuse(call, service::RequestError::unavailable); }) {}

  ~RunningServer() override {
    if (listener_) listener_->stop();
    service_->stop();
    workers_.stop();
    api_.stop();
  }

  Result<> listen(const Options& options, const std::string& advertised) {
    httpd::Options listener = options.listener;
    listener.limits.connections = limits_.connections;
    listener.limits.larger_body_bytes = [this](const httpd::Request& request) {
      return api_.larger_body_bytes(request);
    };
    listener.limits.reword_refusal = reword_refusal;
    listener_ = BERTH_TRY(
        httpd::Server::start(std::move(listener), [this](httpd::Request request, httpd::Responder responder) {
          receive(std::make_shared<Call>(std::move(request), std::move(responder), observer_));
        }));
    return service_->start(advertised.empty() ? url() : advertised);
  }

  std::string url() const override { return listener_->url(); }

 private:
  void receive(const CallPtr& call) {
    const std::size_t bytes = call->request().body.size();
    if (bytes <= kLargestBodyOnListener) return route(call);
    // The body counts until the last part of the server lets go of the call.
    const bool fits = (large_body_bytes_ += bytes) <= kMostBytesOfLargeBodies;
    const CallPtr counted(call.get(), [this, call, bytes](Call*) { large_body_bytes_ -= bytes; });
    if (!fits || !workers_.start("large bodies", [this, counted] { route(counted); }))
      refuse(*call, service::RequestError::overloaded);
  }

  void route(const CallPtr& call) {
    const httpd::Request& request = call->request();
    if (const auto writer = service_->writer_url(); writer && needs_the_writer(request)) {
      forwarder_.forward(call, *writer);
    } else if (ec2::Endpoint::serves(request)) {
      ec2_.handle(call);
    } else if (JsonApi::serves(request.path)) {
      api_.handle(call);
    } else if (const ConsoleFile* file = find_console_file(request.path)) {
      serve_console_file(*call, *file);
    } else {
      call->reply({404, {{"Content-Type", "text/plain"}}, "There is nothing at this path.\n"}, "NotFound");
    }
  }

  std::atomic<std::size_t> large_body_bytes_ = 0;
  std::unique_ptr<service::Service> service_;
  ConnectionLimits limits_;
  Workers workers_;
  Reads reads_;
  Gate gate_;
  OfferingIds offering_ids_;
  ec2::Endpoint ec2_;
  JsonApi api_;
  std::shared_ptr<const Observer> observer_;
  Forwarder forwarder_;
  std::unique_ptr<httpd::Server> listener_;
};

}  // namespace

Result<std::unique_ptr<Server>> Server::start(const Options& options) {
  BERTH_TRY(check_exposure(options));
  const std::string advertised = BERTH_TRY(advertised_origin(options));
  auto service = BERTH_TRY(service::Service::open(options.service));
  const bool sandbox = service->is_sandbox();
  auto server = std::make_unique<RunningServer>(std::move(service), options);
  BERTH_TRY(server->listen(options, advertised));
  log::info("serving", {{"url", server->url()}, {"data", options.service.data_folder}, {"sandbox", sandbox}});
  return std::unique_ptr<Server>(std::move(server));
}

}  // namespace berth::server
