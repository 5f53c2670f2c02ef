#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/wait_list.h"
#include "cli/shared/times.h"
#include "client/api_client.h"

// The wait list's part in book, cancel, ls and admin.
namespace berth::cli {

// As booking_json() has a block: its first choice at its earliest start. The window and the place follow.
json::Object request_json(const api::WaitingRequest& request);

// "Tue 2027-01-05 14:00 to 18:00 +01:00", or if it may start later "4h, starting by Fri ...".
std::string describe_window(const FleetClock& clock, const api::WaitingRequest& request);

// Warns, if there was room for it and it was not filled.
void note_passed_over(const api::WaitingRequest& request);

// The caller's account's. A server from before the wait list has none.
client::Outcome<std::vector<api::WaitingRequest>> waiting_requests(const client::ApiClient& server);

// Waiting or ended. Nothing if the id is not a request's.
client::Outcome<std::optional<api::WaitingRequest>> find_request(const client::ApiClient& server,
                                                                 const std::string& id);

// Says how to wait for a booking that does not fit, if the server would let it.
void suggest_waiting(const client::ApiClient& server, const api::BookingQuery& booking);

// Each shows what it is about to do, and asks.
Result<Exit> join_wait_list(const Arguments& arguments, const client::ApiClient& server,
                            const api::BookingQuery& booking);
Result<Exit> leave_wait_list(const Arguments& arguments, const client::ApiClient& server,
                             const api::WaitingRequest& request);

}  // namespace berth::cli
