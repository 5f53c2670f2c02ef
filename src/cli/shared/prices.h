#pragma once

// What costs nothing is spoken of in GPU-hours, and never as $0.00.

#include <cstdint>
#include <span>
#include <string>

#include "api/market.h"
#include "base/core/money.h"
#include "base/core/time.h"
#include "berth/client.h"
#include "cli/output/output.h"

namespace berth::cli {

// "$12.00", or else "8 GPU-hours", or with no GPUs "nothing".
std::string describe_price(Money amount, std::int64_t gpu_seconds = 0);

bool is_all_free(std::span<const api::Pool> pools);

// AWS's is empty.
Result<api::Catalog> read_catalog(const client::Client& client);

// That of the server that client_options() name, which is asked once in a run.
const Result<api::Catalog>& catalog_of(const client::Client& client);
const Result<api::Catalog>& catalog_of(const Arguments& arguments);

// These two only choose words from that, so they cannot fail: AWS, and a server that does not answer, have
// prices and no known GPUs.
bool is_all_free(const Arguments& arguments);
std::int64_t gpu_seconds_of(const Arguments& arguments, const std::string& instance_type, int count,
                            Duration length);

// Takes the amounts out of a table, if they are all 0 and everything is free. Says whether it did.
bool hide_free_amounts(const Arguments& arguments, const json::Value& records, Layout& layout);

// show(), after hide_free_amounts().
Exit show_amounts(const Arguments& arguments, const json::Value& records, Layout layout);

}  // namespace berth::cli
