#pragma once

#include "cli/command.h"

namespace berth::cli {

// What every command that talks to AWS or to a Berth server takes: --endpoint-url, --profile, --region,
// --ca-bundle, --timeout, -o, -v and --no-color. Write `.options = Options{...} + client_options()`.
// A command whose own --region or --timeout must win puts its options on the right.
Options client_options();

}  // namespace berth::cli
