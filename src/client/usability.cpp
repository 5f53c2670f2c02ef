#include "berth/usability.h"

#include <algorithm>
#include <array>
#include <span>

#include "base/core/text.h"
#include "base/core/zone.h"
#include "client/limits.h"
#include "client/ultraserver.h"

// The one place that decides what EC2's fields mean. docs/buying.md has it as a table.
namespace berth::client {
namespace {

using Kind = Caveat::Kind;

// What each caveat stands in the way of, the weightiest first.
constexpr std::array kAgainstLaunch{Kind::closing, Kind::unlaunchable};
constexpr std::array kAgainstPlanning{Kind::interruptible, Kind::closing, Kind::unlaunchable,
                                      Kind::unrecognised,  Kind::outpost, Kind::fleet,
                                      Kind::dedicated,     Kind::changing};
constexpr std::array kAgainstChange{
    Kind::shared,  Kind::interruptible, Kind::fleet,        Kind::lent,     Kind::billed_elsewhere,
    Kind::outpost, Kind::local_zone,    Kind::unrecognised, Kind::changing, Kind::unlaunchable};

std::string first_of(const std::vector<Caveat>& caveats, std::span<const Kind> kinds) {
  for (const Kind kind : kinds) {
    const auto found = std::ranges::find(caveats, kind, &Caveat::kind);
    if (found != caveats.end()) return found->text;
  }
  return "";
}

Caveat in_local_zone(const std::string& zone) {
  return {Kind::local_zone,
          fmt::format("is in {}, a Local or Wavelength Zone with its own prices and subnets", zone)};
}

Caveat unrecognised(const std::string& what) {
  return {Kind::unrecognised, fmt::format("has {}, whose meaning is not known", what)};
}

void add_tenancy(const std::string& tenancy, std::vector<Caveat>& caveats) {
  if (tenancy == "dedicated") {
    caveats.push_back({Kind::dedicated, "takes only instances with dedicated tenancy"});
  } else if (!tenancy.empty() && tenancy != "default") {
    caveats.push_back(unrecognised("the tenancy " + quote(tenancy)));
  }
}

// Who else has a say in it.
void add_control(const Reservation& r, const Viewpoint& viewpoint, std::vector<Caveat>& caveats) {
  const auto is_other = [&](const std::string& account) {
    return !account.empty() && !viewpoint.account_id.empty() && account != viewpoint.account_id;
  };
  if (is_other(r.owner_id)) {
    caveats.push_back(
        {Kind::shared, fmt::format("belongs to account {}, which can withdraw it", r.owner_id)});
  } else if (is_other(r.billing_owner_id)) {
    caveats.push_back({Kind::billed_elsewhere, "has its idle slots billed to account " + r.billing_owner_id});
  }
  if (r.interruptible) {
    caveats.push_back({Kind::interruptible, "is interruptible: it can be taken back at two minutes' notice"});
  }
  if (r.lent > 0) {
    caveats.push_back(
        {Kind::lent, fmt::format("has lent {} to an interruptible reservation", count_of(r.lent, "slot"))});
  }
  if (!r.fleet_id.empty()) caveats.push_back({Kind::fleet, "is managed by the fleet " + r.fleet_id});
  if (r.changing) caveats.push_back({Kind::changing, "has a change under way"});
}

// Which instances it takes.
void add_ties(const Reservation& r, const Viewpoint& viewpoint, std::vector<Caveat>& caveats) {
  if (!viewpoint.on_berth && is_local_zone(r.zone, r.region)) caveats.push_back(in_local_zone(r.zone));
  if (!r.outpost_arn.empty()) {
    caveats.push_back(
        {Kind::outpost, "is on the Outpost " + r.outpost_arn.substr(r.outpost_arn.find('/') + 1)});
  }
  if (!r.placement_group.empty()) {
    caveats.push_back(
        {Kind::placement_group, "takes only instances in the placement group " + r.placement_group});
  }
  add_tenancy(r.tenancy, caveats);
  if (!r.platform.empty() && r.platform != kLinux)
    caveats.push_back({Kind::platform, fmt::format("takes only {} instances", r.platform)});
}

void add_block_end(const Reservation& block, const Viewpoint& viewpoint, Usability& use) {
  // EC2 gives a launch status only for UltraServers.
  const bool is_ultraserver =
      !viewpoint.on_berth && (is_ultraserver_type(block.instance_type) || block.launchable.has_value());
  if (is_ultraserver) use.caveats.push_back({Kind::ultraserver, "is part of an UltraServer"});
  if (!block.end) return;
  use.terminate_at = *block.end - drain_of(is_ultraserver, viewpoint);
  if (use.phase != Phase::active || viewpoint.now < *use.terminate_at) return;
  use.phase = Phase::closing;
  use.caveats.push_back({Kind::closing, fmt::format("is ending: its instances are terminated from {}",
                                                    format_time(*use.terminate_at))});
}

// A commitment binds from approval until its end. AWS waives it for a reservation that it delivers late.
void add_commitment(const Reservation& r, const Viewpoint& viewpoint, Usability& use) {
  const bool binds = use.phase == Phase::scheduled || use.phase == Phase::active;
  if (!binds || r.committed == 0 || (r.commitment_end && *r.commitment_end <= viewpoint.now)) return;
  use.committed = r.committed;
  use.caveats.push_back(
      {Kind::committed, fmt::format("is committed to {} until {}", count_of(r.committed, "instance"),
                                    r.commitment_end ? format_time(*r.commitment_end)
                                                     : "a date that is missing or unreadable")});
}

void add_obstacles(const Reservation& r, bool allow_local_zones, Usability& use) {
  const bool has_started = use.phase == Phase::active || use.phase == Phase::closing;
  const bool is_promised = has_started || use.phase == Phase::scheduled || use.phase == Phase::unpaid;
  const std::string in_state = "is " + (r.state.empty() ? "in no state" : r.state);
  use.launch_obstacle = has_started ? first_of(use.caveats, kAgainstLaunch) : in_state;
  use.planning_obstacle = is_promised ? first_of(use.caveats, kAgainstPlanning) : in_state;
  if (use.planning_obstacle.empty() && !allow_local_zones)
    use.planning_obstacle = first_of(use.caveats, std::array{Kind::local_zone});
  use.change_obstacle = has_started ? first_of(use.caveats, kAgainstChange) : in_state;
  if (r.is_block) use.change_obstacle = "is a block, which is paid for and cannot shrink";
}

}  // namespace

Duration drain_of(bool is_ultraserver, const Viewpoint& viewpoint) {
  return viewpoint.terminate_before.value_or(is_ultraserver ? kHour : 30 * kMinute);
}

bool is_coming(Phase phase) {
  return phase == Phase::requested || phase == Phase::unpaid || phase == Phase::scheduled;
}

bool is_over(Phase phase) {
  return phase == Phase::closing || phase == Phase::ended || phase == Phase::failed;
}

std::string_view to_string(Caveat::Kind kind) {
  constexpr std::array kNames{"shared",    "billed-elsewhere", "interruptible", "lent",
                              "fleet",     "local-zone",       "outpost",       "placement-group",
                              "dedicated", "platform",         "ultraserver",   "unlaunchable",
                              "closing",   "committed",        "changing",      "unrecognised"};
  return kNames.at(static_cast<std::size_t>(kind));
}

bool Usability::has(Caveat::Kind kind) const {
  return std::ranges::count(caveats, kind, &Caveat::kind) > 0;
}

Usability usability_of(const Reservation& reservation, const Viewpoint& viewpoint, bool allow_local_zones) {
  Usability use{.phase = phase_of(reservation.state)};
  add_control(reservation, viewpoint, use.caveats);
  add_ties(reservation, viewpoint, use.caveats);
  if (reservation.is_block) add_block_end(reservation, viewpoint, use);
  add_commitment(reservation, viewpoint, use);
  // Whatever has yet to start is unlaunchable, which is no news.
  if (use.phase == Phase::active && reservation.launchable == false)
    use.caveats.push_back({Kind::unlaunchable, "is unlaunchable, says EC2"});
  if (use.phase == Phase::unknown)
    use.caveats.push_back(unrecognised("the state " + quote(reservation.state)));
  for (const std::string& value : reservation.unrecognised) use.caveats.push_back(unrecognised(value));
  add_obstacles(reservation, allow_local_zones, use);

  if (use.launch_obstacle.empty()) use.free = reservation.available;
  // A slot that is used is billed to whoever runs the instance, so only the payer of idle slots pays no more.
  const bool others_pay_when_idle =
      use.has(Kind::billed_elsewhere) ||
      (use.has(Kind::shared) && reservation.billing_owner_id != viewpoint.account_id);
  use.is_paid_for = reservation.is_block || !others_pay_when_idle;
  if (reservation.interruptible) use.market_type = "interruptible-capacity-reservation";
  if (reservation.is_block) use.market_type = "capacity-block";
  return use;
}

std::vector<Caveat> caveats_of(const BlockOffering& offering) {
  std::vector<Caveat> caveats;
  if (offering.zone_type == "local-zone" || offering.zone_type == "wavelength-zone") {
    caveats.push_back(in_local_zone(offering.zone));
  } else if (!offering.zone_type.empty() && offering.zone_type != "availability-zone") {
    caveats.push_back(unrecognised("the zone type " + quote(offering.zone_type)));
  }
  add_tenancy(offering.tenancy, caveats);
  if (!offering.ultraserver_type.empty() || offering.ultraserver_count > 0) {
    const UltraServer* rack = find_ultraserver(offering.ultraserver_type);
    caveats.push_back({Kind::ultraserver,
                       fmt::format("is for {} ({}){}", count_of(offering.ultraserver_count, "UltraServer"),
                                   offering.ultraserver_type,
                                   rack == nullptr ? ""
                                                   : fmt::format(", each one reservation of {} x {}",
                                                                 rack->instances, rack->member))});
  }
  return caveats;
}

}  // namespace berth::client
