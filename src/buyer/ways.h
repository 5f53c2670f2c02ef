#pragma once

#include <map>
#include <vector>

#include "buyer/planner.h"
#include "client/sold_terms.h"
#include "client/ultraserver.h"

// The planner's parts. Each adds the plans of one kind, for one type in one region.
namespace berth::buyer {

struct Ground {
  const Market& market;
  const Need& need;
  const client::Region& region;
  client::Hardware hardware;
  Viewpoint viewpoint;
  std::vector<Reservation> owned;  // of this type and platform, in this region
  const Claims& claims;
  std::optional<Money> hourly;
  std::map<std::string, client::SoldTerms> sold;  // by id: a Berth server's blocks, and what others share

  Time now() const { return viewpoint.now; }
  Usability usability(const Reservation& reservation) const {
    Viewpoint as_sold = viewpoint;
    if (sold.contains(reservation.id)) as_sold.terminate_before = sold.at(reservation.id).terminate_before;
    return client::usability_of(reservation, as_sold, need.allow_local_zones);
  }

  // How long before its end a block of this type has its instances terminated.
  Duration drain() const {
    return client::drain_of(client::is_ultraserver_type(hardware.instance_type), viewpoint);
  }
};

void add_owned(const Ground& ground, std::vector<Plan>& plans);
Outcome<> add_extensions(const Ground& ground, std::vector<Plan>& plans);
Outcome<> add_reservations(const Ground& ground, std::vector<Plan>& plans);
Outcome<> add_blocks(const Ground& ground, std::vector<Plan>& plans);

// Why no amount of waiting will put the need on sale here. Empty if it may.
std::string why_never_sold(const Ground& ground);

}  // namespace berth::buyer
