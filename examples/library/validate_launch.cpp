// validate_launch TYPE COUNT
//
// Before a launch: prints the id and zone of a reservation with COUNT free instances of TYPE.
// Exits with 4 if there is none, and with 1 if that could not be learned.

#include <berth/finder.h>

#include <charconv>
#include <iostream>
#include <string_view>

using namespace berth::client;

namespace {

int fail(std::string_view message, int status = 1) {
  std::cerr << message << '\n';
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  const std::string_view digits = argc == 3 ? argv[2] : "";
  int count = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), count);
  if (count < 1) return fail("usage: validate_launch TYPE COUNT");

  const Outcome<Client> client = Client::open();
  if (!client) return fail(client.error().message);
  const Outcome<Viewpoint> viewpoint = client->viewpoint();
  if (!viewpoint) return fail(viewpoint.error().message);
  const Outcome<Survey<Reservation>> survey =
      find_reservations(*client, {.filters = {{"instance-type", {argv[1]}}, {"state", {"active"}}}});
  if (!survey) return fail(survey.error().message);

  // Idle slots are not enough: a block may be ending, and some capacity can be taken back.
  for (const Reservation& reservation : survey->items) {
    const Usability usability = usability_of(reservation, *viewpoint);
    if (usability.free < count || !usability.planning_obstacle.empty()) continue;
    std::cout << reservation.id << ' ' << reservation.zone << '\n';
    return 0;
  }
  return survey->complete() ? fail("no reservation has room", 4) : fail("not every region answered");
}
