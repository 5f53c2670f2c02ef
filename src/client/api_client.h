#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/json/codec.h"
#include "berth/client.h"
#include "client/try.h"

namespace berth::client {

// One request of a Berth server's JSON API.
struct ApiRequest {
  // Parameters with an empty value are left out.
  using Query = std::vector<std::pair<std::string, std::string>>;
  // What stands for each {name} of a path, in order.
  using Ids = std::vector<std::string>;

  // For an operation of src/api.
  template <typename Operation>
  static ApiRequest of(const Operation& operation, const typename Operation::Request& fields = {},
                       const Ids& ids = {}) {
    return of(operation.method, operation.path, json::encode(fields), ids);
  }
  static ApiRequest of(std::string_view method, std::string_view path, json::Value fields, const Ids& ids);

  std::string method;
  std::string path;
  Query query;
  json::Value body;  // null for none
};

// A Berth server's JSON API. Every attempt of one call carries the same amz-sdk-invocation-id, by which
// the server knows a repeat, so changes are retried too. A refusal's code and message are the server's.
// A reply that lacks a field of its struct, or has one of the wrong kind, is a failure that names the route
// and the field. Thread-safe.
//
//   const api::Node node = BERTH_TRY(server.call(api::kFailNode, {.reason = "Xid 79"}, {name}));
//   const std::vector<api::Node> nodes = BERTH_TRY(server.list(api::kListNodes, {.island = "east-a1"}));
class ApiClient {
 public:
  using Query = ApiRequest::Query;

  explicit ApiClient(const Client& client);
  explicit ApiClient(std::shared_ptr<Connection> connection) : connection_(std::move(connection)) {}

  template <typename Operation>
  Outcome<typename Operation::Reply> call(const Operation& operation,
                                          const typename Operation::Request& fields = {},
                                          const ApiRequest::Ids& ids = {}) const {
    return call<typename Operation::Reply>(ApiRequest::of(operation, fields, ids));
  }

  // The items on every page of a listing.
  template <typename Operation, typename Items = decltype(Operation::Reply::items)>
  Outcome<Items> list(const Operation& operation, const typename Operation::Request& fields = {}) const {
    return list<typename Items::value_type>(ApiRequest::of(operation, fields));
  }

  // These let the caller choose the type. A json::Value takes the reply as it is, and is null if it is empty.
  template <typename Reply>
  Outcome<Reply> call(const ApiRequest& request) const {
    return read<Reply>(request, BERTH_TRY(send(request)));
  }
  template <typename Item>
  Outcome<std::vector<Item>> list(const ApiRequest& request, std::string_view key = Item::kListKey) const {
    return read<std::vector<Item>>(request, BERTH_TRY(join_pages(request, key)));
  }
  template <typename Reply>
  Outcome<Reply> get(std::string_view path, const Query& query = {}) const {
    return call<Reply>({"GET", std::string(path), query});
  }

  // For a reply that is not JSON, such as a report or a backup. At most 64 MiB.
  Outcome<std::string> get_text(std::string_view path, const Query& query = {}) const;

  // Hands over each line of a GET's body as it arrives, on this thread, until the server ends it, `take`
  // returns false or a stop is requested. A line comes without its end, and may hold 1 MiB. The call has no
  // deadline and is not retried: the caller knows where to resume. An `idle_timeout` other than zero bounds
  // the server's silence.
  Outcome<> stream_lines(std::string_view path, const Query& query,
                         const std::function<bool(std::string_view)>& take, const std::stop_token& stop = {},
                         std::chrono::milliseconds idle_timeout = {}) const;

 private:
  Outcome<json::Value> send(const ApiRequest& request) const;
  Outcome<json::Value> join_pages(ApiRequest request, std::string_view key) const;
  static Failure unreadable(const ApiRequest& request, std::string_view why);

  template <typename Reply>
  static Outcome<Reply> read(const ApiRequest& request, const json::Value& document) {
    Result<Reply> reply = json::decode<Reply>(document);
    if (!reply) return unreadable(request, reply.error().message);
    return *std::move(reply);
  }

  std::shared_ptr<Connection> connection_;
};

}  // namespace berth::client
