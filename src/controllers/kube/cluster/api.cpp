#include "controllers/kube/cluster/api.h"

#include "net/http/lines.h"
#include "net/http/url.h"

namespace berth::kube {
namespace {

constexpr int kCallsAtOnce = 8;
constexpr std::size_t kLargestPage = std::size_t{512} << 20;
constexpr std::size_t kLargestChange = std::size_t{16} << 20;
// Short enough that a connection which died silently is soon noticed.
constexpr std::chrono::seconds kWatchLength{60};

tl::unexpected<KubeError> failure(std::int64_t status, std::string_view message) {
  return tl::unexpected(KubeError{static_cast<int>(status), fmt::format("Kubernetes: {}", message)});
}

}  // namespace

Api::Api(std::shared_ptr<Session> session, std::stop_token stop, std::chrono::milliseconds timeout)
    : session_(std::move(session)), stop_(std::move(stop)), timeout_(timeout), http_(session_->tls()) {}

KubeResult<http::Request> Api::prepare(const ApiCall& call) {
  const Result<std::string> token = session_->token();
  if (!token) return failure(0, token.error().message);
  http::Request request{.method = call.method,
                        .url = session_->server() + call.path,
                        .headers = {{"Accept", "application/json"}, {"User-Agent", "berth"}},
                        .repeatable = true,
                        .timeout = timeout_,
                        .max_response_bytes = kLargestPage};
  if (!token->empty()) request.headers.push_back({"Authorization", "Bearer " + *token});
  if (!call.body.is_null()) {
    request.body = json::compact(call.body);
    request.headers.push_back(
        {"Content-Type", call.method == "PATCH" ? "application/merge-patch+json" : "application/json"});
  }
  return request;
}

KubeResult<> Api::interpret(const http::Completion& outcome) {
  if (!outcome) return failure(0, outcome.error().message);
  Result<json::Value> body = json::parse(outcome->body);
  if (outcome->status == 401) session_->forget_token();
  if (!outcome->ok()) {
    const std::string message = body ? json::View(*body)["message"].text() : "";
    return failure(outcome->status, message.empty() ? fmt::format("HTTP {}", outcome->status) : message);
  }
  if (!body) return failure(0, "the reply is not JSON: " + body.error().message);
  return *std::move(body);
}

KubeResult<> Api::call(const ApiCall& call) {
  return interpret(http_.send(BERTH_TRY(prepare(call)), stop_));
}

std::vector<KubeResult<>> Api::call_all(const std::vector<ApiCall>& calls) {
  std::vector<KubeResult<>> answers(calls.size(), failure(0, "the call was not made"));
  std::size_t next = 0;
  std::function<void()> start_next = [&] {
    if (next == calls.size() || stop_.stop_requested()) return;
    const std::size_t index = next++;
    KubeResult<http::Request> request = prepare(calls[index]);
    if (!request) {
      answers[index] = tl::unexpected(request.error());
      return;
    }
    http_.start(*std::move(request), [&, index](const http::Completion& outcome) {
      answers[index] = interpret(outcome);
      if (outcome) start_next();
    });
  };
  for (int lane = 0; lane < kCallsAtOnce; ++lane) start_next();
  if (next > 0) http_.run(stop_);
  return answers;
}

KubeResult<std::string> Api::list(const std::string& path, const std::function<void(json::View)>& take) {
  const std::string first_page = path + (path.find('?') == std::string::npos ? "?" : "&") + "limit=500";
  for (std::string page_path = first_page;;) {
    const json::Value reply = BERTH_TRY(get(page_path));
    const json::View page = reply;
    const json::View metadata = page["metadata"];
    if (metadata.is_null()) return failure(0, path + " did not give a list");
    for (const json::View item : page["items"].items()) take(item);
    if (metadata["continue"].text().empty()) return metadata["resourceVersion"].text();
    page_path = first_page + "&continue=" + http::percent_encode(metadata["continue"].text());
  }
}

KubeResult<void> Api::watch(const std::string& path, std::string& version,
                            const std::function<void(json::View object, bool deleted)>& take) {
  const std::string query =
      fmt::format("?watch=1&allowWatchBookmarks=true&timeoutSeconds={}&resourceVersion={}",
                  kWatchLength.count(), http::percent_encode(version));
  http::Request request = BERTH_TRY(prepare({"GET", path + query, {}}));
  request.timeout = kWatchLength + std::chrono::seconds(15);

  KubeResult<void> result;
  const auto take_line = [&](std::string_view line) {
    const json::Value parsed = json::parse(line).value_or(nullptr);
    const json::View change = parsed;
    const std::string type = change["type"].text();
    const json::View object = change["object"];
    if (type.empty() || type == "ERROR") {
      result =
          failure(object["code"].integer(), type.empty() ? "a watch was garbled" : object["message"].text());
      return false;
    }
    if (type != "BOOKMARK") take(object, type == "DELETED");
    version = object["metadata"]["resourceVersion"].text();
    return true;
  };
  std::string line;
  request.on_data = [&](std::string_view piece) {
    if (!http::feed_lines(piece, line, take_line)) return false;
    if (line.size() > kLargestChange) result = failure(0, "a watch sent an object over 16 MiB");
    return result.has_value();
  };
  const http::Completion outcome = http_.send(std::move(request), stop_);
  if (!outcome || !outcome->ok()) return tl::unexpected(interpret(outcome).error());
  return result;
}

}  // namespace berth::kube
