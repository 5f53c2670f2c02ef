#pragma once

#include <string_view>

#include "base/json/json.h"
#include "client/connection.h"

namespace berth::client {

// One read from a service that speaks AWS's JSON protocol. `api` is the first part of X-Amz-Target.
Outcome<json::Value> read_json(Connection& connection, Call call, std::string_view api,
                               const json::Object& body);

}  // namespace berth::client
