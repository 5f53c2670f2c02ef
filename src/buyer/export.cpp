#include "buyer/export.h"

#include <algorithm>
#include <cctype>

#include "core/text.h"
#include "json/json.h"

namespace berth::buyer {
namespace {

// In each template, a line that starts with a condition such as "?block " is kept only if that holds.
constexpr std::string_view kTerraform = R"(# Launch it in a subnet of {zone}.
resource "aws_launch_template" "{symbol}" {{
  name          = "{name}"
  instance_type = "{type}"

  placement {{
    availability_zone = "{zone}"
    tenancy           = "{tenancy}"
?group     group_name        = "{group}"
  }}

  capacity_reservation_specification {{
    capacity_reservation_target {{
      capacity_reservation_id = "{id}"
    }}
  }}
?block
?block   instance_market_options {{
?block     market_type = "capacity-block"
?block   }}
}}
)";

constexpr std::string_view kKubernetes = R"(# Replace IMAGE.
?berth # The reservation must be associated with the cluster: see `berth cluster associate`.
?aws # The karpenter and eksctl forms give nodes the label that this selects.
apiVersion: batch/v1
kind: Job
metadata:
  name: {name}
spec:
  completionMode: Indexed
  completions: {count}
  parallelism: {count}
  template:
    metadata:
      labels:
        berth/reservation: {id}
    spec:
      restartPolicy: Never
?aws       nodeSelector:
?aws         berth/reservation: {id}
?devices       tolerations:
?devices         - {{key: {device}, operator: Exists, effect: NoSchedule}}
      containers:
        - name: main
          image: IMAGE
?devices           resources:
?devices             limits:
?devices               {device}: {devices}
)";

constexpr std::string_view kKarpenter = R"(# Replace CLUSTER and NODE_ROLE. Needs Karpenter 1.6 or later.
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: {name}
spec:
  role: NODE_ROLE
  amiSelectorTerms:
    - alias: al2023@latest
  subnetSelectorTerms:
    - tags: {{karpenter.sh/discovery: CLUSTER}}
  securityGroupSelectorTerms:
    - tags: {{karpenter.sh/discovery: CLUSTER}}
  capacityReservationSelectorTerms:
    - id: {id}
---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: {name}
spec:
  template:
    metadata:
      labels:
        berth/reservation: {id}
    spec:
      nodeClassRef: {{group: karpenter.k8s.aws, kind: EC2NodeClass, name: {name}}}
?block       expireAfter: Never
      requirements:
        - {{key: karpenter.sh/capacity-type, operator: In, values: [reserved]}}
        - {{key: node.kubernetes.io/instance-type, operator: In, values: ["{type}"]}}
        - {{key: topology.kubernetes.io/zone, operator: In, values: ["{zone}"]}}
)";

constexpr std::string_view kEksctl = R"(# Replace CLUSTER.
?later # The group starts empty: scale it to {count} once the reservation is active.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata:
  name: CLUSTER
  region: "{region}"
managedNodeGroups:
  - name: {name}
    instanceType: "{type}"
    availabilityZones: ["{zone}"]
?group     placement: {{groupName: "{group}"}}
    minSize: 0
    desiredCapacity: {usable_now}
    maxSize: {count}
    labels:
      berth/reservation: {id}
    capacityReservation:
      capacityReservationTarget:
        capacityReservationID: {id}
?block     instanceMarketOptions:
?block       marketType: capacity-block
)";

// ParallelCluster treats every node of a block as static, so MinCount must equal MaxCount.
constexpr std::string_view kParallelCluster =
    R"(# Merge this into the cluster's file. Replace SUBNET with one in {zone}.
Scheduling:
  Scheduler: slurm
  SlurmQueues:
    - Name: {id}
?block       CapacityType: CAPACITY_BLOCK
      Networking:
        SubnetIds: [SUBNET]
?group         PlacementGroup: {{Enabled: true, Name: "{group}"}}
      ComputeResources:
        - Name: reserved
          InstanceType: "{type}"
?block           MinCount: {count}
          MaxCount: {count}
          CapacityReservationTarget:
            CapacityReservationId: {id}
)";

std::string launch_template(const Reservation& reservation, const std::string& name,
                            const std::string& tenancy) {
  const Json target = Json::object({{"CapacityReservationId", reservation.id}});
  Json placement = Json::object({{"AvailabilityZone", reservation.zone}, {"Tenancy", tenancy}});
  placement.set_unless_empty("GroupName", reservation.placement_group);
  Json data = Json::object(
      {{"InstanceType", reservation.instance_type},
       {"Placement", placement},
       {"CapacityReservationSpecification", Json::object({{"CapacityReservationTarget", target}})}});
  if (reservation.is_block)
    data.set("InstanceMarketOptions", Json::object({{"MarketType", "capacity-block"}}));
  return Json::object({{"LaunchTemplateName", name}, {"LaunchTemplateData", data}}).pretty() + "\n";
}

std::string keep_lines(std::string_view text, const std::map<std::string_view, bool>& conditions) {
  std::vector<std::string> kept;
  for (std::string_view line : split(text, '\n')) {
    if (line.starts_with('?')) {
      const std::size_t end = std::min(line.find(' '), line.size());
      if (!conditions.at(line.substr(1, end - 1))) continue;
      line.remove_prefix(std::min(end + 1, line.size()));
    }
    kept.emplace_back(line);
  }
  return join(kept, "\n");
}

// The name under which Kubernetes counts them. Empty if it has none that we know.
std::string_view device_resource(const std::optional<client::Accelerators>& accelerators) {
  if (!accelerators || accelerators->count == 0) return "";
  const std::string maker = to_lower(accelerators->manufacturer);
  if (accelerators->is_gpu)
    return maker == "amd" ? "amd.com/gpu" : maker == "habana" ? "habana.ai/gaudi" : "nvidia.com/gpu";
  return maker == "aws" ? "aws.amazon.com/neuron" : "";
}

// Names go into other tools' languages unescaped.
Result<> check_plain(const std::vector<std::string>& names) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '.' || c == '_';
  };
  for (const std::string& name : names) {
    if (name.empty() || !std::ranges::all_of(name, is_plain))
      return fail("the server described it with the name {}", quote(name));
  }
  return {};
}

}  // namespace

Result<std::string> export_reservation(std::string_view form, const Reservation& reservation,
                                       const std::optional<client::Accelerators>& accelerators,
                                       bool on_berth) {
  const std::string tenancy = reservation.tenancy.empty() ? "default" : reservation.tenancy;
  BERTH_TRY(check_plain(
      {reservation.id, reservation.instance_type, reservation.region, reservation.zone, tenancy}));
  const std::string name = "berth-" + reservation.id;
  if (form == "launch-template") return launch_template(reservation, name, tenancy);
  if (tenancy != "default" && form != "terraform" && form != "kubernetes") {
    return fail("{} has {} tenancy, which the {} form cannot ask for: use launch-template", reservation.id,
                tenancy, form);
  }
  const std::string& group = reservation.placement_group;
  if (!group.empty() && form != "kubernetes" && (form == "karpenter" || !check_plain({group}))) {
    return fail("{} is in the placement group {}, which the {} form cannot ask for: use launch-template",
                reservation.id, quote(group), form);
  }

  const std::map<std::string_view, std::string_view> templates{{"terraform", kTerraform},
                                                               {"kubernetes", kKubernetes},
                                                               {"karpenter", kKarpenter},
                                                               {"eksctl", kEksctl},
                                                               {"parallelcluster", kParallelCluster}};
  const std::string_view device = device_resource(accelerators);
  const bool is_active = reservation.state == "active";
  const std::string text = keep_lines(templates.at(form), {{"block", reservation.is_block},
                                                           {"devices", !device.empty()},
                                                           {"later", !is_active},
                                                           {"group", !group.empty()},
                                                           {"aws", !on_berth},
                                                           {"berth", on_berth}});
  std::string symbol = reservation.id;
  std::ranges::replace(symbol, '-', '_');
  return fmt::format(
      fmt::runtime(text), fmt::arg("id", reservation.id), fmt::arg("name", name), fmt::arg("symbol", symbol),
      fmt::arg("type", reservation.instance_type), fmt::arg("region", reservation.region),
      fmt::arg("zone", reservation.zone), fmt::arg("tenancy", tenancy), fmt::arg("group", group),
      fmt::arg("count", reservation.size), fmt::arg("usable_now", is_active ? reservation.size : 0),
      fmt::arg("device", device), fmt::arg("devices", accelerators ? accelerators->count : 0));
}

}  // namespace berth::buyer
