#include "server/server.h"

#include "os/log.h"
#include "server/api/api.h"
#include "server/api/route.h"
#include "server/console.h"
#include "server/ec2/endpoint.h"
#include "server/forwarder.h"
#include "server/gate.h"
#include "server/offering_ids.h"

namespace berth::server {
namespace {

// Health checks and metrics are about this replica, so they are not among these.
bool needs_the_writer(const httpd::Request& request) {
  return ec2::Endpoint::serves(request) || request.path.starts_with("/v1/");
}

void reply_unavailable(const Call& call) {
  const aws::ApiError error = error_for(service::Failure::unavailable);
  if (ec2::Endpoint::serves(call.request())) return ec2::reply_with_error(call, error);
  api::reply_with_error(call, error);
}

class RunningServer final : public Server {
 public:
  RunningServer(std::unique_ptr<service::Service> service, const Options& options)
      : service_(std::move(service)),
        gate_(*service_),
        offering_ids_(service_->mac_key("offerings")),
        ec2_(*service_, gate_, offering_ids_),
        api_(*service_, gate_, offering_ids_),
        observer_(std::make_shared<Observer>([this](const Outcome& outcome) { api_.observe(outcome); })),
        forwarder_(*service_, options.replica_ca_file, reply_unavailable) {}

  ~RunningServer() override {
    if (listener_) listener_->stop();
    service_->stop();
  }

  Result<> listen(const Options& options, const std::string& advertised) {
    listener_ = BERTH_TRY(
        httpd::Server::start(options.listener, [this](httpd::Request request, httpd::Responder responder) {
          route(std::make_shared<Call>(std::move(request), std::move(responder), observer_));
        }));
    return service_->start(advertised.empty() ? url() : advertised);
  }

  std::string url() const override { return listener_->url(); }

 private:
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

  std::unique_ptr<service::Service> service_;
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
