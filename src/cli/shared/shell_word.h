#pragma once

#include <string>

#include "base/core/money.h"
#include "cli/framework/command.h"

namespace berth::cli {

// The text as one word of a command that someone will paste into a shell: in quotes, if it needs them.
std::string shell_word(const std::string& text);

// Those of --profile, --endpoint-url and --ca-bundle that were given, for the end of such a command, which
// might otherwise reach another account. Berth and `aws` spell them alike.
std::string repeat_connection_options(const Arguments& arguments);

// The --max-cost of a command that is to pay this fee: rounded up to a cent.
Money limit_for(Money fee);

}  // namespace berth::cli
