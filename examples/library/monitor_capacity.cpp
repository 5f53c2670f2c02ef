// Prints the use of every GPU reservation as Prometheus metrics, for node_exporter's textfile collector.

#include <berth/finder.h>

#include <iostream>

using namespace berth::client;

int main() {
  const Outcome<Client> client = Client::open();
  if (!client) {
    std::cerr << client.error().message << '\n';
    return 1;
  }
  const Outcome<Survey<Reservation>> survey =
      find_reservations(*client, {.filters = {{"state", {"active"}}}, .accelerated_only = true});
  if (!survey) {
    std::cerr << survey.error().message << '\n';
    return 1;
  }
  for (const Reservation& reservation : survey->items) {
    std::cout << "gpu_reservation_idle_instances{id=\"" << reservation.id << "\",zone=\"" << reservation.zone
              << "\"} " << reservation.available << '\n';
  }
  // A region that could not be asked must not look like one with nothing idle.
  for (const RegionStatus& status : survey->regions) {
    std::cout << "gpu_reservation_region_up{region=\"" << status.region << "\"} " << !status.is_gap() << '\n';
  }
}
