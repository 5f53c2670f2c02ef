#pragma once

// What a Berth server does with a booking that goes unused, told to whoever is about to buy one.

#include <optional>
#include <string>

#include "api/common.h"
#include "api/reservations.h"
#include "berth/client.h"
#include "cli/framework/command.h"

namespace berth::cli {

// A line on stderr for each rule of the operator's that it would be sold under; on AWS, none. A reservation
// is `dated` unless it starts at once and has no end.
Result<> note_idle_terms(const Arguments& arguments, api::Form form, bool dated = true);
Result<> note_idle_terms(const client::Client& client, api::Form form, bool dated = true);

// As a sentence, if one of those rules has ended it.
std::optional<std::string> describe_taking_back(const api::Reservation& booking);

}  // namespace berth::cli
