#include "client/json_call.h"

namespace berth::client {

Outcome<json::Value> read_json(Connection& connection, Call call, std::string_view api,
                               const json::Object& body) {
  call.request = {.method = "POST",
                  .url = "/",
                  .headers = {{"Content-Type", "application/x-amz-json-1.1"},
                              {"X-Amz-Target", fmt::format("{}.{}", api, call.action)}},
                  .body = json::compact(body)};
  Result<json::Value> reply = json::parse(BERTH_TRY(connection.send(call)).body);
  if (!reply) return garbled(call, reply.error().message);
  return *std::move(reply);
}

}  // namespace berth::client
