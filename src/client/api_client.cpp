#include "client/api_client.h"

#include "base/core/invariant.h"
#include "client/classify.h"
#include "client/connection.h"
#include "net/http/lines.h"
#include "net/http/url.h"

namespace berth::client {
namespace {

constexpr std::size_t kMaxLineBytes = std::size_t{1} << 20;

Call describe_call(std::string_view method, std::string_view path) {
  return {.service = "berth",
          .action = fmt::format("{} {}", method, path),
          .effect = method == "GET" ? Effect::reads : Effect::recognised,
          .is_slow = path == "/v1/admin/backups" || path == "/v1/admin/clock"};
}

Outcome<Call> prepare(const Connection& connection, std::string_view method, std::string_view path,
                      ApiClient::Query query) {
  if (!connection.session().has_custom_endpoint("ec2")) {
    return Failure{Failure::Kind::unsupported, "",
                   "this needs a Berth server: name one with --endpoint-url or AWS_ENDPOINT_URL"};
  }
  Call call = describe_call(method, path);
  call.region = connection.home_region();
  call.deadline = connection.deadline_from_now();
  call.request.method = method;
  call.request.url = path;
  std::erase_if(query, [](const auto& parameter) { return parameter.second.empty(); });
  for (char separator = '?'; const auto& [name, value] : query) {
    call.request.url +=
        std::exchange(separator, '&') + http::percent_encode(name) + "=" + http::percent_encode(value);
  }
  return call;
}

}  // namespace

ApiRequest ApiRequest::of(std::string_view method, std::string_view path, json::Value fields,
                          const Ids& ids) {
  ApiRequest request{std::string(method), std::string(path)};
  for (const std::string& id : ids) {
    const std::size_t brace = request.path.find('{');
    invariant(brace != std::string::npos, "the path has a place for each id");
    request.path.replace(brace, request.path.find('}') - brace + 1, http::percent_encode(id));
  }
  invariant(request.path.find('{') == std::string::npos, "there is an id for each place in the path");
  if (method == "GET") {
    for (const auto& [name, value] : fields.as_object()) {
      if (value.is_null() || value == false) continue;
      request.query.emplace_back(name, value.is_string() ? json::View(value).text() : json::compact(value));
    }
  } else if (method != "DELETE") {
    request.body = std::move(fields);
  }
  return request;
}

ApiClient::ApiClient(const Client& client) : connection_(Connection::of(client)) {}

Outcome<json::Value> ApiClient::send(const ApiRequest& request) const {
  Call prepared = BERTH_TRY(prepare(*connection_, request.method, request.path, request.query));
  if (!request.body.is_null()) {
    prepared.request.body = json::compact(request.body);
    prepared.request.headers.push_back({"Content-Type", "application/json"});
  }
  const http::Response response = BERTH_TRY(connection_->send(prepared));
  if (response.body.empty()) return json::Value();
  Result<json::Value> reply = json::parse(response.body);
  if (!reply) return garbled(prepared, "it is not JSON. Is the endpoint a Berth server?");
  return *std::move(reply);
}

Outcome<json::Value> ApiClient::join_pages(ApiRequest request, std::string_view key) const {
  json::Array items;
  request.query.emplace_back("after", "");
  do {
    const json::Value reply = BERTH_TRY(send(request));
    const json::View page(reply);
    if (!page[key].value().is_array()) {
      return Failure{Failure::Kind::unreachable, "",
                     fmt::format("the reply has no {}. Is the endpoint a Berth server?", key)};
    }
    for (const json::Value& item : page[key].items()) items.push_back(item);
    request.query.back().second = page["next"].text();
  } while (!request.query.back().second.empty());
  return json::Value(std::move(items));
}

Failure ApiClient::unreadable(const ApiRequest& request, std::string_view why) {
  return garbled(describe_call(request.method, request.path), why);
}

Outcome<std::string> ApiClient::get_text(std::string_view path, const Query& query) const {
  Call prepared = BERTH_TRY(prepare(*connection_, "GET", path, query));
  return BERTH_TRY(connection_->send(std::move(prepared))).body;
}

Outcome<> ApiClient::stream_lines(std::string_view path, const Query& query,
                                  const std::function<bool(std::string_view)>& take,
                                  const std::stop_token& stop, std::chrono::milliseconds idle_timeout) const {
  Call prepared = BERTH_TRY(prepare(*connection_, "GET", path, query));
  http::Request& request = prepared.request;
  request.url.insert(0, BERTH_TRY(connection_->endpoint(prepared.service, prepared.region)));
  request.timeout = {};
  request.idle_timeout = idle_timeout;
  std::string line;
  request.on_data = [&](std::string_view piece) {
    return http::feed_lines(piece, line, take) && line.size() <= kMaxLineBytes;
  };
  BERTH_TRY(connection_->sign(request, prepared));

  const http::Completion reply = http::send(std::move(request), connection_->session().http_options(), stop);
  if (line.size() > kMaxLineBytes)
    return Failure{Failure::Kind::unreachable, "", "the server sent a line over 1 MiB"};
  if (stop.stop_requested()) return {};
  if (!reply) return failure_of(reply.error());
  if (!reply->ok())
    return verdict_on(*reply, prepared.service, prepared.action, connection_->session(), true).failure;
  return {};
}

}  // namespace berth::client
