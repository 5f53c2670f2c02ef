#include "server/rest/api.h"

#include <array>

#include "base/core/text.h"
#include "base/crypto/crypto.h"
#include "net/aws/sigv4.h"
#include "server/auth/gate.h"
#include "server/rest/large_bodies.h"
#include "server/rest/parts.h"

namespace berth::server {
namespace rest {
namespace {

constexpr std::size_t kLongestRetryToken = 128;

Answer list_routes(const Exchange& exchange, Work& /*work*/) {
  static constexpr std::array kAccessNames{"anyone", "key", "account", "operator", "cluster"};
  Json::Array routes;
  for (const Route& route : exchange.parts.routes) {
    Json::Array fields;
    for (const Field& field : route.fields) {
      fields.push_back(Json::object({{"name", field.name}, {"required", field.required}}));
    }
    routes.push_back(Json::object({{"method", route.method},
                                   {"path", route.path},
                                   {"operation", route.operation},
                                   {"access", kAccessNames.at(static_cast<std::size_t>(route.access))},
                                   {"fields", std::move(fields)}}));
  }
  return Json::object({{"routes", std::move(routes)}});
}

// Spends the key on nothing, so that a request that carries it and is still on its way can no longer act.
// If that request has acted, the key is taken and this is refused, which tells its sender so.
void withdraw(const ExchangePtr& exchange) {
  const std::string& token = exchange->in.text("idempotency_key");
  if (token.empty() || token.size() > kLongestRetryToken) {
    return exchange->fail(
        invalid(fmt::format("idempotency_key must be 1 to {} bytes.", kLongestRetryToken)).value());
  }
  exchange->submit([](Work& /*work*/) -> ApiResult<service::Reply> { return json_reply(Json::object()); },
                   [exchange](service::Reply reply) { exchange->reply(std::move(reply)); },
                   service::Retry{token, ""});
}

Routes all_routes() {
  Routes routes{{"GET", "/v1/routes", "listRoutes", Access::key, list_routes},
                {"POST",
                 "/v1/withdrawals",
                 "withdrawRequest",
                 Access::account,
                 nullptr,
                 {field::required(field::text("idempotency_key"))},
                 withdraw}};
  for (const auto family : {account_routes, bill_routes, cluster_routes, controller_routes, event_routes,
                            fleet_routes, health_routes, instance_routes, island_routes, market_routes,
                            operator_routes, reservation_routes, sign_in_routes, usage_routes}) {
    for (Route& route : family()) routes.push_back(std::move(route));
  }
  return routes;
}

using Segments = std::vector<std::string_view>;

bool matches(const Segments& pattern, const Segments& path) {
  return std::ranges::equal(pattern, path, [](std::string_view expected, std::string_view segment) {
    return expected.starts_with('{') ? !segment.empty() : expected == segment;
  });
}

// Answers the call if there is none.
const Route* find_route(const Exchange& exchange) {
  const httpd::Request& request = exchange.call->request();
  const Segments path = split(request.path, '/');
  std::vector<std::string> allowed;
  for (const Route& route : exchange.parts.routes) {
    if (!matches(split(route.path, '/'), path)) continue;
    const bool probe = request.method == "HEAD" && route.method == "GET" && route.access == Access::anyone;
    if (route.method == request.method || probe) return &route;
    allowed.emplace_back(route.method);
  }
  if (allowed.empty()) {
    exchange.fail({"UnknownRoute", fmt::format("There is no route {}.", quote(request.path)), 404});
  } else {
    const std::string methods = join(allowed, ", ");
    exchange.fail({"MethodNotAllowed", fmt::format("This route takes {}.", methods), 405},
                  {{"Allow", methods}});
  }
  return nullptr;
}

ApiResult<> admit_session(Exchange& exchange, std::string_view cookie) {
  const httpd::Request& request = exchange.call->request();
  const Tickets& tickets = exchange.parts.tickets;
  exchange.session = tickets.decode(kSession, cookie);
  if (!exchange.session) return tl::unexpected(session_over());
  const std::string_view proof = request.header("X-CSRF-Token").value_or("");
  if (request.method != "GET" && !crypto::constant_time_equal(proof, tickets.csrf_token(*exchange.session))) {
    return refuse(403, "InvalidCsrfToken", "Send the csrf_token of /v1/whoami as the header X-CSRF-Token.");
  }
  return exchange.parts.gate.admit_key(*exchange.call, exchange.session->key_id);
}

ApiResult<> identify(Exchange& exchange) {
  Call& call = *exchange.call;
  const std::optional<std::string_view> cookie = exchange.parts.tickets.find_cookie(call.request());
  ApiResult<> admitted = cookie && !call.request().header("Authorization")
                             ? admit_session(exchange, *cookie)
                             : exchange.parts.gate.admit(call, kBerthService);
  exchange.actor = actor_of(call.principal());
  return admitted;
}

// Unproven, since a signature covers the body. Empty if the request names none.
std::string claimed_key(const JsonApi::Parts& parts, const httpd::Request& request) {
  if (const auto claim = aws::parse_authorization(request.headers)) return claim->access_key_id;
  const auto session = parts.tickets.decode(kSession, parts.tickets.find_cookie(request).value_or(""));
  return session ? session->key_id : "";
}

ApiResult<> authorize(const Exchange& exchange, Access access) {
  const service::Actor& actor = exchange.actor;
  if (access == Access::anyone || access == Access::key || actor.is_operator) return {};
  if (!actor.cluster.empty()) {
    if (access == Access::cluster && actor.cluster == exchange.in.text("cluster")) return {};
    return forbidden(fmt::format("This key only speaks for the cluster {}.", quote(actor.cluster)));
  }
  if (access == Access::account) return {};
  return forbidden(access == Access::cluster ? "This needs the cluster's key."
                                             : "This needs the operator's key.");
}

ApiResult<> read_request(Exchange& exchange, const Route& route) {
  const httpd::Request& request = exchange.call->request();
  if (route.access != Access::anyone) BERTH_TRY(identify(exchange));
  const Segments pattern = split(route.path, '/');
  const Segments path = split(request.path, '/');
  for (std::size_t index = 0; index < pattern.size(); ++index) {
    const std::string_view name = pattern[index];
    if (name.starts_with('{'))
      BERTH_TRY(exchange.in.add_path_value(name.substr(1, name.size() - 2), path[index]));
  }
  BERTH_TRY(authorize(exchange, route.access));
  static const Fields none;
  const bool reads = route.method == "GET";
  BERTH_TRY(exchange.in.add_query(reads ? route.fields : none, request.query));
  return exchange.in.add_body(reads ? none : route.fields, request.body);
}

// A controller's calls can be repeated as they are, and a replayed claim could name a slot that has gone.
ApiResult<std::optional<service::Retry>> retry_of(const Exchange& exchange, const Route& route) {
  const httpd::Request& request = exchange.call->request();
  const std::string_view token =
      request.header("Idempotency-Key").value_or(request.header("amz-sdk-invocation-id").value_or(""));
  if (token.size() > kLongestRetryToken || !is_utf8(token)) {
    return invalid(fmt::format("Idempotency-Key must be text of at most {} bytes.", kLongestRetryToken));
  }
  if (token.empty() || route.method == "GET" || route.access == Access::cluster ||
      exchange.in.flag("dry_run")) {
    return std::nullopt;
  }
  return service::Retry{std::string(token),
                        fmt::format("{} {}\n{}", request.method, request.path, request.body)};
}

ApiResult<> dispatch(const ExchangePtr& exchange, const Route& route) {
  BERTH_TRY(read_request(*exchange, route));
  std::optional<service::Retry> retry = BERTH_TRY(retry_of(*exchange, route));
  if (route.start != nullptr) {
    exchange->retry_token = std::move(retry);
    route.start(exchange);
    return {};
  }
  const auto job = [exchange, &route](Work& work) -> ApiResult<service::Reply> {
    const Json answer = BERTH_TRY(route.run(*exchange, work));
    return json_reply(answer);
  };
  exchange->submit(
      job, [exchange](service::Reply reply) { exchange->reply(std::move(reply)); }, std::move(retry));
  return {};
}

}  // namespace
}  // namespace rest

JsonApi::JsonApi(service::Service& service, Reads& reads, Gate& gate, const OfferingIds& offering_ids,
                 std::size_t most_streams)
    : parts_(new Parts{service, reads, gate, offering_ids, rest::all_routes(),
                       rest::Tickets(service.mac_key("sessions")), rest::OpenStreams(most_streams)}) {}

JsonApi::~JsonApi() = default;

bool JsonApi::serves(std::string_view path) {
  return path.starts_with("/v1/") || path == "/healthz" || path == "/readyz" || path == "/metrics";
}

std::size_t JsonApi::larger_body_bytes(const httpd::Request& request) const {
  const rest::Segments path = split(request.path, '/');
  const auto route = std::ranges::find_if(parts_->routes, [&](const rest::Route& each) {
    return each.method == request.method && rest::matches(split(each.path, '/'), path);
  });
  const std::string key = rest::claimed_key(*parts_, request);
  if (route == parts_->routes.end() || key.empty()) return 0;
  // A replica that is not the writer knows no keys, and must take the request's word.
  const auto credential = parts_->service.find_credential(key);
  const bool may_be_entitled =
      credential ? credential->actor.is_operator ||
                       (route->access == rest::Access::cluster && !credential->actor.cluster.empty())
                 : credential.error() == service::RequestError::unavailable;
  return may_be_entitled ? rest::larger_body_for(route->operation) : 0;
}

void JsonApi::handle(const CallPtr& call) {
  const auto exchange = std::make_shared<rest::Exchange>(*parts_, call);
  const rest::Route* route = rest::find_route(*exchange);
  if (route == nullptr) return;
  exchange->operation = route->operation;
  call->set_operation(std::string(route->operation));
  if (const auto begun = rest::dispatch(exchange, *route); !begun) exchange->fail(begun.error());
}

void JsonApi::observe(const Outcome& outcome) {
  parts_->request_counts.count(outcome);
}

}  // namespace berth::server
