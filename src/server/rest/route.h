#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "server/auth/sessions.h"
#include "server/reads/reader.h"
#include "server/rest/api.h"
#include "server/rest/input.h"

namespace berth::server::rest {

using service::Work;

class Exchange;
using ExchangePtr = std::shared_ptr<Exchange>;

// route(), below, makes one.
struct Route {
  std::string_view method;
  std::string_view path;
  std::string_view operation;
  Permission access;
  Fields fields;  // of the query for GET, and otherwise of the body

  // It has one of these.
  void (*start)(const ExchangePtr&) = nullptr;
  ApiResult<service::Reply> (*run)(const Exchange&, Work&) = nullptr;
  ApiResult<service::Reply> (*read)(const Exchange&, Reader&) = nullptr;
};
using Routes = std::vector<Route>;

// Each is in the file of its name.
Routes account_routes();
Routes audit_routes();
Routes bill_routes();
Routes booking_routes();
Routes budget_routes();
Routes cluster_routes();
Routes controller_routes();
Routes event_routes();
Routes feed_routes();
Routes fleet_routes();
Routes gpu_hour_routes();
Routes health_routes();
Routes hour_routes();
Routes instance_routes();
Routes island_routes();
Routes key_routes();
Routes mail_routes();
Routes market_routes();
Routes operator_routes();
Routes prometheus_routes();
Routes reservation_routes();
Routes sign_in_routes();
Routes sso_routes();
Routes statement_routes();
Routes usage_routes();
Routes user_import_routes();
Routes user_routes();
Routes wait_list_routes();

// One request, with all that is known of it.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  using Job = std::function<ApiResult<service::Reply>(Work&)>;

  Exchange(Context& the_context, CallPtr the_call) : context(the_context), call(std::move(the_call)) {}

  // Runs the job on the writer, as the principal. Once that is durable, its reply goes to `then`, or by
  // default to the client. If either the job or the service fails, the error is the answer instead.
  void submit(Job job, std::function<void(service::Reply)> then = {},
              std::optional<service::Retry> retry = {});

  // The same for a job that changes nothing, and may be long.
  void read(std::function<ApiResult<service::Reply>(Reader&)> job,
            std::function<void(service::Reply)> then = {});

  void reply(service::Reply answer, http::Headers headers = {}) const;
  void fail(const ApiError& error, http::Headers headers = {}) const;

  // By default with no region, since the JSON API reaches them all.
  ledger::Caller caller(std::string region = {}) const { return caller_for(principal, std::move(region)); }

  Context& context;
  const CallPtr call;
  std::string_view operation;
  Input in;
  service::Principal principal;
  std::optional<Ticket> session;              // if a cookie stands in for the signature
  std::optional<service::Retry> retry_token;  // for a route that has `start`, to pass to submit()
};

// A reply that was written as it was read, so that no long one is written at once on the writer.
template <typename Reply>
struct Encoded {
  std::string text;
};

service::Reply json_text_reply(std::string text);

template <typename Reply>
service::Reply json_reply(const Reply& reply) {
  return json_text_reply(json::compact(json::encode(reply)));
}

template <typename Reply>
service::Reply json_reply(Encoded<Reply>&& reply) {
  return json_text_reply(std::move(reply.text));
}

template <typename Operation, auto kHandler, typename Source>
ApiResult<service::Reply> call_handler(const Exchange& exchange, Source& source) {
  const auto request = exchange.in.as<typename Operation::Request>();
  return json_reply<typename Operation::Reply>(BERTH_TRY(kHandler(exchange, request, source)));
}

// Binds one of src/api's operations to its handler, whose form says where it runs:
//
//   ApiResult<Reply> (const Exchange&, const Request&, Work&)    on the writer
//   ApiResult<Reply> (const Exchange&, const Request&, Reader&)  in turns: see server/reads/reader.h
//   void (const ExchangePtr&, const Request&)                    at once, and it sees to the answer itself
template <const auto& kOperation, auto kHandler>
Route route(Permission access) {
  using Operation = std::remove_cvref_t<decltype(kOperation)>;
  using Request = typename Operation::Request;
  Route made{kOperation.method, kOperation.path, kOperation.name, access, describe(Request()).members};
  if constexpr (std::is_invocable_v<decltype(kHandler), Exchange&, Request, Work&>) {
    made.run = call_handler<Operation, kHandler, Work>;
  } else if constexpr (std::is_invocable_v<decltype(kHandler), Exchange&, Request, Reader&>) {
    made.read = call_handler<Operation, kHandler, Reader>;
  } else {
    made.start = [](const ExchangePtr& exchange) { kHandler(exchange, exchange->in.as<Request>()); };
  }
  return made;
}

// What every answer carries.
http::Headers standard_headers(std::string content_type);
http::Headers event_stream_headers();

http::Response error_response(const ApiError& error, http::Headers headers = {});
void reply_with_error(const Call& call, const ApiError& error, http::Headers headers = {});

}  // namespace berth::server::rest
