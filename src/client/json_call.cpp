#include "client/json_call.h"

namespace berth::client {

Outcome<Json> read_json(Connection& connection, Call call, std::string_view api, const Json& body) {
  call.request = {.method = "POST",
                  .url = "/",
                  .headers = {{"Content-Type", "application/x-amz-json-1.1"},
                              {"X-Amz-Target", fmt::format("{}.{}", api, call.action)}},
                  .body = body.compact()};
  Result<Json> reply = Json::parse(BERTH_TRY(connection.send(call)).body);
  if (!reply) return garbled(call, reply.error().message);
  return *std::move(reply);
}

}  // namespace berth::client
