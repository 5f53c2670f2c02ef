#pragma once

#include <map>
#include <string>

#include "cli/framework/client_options.h"

namespace berth::cli {

using AccountNames = std::map<std::string, std::string>;  // by id

// Those that the caller may know. They only adorn a table, so any that cannot be read are left out: a secret
// that was just made must still be printed.
AccountNames read_account_names(const client::ApiClient& server);

// "alice (123456789012)", or the id alone if its name is not known.
std::string describe_account(const AccountNames& names, const std::string& id);

// For a table: puts the name, if it is known, as "account" before a record's "account_id".
void name_account(const AccountNames& names, json::Value& record);

}  // namespace berth::cli
