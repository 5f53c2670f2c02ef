#include "server/rest/api.h"

#include "api/session.h"
#include "base/core/text.h"
#include "base/crypto/crypto.h"
#include "net/aws/sigv4.h"
#include "server/auth/gate.h"
#include "server/rest/context.h"
#include "server/rest/large_bodies.h"

namespace berth::server {
namespace rest {
namespace {

constexpr std::size_t kLongestRetryToken = 128;

api::Access access_for(Permission permission) {
  switch (permission) {
    case Permission::anyone:
      return api::Access::anyone;
    case Permission::key:
      return api::Access::key;
    case Permission::account:
    case Permission::member:
    case Permission::admin:
      return api::Access::account;
    case Permission::cluster:
    case Permission::cluster_reader:
      return api::Access::cluster;
    case Permission::auditor:
    case Permission::operator_only:
      break;
  }
  return api::Access::operator_;
}

std::optional<api::Role> least_role_for(Permission permission) {
  using enum Permission;
  if (permission == anyone || permission == key) return std::nullopt;
  if (permission == account || permission == auditor || permission == cluster_reader)
    return api::Role::viewer;
  return permission == member ? api::Role::member : api::Role::admin;
}

ApiResult<api::List<api::Route>> list_routes(const Exchange& exchange, api::Empty, Work& /*work*/) {
  api::List<api::Route> routes;
  for (const Route& route : exchange.context.routes) {
    api::Route& listed =
        routes.items.emplace_back(api::Route{std::string(route.method), std::string(route.path),
                                             std::string(route.operation), access_for(route.access)});
    listed.role = least_role_for(route.access);
    for (const api::Field& field : route.fields)
      listed.fields.push_back({std::string(field.rule.name), field.rule.required});
  }
  return routes;
}

// Spends the key on nothing, so that a request that carries it and is still on its way can no longer act.
// If that request has acted, the key is taken and this is refused, which tells its sender so.
void withdraw(const ExchangePtr& exchange, const api::Withdrawal& request) {
  const std::string& token = request.idempotency_key;
  if (token.empty() || token.size() > kLongestRetryToken) {
    return exchange->fail(
        invalid(fmt::format("idempotency_key must be 1 to {} bytes.", kLongestRetryToken)).value());
  }
  exchange->submit([](Work& /*work*/) -> ApiResult<service::Reply> { return json_reply(api::Empty()); }, {},
                   service::Retry{token, ""});
}

Routes all_routes() {
  Routes routes{route<api::kListRoutes, list_routes>(Permission::key),
                route<api::kWithdrawRequest, withdraw>(Permission::account)};
  for (const auto family :
       {account_routes,     audit_routes,      bill_routes,     booking_routes,   budget_routes,
        cluster_routes,     controller_routes, event_routes,    feed_routes,      fleet_routes,
        gpu_hour_routes,    health_routes,     hour_routes,     instance_routes,  island_routes,
        key_routes,         mail_routes,       market_routes,   operator_routes,  prometheus_routes,
        reservation_routes, sign_in_routes,    sso_routes,      statement_routes, usage_routes,
        user_import_routes, user_routes,       wait_list_routes}) {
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
  for (const Route& route : exchange.context.routes) {
    if (!matches(split(route.path, '/'), path)) continue;
    const bool probe =
        request.method == "HEAD" && route.method == "GET" && route.access == Permission::anyone;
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
  const Tickets& tickets = exchange.context.tickets;
  exchange.session = tickets.decode(kSession, cookie);
  if (!exchange.session) return tl::unexpected(session_over());
  const std::string_view proof = request.header("X-CSRF-Token").value_or("");
  if (request.method != "GET" && !crypto::constant_time_equal(proof, tickets.csrf_token(*exchange.session))) {
    return refuse(403, "InvalidCsrfToken", "Send the csrf_token of /v1/whoami as the header X-CSRF-Token.");
  }
  return exchange.context.gate.admit_key(*exchange.call, exchange.session->key_id);
}

ApiResult<> identify(Exchange& exchange) {
  Call& call = *exchange.call;
  const std::optional<std::string_view> cookie = exchange.context.tickets.find_cookie(call.request());
  ApiResult<> admitted = cookie && !call.request().header("Authorization")
                             ? admit_session(exchange, *cookie)
                             : exchange.context.gate.admit(call, kBerthService);
  exchange.principal = call.principal();
  return admitted;
}

// The key that the request names, or empty. Its signature cannot be checked before the body has arrived.
std::string claimed_key(const Context& context, const httpd::Request& request) {
  if (const auto claim = aws::parse_authorization(request.headers)) return claim->access_key_id;
  const auto session = context.tickets.decode(kSession, context.tickets.find_cookie(request).value_or(""));
  return session ? session->key_id : "";
}

ApiResult<> read_request(Exchange& exchange, const Route& route) {
  const httpd::Request& request = exchange.call->request();
  if (route.access != Permission::anyone) BERTH_TRY(identify(exchange));
  const Segments pattern = split(route.path, '/');
  const Segments path = split(request.path, '/');
  for (std::size_t index = 0; index < pattern.size(); ++index) {
    const std::string_view name = pattern[index];
    if (name.starts_with('{'))
      BERTH_TRY(exchange.in.add_path_value(name.substr(1, name.size() - 2), path[index]));
  }
  const std::string cluster =
      access_for(route.access) == api::Access::cluster ? exchange.in.path("cluster") : "";
  const Result<> allowed = authorize(exchange.principal, route.access, cluster);
  if (!allowed) return forbidden(allowed.error().message);
  static const Fields none;
  const bool reads = route.method == "GET";
  BERTH_TRY(exchange.in.add_query(reads ? route.fields : none, request.query));
  return exchange.in.add_body(reads ? none : route.fields, request.body);
}

// A controller's calls can be repeated as they are, and a replayed claim could name a slot that has gone.
// Nothing is kept for a stranger, who could otherwise fill the disk.
ApiResult<std::optional<service::Retry>> retry_of(const Exchange& exchange, const Route& route) {
  const httpd::Request& request = exchange.call->request();
  const std::string_view token =
      request.header("Idempotency-Key").value_or(request.header("amz-sdk-invocation-id").value_or(""));
  if (token.size() > kLongestRetryToken || !is_utf8(token)) {
    return invalid(fmt::format("Idempotency-Key must be text of at most {} bytes.", kLongestRetryToken));
  }
  if (token.empty() || route.method == "GET" || route.access == Permission::cluster ||
      route.access == Permission::anyone || exchange.in.is_dry_run()) {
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
  } else if (route.read != nullptr) {
    exchange->read([exchange, &route](Reader& reader) { return route.read(*exchange, reader); });
  } else {
    exchange->submit([exchange, &route](Work& work) { return route.run(*exchange, work); }, {},
                     std::move(retry));
  }
  return {};
}

}  // namespace
}  // namespace rest

JsonApi::JsonApi(service::Service& service, Reads& reads, Gate& gate, const OfferingIds& offering_ids,
                 std::size_t most_streams)
    : context_(new rest::Context{service, reads, gate, offering_ids, rest::all_routes(),
                                 rest::Tickets(service.mac_key("sessions")),
                                 rest::OpenStreams(most_streams)}) {}

JsonApi::~JsonApi() = default;

bool JsonApi::serves(std::string_view path) {
  return path.starts_with("/v1/") || path == "/healthz" || path == "/readyz" || path == "/metrics";
}

std::size_t JsonApi::larger_body_bytes(const httpd::Request& request) const {
  const rest::Segments path = split(request.path, '/');
  const auto route = std::ranges::find_if(context_->routes, [&](const rest::Route& each) {
    return each.method == request.method && rest::matches(split(each.path, '/'), path);
  });
  const std::string key = rest::claimed_key(*context_, request);
  if (route == context_->routes.end() || key.empty()) return 0;
  // A replica that is not the writer knows no keys, and must take the request's word.
  const auto credential = context_->service.find_credential(key);
  const bool may_be_entitled =
      credential ? authorize(credential->principal, route->access, credential->principal.cluster).has_value()
                 : credential.error() == service::RequestError::unavailable;
  return may_be_entitled ? rest::larger_body_for(route->operation) : 0;
}

void JsonApi::handle(const CallPtr& call) {
  const auto exchange = std::make_shared<rest::Exchange>(*context_, call);
  const rest::Route* route = rest::find_route(*exchange);
  if (route == nullptr) return;
  exchange->operation = route->operation;
  call->set_operation(std::string(route->operation));
  if (const auto begun = rest::dispatch(exchange, *route); !begun) exchange->fail(begun.error());
}

void JsonApi::stop() {
  context_->sso.stop();
}

void JsonApi::observe(const AnsweredCall& outcome) {
  context_->request_counts.count(outcome);
}

}  // namespace berth::server
