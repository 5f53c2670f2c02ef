#pragma once

#include <cstdint>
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
using Answer = ApiResult<Json>;

class Exchange;
using ExchangePtr = std::shared_ptr<Exchange>;

// Who may call a route. docs/openapi.yaml calls it x-access.
enum class Access : std::uint8_t { anyone, key, account, operator_only, cluster };

struct Route {
  std::string_view method;
  std::string_view path;       // "/v1/reservations/{id}"
  std::string_view operation;  // its name in docs/openapi.yaml, the log and the audit trail
  Access access = Access::operator_only;
  Answer (*run)(const Exchange&, Work&) = nullptr;  // on the writer
  Fields fields;                                    // of the query for GET, and otherwise of the body
  void (*start)(const ExchangePtr&) = nullptr;      // in place of `run`: it sees to the answer itself
};
using Routes = std::vector<Route>;

// Each is in the file of its name.
Routes account_routes();
Routes bill_routes();
Routes cluster_routes();
Routes controller_routes();
Routes event_routes();
Routes fleet_routes();
Routes health_routes();
Routes instance_routes();
Routes island_routes();
Routes market_routes();
Routes operator_routes();
Routes reservation_routes();
Routes sign_in_routes();
Routes usage_routes();

// One request, with all that is known of it.
class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  using Job = std::function<ApiResult<service::Reply>(Work&)>;

  Exchange(JsonApi::Parts& api_parts, CallPtr the_call) : parts(api_parts), call(std::move(the_call)) {}

  // Runs the job on the writer, as the actor, and then `then` once that is durable. If either the job or
  // the service fails, the error is the answer instead.
  void submit(Job job, std::function<void(service::Reply)> then, std::optional<service::Retry> retry = {});

  // The same for a job that changes nothing, and may be long. By default, its reply is the answer.
  void read(std::function<ApiResult<service::Reply>(Reader&)> job,
            std::function<void(service::Reply)> then = {});

  void reply(service::Reply answer, http::Headers headers = {}) const;
  void fail(const ApiError& error, http::Headers headers = {}) const;

  // Things in any region are within its reach.
  ledger::Caller caller() const { return {actor.account, ""}; }

  JsonApi::Parts& parts;
  const CallPtr call;
  std::string_view operation;
  Input in;
  service::Actor actor;
  std::optional<Ticket> session;              // if a cookie stands in for the signature
  std::optional<service::Retry> retry_token;  // for a route that has `start`, to pass to submit()
};

service::Reply json_reply(const Json& body);

// The `start` of a route that reads what may be long. See server/reader.h.
template <Answer (*kRead)(const Exchange&, Reader&)>
void in_turns(const ExchangePtr& exchange) {
  exchange->read([exchange](Reader& reader) -> ApiResult<service::Reply> {
    return json_reply(BERTH_TRY(kRead(*exchange, reader)));
  });
}

// What every answer carries.
http::Headers standard_headers(std::string content_type);
http::Headers event_stream_headers();

http::Response error_response(const ApiError& error, http::Headers headers = {});
void reply_with_error(const Call& call, const ApiError& error, http::Headers headers = {});

}  // namespace berth::server::rest
