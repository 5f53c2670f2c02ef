#pragma once

#include "berth/client.h"
#include "cli/framework/command.h"
#include "client/api_client.h"

namespace berth::cli {

// What every command that talks to AWS or to a Berth server takes: --endpoint-url, --profile, --region,
// --ca-bundle, --timeout, -o, -v and --no-color. Write `.options = Options{...} + client_options()`.
// A command whose own --region or --timeout must win puts its options on the right.
Options client_options();
Option timeout_option(std::string_view fallback, std::string_view help = "How long to wait for an answer");

// What those options say, for a command that must adjust something before client::Client::open().
Result<client::Options> client_settings(const Arguments& arguments);

// EC2's protocol, on AWS or on a Berth server.
Result<client::Client> open_client(const Arguments& arguments);

// A Berth server's JSON API. shared/api_calls.h calls it and prints its replies.
Result<client::ApiClient> open_api(const Arguments& arguments);

// Reads a positive length of time as Go does (500ms, 1.5s, 1h30m), and days and weeks too.
Result<std::chrono::milliseconds> read_interval(const Arguments& arguments, std::string_view name);

}  // namespace berth::cli
