#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/json/json.h"
#include "base/json/tree.h"
#include "berth/client.h"
#include "client/try.h"

// From base/json/codec.h, which comes with the structs of src/api.
namespace berth::json {
template <typename T>
Value encode(const T& value);
template <typename T>
Result<T> decode(const Value& from);
}  // namespace berth::json

namespace berth::client {

// A Berth server's JSON API. Every attempt of one call carries the same amz-sdk-invocation-id, by which
// the server knows a repeat, so changes are retried too. A refusal's code and message are the server's.
// A reply that lacks a field of its struct, or has one of the wrong kind, is a failure that names the route
// and the field. Ask for a json::Value to take a reply as it is; one with no body is null. Thread-safe.
//
//   const auto node = BERTH_TRY(api.post<api::Node>("/v1/admin/nodes/" + path_segment(name) + "/restore"));
class ApiClient {
 public:
  // Parameters with an empty value are left out.
  using Query = std::vector<std::pair<std::string, std::string>>;

  explicit ApiClient(const Client& client);
  explicit ApiClient(std::shared_ptr<Connection> connection) : connection_(std::move(connection)) {}

  template <typename Reply>
  Outcome<Reply> get(std::string_view path, const Query& query = {}) const {
    return call<Reply>("GET", path, query);
  }

  template <typename Reply, typename Body = json::Object>
  Outcome<Reply> post(std::string_view path, const Body& body = {}) const {
    return call<Reply>("POST", path, {}, json::encode(body));
  }

  // Any method. A null body sends none.
  template <typename Reply>
  Outcome<Reply> call(std::string_view method, std::string_view path, const Query& query = {},
                      const json::Value& body = {}) const {
    return read<Reply>(method, path, BERTH_TRY(send(method, path, query, body)));
  }

  // The items under `key` on every page of a listing.
  template <typename Item>
  Outcome<std::vector<Item>> list(std::string_view path, std::string_view key,
                                  const Query& query = {}) const {
    return read<std::vector<Item>>("GET", path, BERTH_TRY(join_pages(path, key, query)));
  }

  // Deprecated: these give the old tree.
  Outcome<Json> get(std::string_view path, const Query& query = {}) const;
  Outcome<Json> post(std::string_view path, const Json& body = Json::object()) const;
  Outcome<Json> put(std::string_view path, const Json& body) const;
  Outcome<Json> remove(std::string_view path, const Query& query = {}) const;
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
  Outcome<json::Value> send(std::string_view method, std::string_view path, const Query& query,
                            const json::Value& body) const;
  Outcome<json::Value> join_pages(std::string_view path, std::string_view key, Query query) const;
  static Failure unreadable(std::string_view method, std::string_view path, std::string_view why);

  template <typename Reply>
  static Outcome<Reply> read(std::string_view method, std::string_view path, const json::Value& document) {
    Result<Reply> reply = json::decode<Reply>(document);
    if (!reply) return unreadable(method, path, reply.error().message);
    return *std::move(reply);
  }

  std::shared_ptr<Connection> connection_;
};

// Someone's name or id, escaped so that it stays one segment of a path.
std::string path_segment(std::string_view text);

}  // namespace berth::client
