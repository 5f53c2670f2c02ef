#pragma once

// Deprecated: cli/shared/api_calls.h has the same for the structs of src/api.

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "cli/framework/client_options.h"
#include "cli/output/output.h"
#include "cli/shared/api_calls.h"

namespace berth::cli {

using Names = std::initializer_list<std::string_view>;
using Query = client::ApiClient::Query;

// Of those options that were given.
Query query_of(const Arguments& arguments, Names texts, Names switches = {});
Result<Json> body_of(const Arguments& arguments, Names texts, Names integers = {}, Names switches = {});

// "/v1/keys/" and a positional's value, escaped, and then `rest`.
std::string path_to(std::string_view start, const Arguments& arguments, std::string_view positional,
                    std::string_view rest = {});

// The items under `key` on every page.
Result<Json::Array> fetch_all(const client::ApiClient& api, std::string_view path, Query query,
                              std::string_view key);

// Prints a record or an array of them. A table shows the keys in `amounts` as dollars.
Exit show(const Arguments& arguments, const Json& value, const Layout& layout = {}, Names amounts = {});

// The GPUs of each pod of a pod reservation: "2 x A10".
std::string describe_pod_shape(const Json& reservation);

// What cancelling a pod reservation gives up, for whoever is about to confirm it.
std::string describe_pod_cancellation(const Json& reservation);

// Sends one change and prints the reply, or `done` on stderr if the reply is empty.
struct Change {
  std::string_view method = "POST";
  std::string path;
  Json body;
  std::string_view where_to_look;  // the command that shows whether it was made, if the reply is lost
  std::string done;
};
Result<Exit> send_change(const Arguments& arguments, const Change& change, const Layout& layout = {});

}  // namespace berth::cli
