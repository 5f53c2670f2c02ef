#pragma once

#include "buyer/finder/shapes.h"
#include "cli/framework/command.h"
#include "providers/provider.h"

// What plan, acquire and the searches for blocks are asked in the same words.
namespace berth::cli {

// --instance-type, --count, --gpus and --accelerator.
Options wanted_options();
bool names_wanted(const Arguments& arguments);

// Lays the options that were given over `wanted`, whose count is 0 if one must be given.
Result<buyer::Wanted> read_wanted(const Arguments& arguments, buyer::Wanted wanted, int highest_count);

// --start-after, --end-by, --zones, --max-price-per-gpu-hour and --thorough.
Options limit_options();
Result<std::optional<Money>> read_max_price(const Arguments& arguments);

// For when no block was found: a week does not fit between one midnight and the midnight a week later.
// Only AWS's time of day is known. An operator chooses its own, or sells by the hour.
void note_narrow_dates(const providers::Capabilities& seller, std::optional<Time> first_start,
                       Time last_start);

}  // namespace berth::cli
