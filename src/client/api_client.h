#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/json/tree.h"
#include "berth/client.h"
#include "client/try.h"

namespace berth::client {

// A Berth server's JSON API. Every attempt of one call carries the same amz-sdk-invocation-id, by which
// the server knows a repeat, so changes are retried too. A refusal's code and message are the server's.
// Thread-safe.
//
//   const Json reply = BERTH_TRY(api.post("/v1/nodes/" + path_segment(name) + "/fail"));
class ApiClient {
 public:
  // Parameters with an empty value are left out.
  using Query = std::vector<std::pair<std::string, std::string>>;

  explicit ApiClient(const Client& client);
  explicit ApiClient(std::shared_ptr<Connection> connection) : connection_(std::move(connection)) {}

  // A reply with no body gives null.
  Outcome<Json> get(std::string_view path, const Query& query = {}) const;
  Outcome<Json> post(std::string_view path, const Json& body = Json::object()) const;
  Outcome<Json> put(std::string_view path, const Json& body) const;
  Outcome<Json> remove(std::string_view path, const Query& query = {}) const;

  // Any method. A null body sends none.
  Outcome<Json> call(std::string_view method, std::string_view path, const Query& query,
                     const Json& body) const;

  // For a reply that is not JSON, such as a report or a backup. At most 64 MiB.
  Outcome<std::string> get_text(std::string_view path, const Query& query = {}) const;

  // Hands over the body of a GET as it arrives, on this thread, until the server ends it, `take` returns
  // false or a stop is requested. It has no deadline and is not retried: the caller knows where to resume.
  // An `idle_timeout` other than zero bounds the server's silence.
  Outcome<> stream(std::string_view path, const Query& query,
                   const std::function<bool(std::string_view)>& take, const std::stop_token& stop = {},
                   std::chrono::milliseconds idle_timeout = {}) const;

  // The same, a whole line at a time and without its end. A line may hold 1 MiB.
  Outcome<> stream_lines(std::string_view path, const Query& query,
                         const std::function<bool(std::string_view)>& take, const std::stop_token& stop = {},
                         std::chrono::milliseconds idle_timeout = {}) const;

 private:
  std::shared_ptr<Connection> connection_;
};

// Someone's name or id, escaped so that it stays one segment of a path.
std::string path_segment(std::string_view text);

}  // namespace berth::client
