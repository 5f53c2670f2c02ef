#include "base/core/text.h"
#include "cli/output/output.h"
#include "cli/shared/acting.h"
#include "cli/shared/ids.h"

namespace berth::cli {
namespace {

Result<Exit> show_topology(const Arguments& arguments) {
  const std::string id = arguments.text("ID");
  BERTH_TRY(check_reservation_id(id, {.for_subscription = "`berth subscription list` shows it.",
                                      .for_pods = "Its pods may run on any of its cluster's islands."}));
  const client::Client client = BERTH_TRY(open_client(arguments));
  const std::string region = id.empty() ? BERTH_TRY(acting_region(arguments, client))
                                        : BERTH_TRY(locate_reservation(arguments, client, id)).region;
  const Format format = output_format(arguments);
  json::Array records;
  for (const client::ReservationTopology& it : BERTH_TRY(client.in(region).reservation_topology(id))) {
    if (id.empty() && client::is_over(client::phase_of(it.state))) continue;
    const std::vector<std::string>& nodes = it.network_nodes;
    records.push_back(json::Object{
        {"reservation_id", it.reservation_id},
        {"instance_type", it.instance_type},
        {"availability_zone", it.zone},
        {"state", it.state},
        {"network_nodes", format == Format::table ? json::Value(join(nodes, " > "))
                                                  : json::Value(json::Array(nodes.begin(), nodes.end()))}});
  }
  print_records(format, records,
                {.table = {{"reservation_id"},
                           {"instance_type"},
                           {"availability_zone", "ZONE"},
                           {"state"},
                           {"network_nodes"}},
                 .when_empty = fmt::format("No capacity reservations or blocks in {}.", region)});
  return Exit::done;
}

}  // namespace

Commands topology_commands() {
  return {{
      .name = "topology",
      .summary = "Show how close your reservations are in the network",
      .description =
          "Lists the network nodes that all of a reservation is under, from the top down. The more "
          "of them two reservations share, the closer they are. On a Berth server they are the region, "
          "the zone and the island. One that has not started has none.",
      .positionals = {{.name = "ID",
                       .help = "One reservation, in any region; by default all of one region",
                       .optional = true}},
      .options = client_options(),
      .examples = {{"Which of them are neighbours", "berth topology --region us-east-1"}},
      .run = show_topology,
  }};
}

}  // namespace berth::cli
