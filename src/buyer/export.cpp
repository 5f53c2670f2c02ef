#include "buyer/export.h"

#include <algorithm>
#include <cctype>

#include "base/core/text.h"
#include "base/json/codec.h"

namespace berth::buyer {
namespace {

// In each template, a line that starts with a condition such as "?block " is kept only if that holds.
constexpr std::string_view kTerraform = R"(# Launch it in a subnet of {place}.
?efa # EFA needs a security group that allows all traffic to and from itself.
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
?market
?market   instance_market_options {{
?market     market_type = "{market}"
?market   }}
{terraform_interfaces}}}
)";

constexpr std::string_view kKubernetes = R"(# Replace IMAGE.
?berth # The reservation must be associated with the cluster: see `berth cluster associate`.
?aws # The karpenter and eksctl forms give nodes the label that this selects.
?efa # The cluster needs the EFA device plugin, and the image libfabric and its plugin for NCCL.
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
?limits           resources:
?limits             limits:
?devices               {device}: {devices}
?efa               vpc.amazonaws.com/efa: {efa_count}
          volumeMounts:
            - {{name: shared-memory, mountPath: /dev/shm}}
      volumes:
        - {{name: shared-memory, emptyDir: {{medium: Memory}}}}
)";

// A pod takes a slot by its namespace and its shape, and needs no label for the reservation.
constexpr std::string_view kPods = R"(# Replace IMAGE. Apply it to the cluster {cluster}, in {namespaces}.
# If the GPUs are not NVIDIA's, replace nvidia.com/gpu too.
apiVersion: batch/v1
kind: Job
metadata:
  name: berth-{id}
spec:
  completionMode: Indexed
  completions: {count}
  parallelism: {count}
  template:
?labelled     metadata:
?labelled       labels:
?labelled         berth/gpu-model: "{model}"
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: IMAGE
          resources:
            limits: {{nvidia.com/gpu: {gpus}, cpu: {millicpus}m, memory: {memory_mib}Mi}}
)";

// Karpenter replaces nodes when they age, when a newer image appears, or when it could pack pods tighter, and
// each would end a training run. The job gets no do-not-disrupt annotation: that would also hold off the
// drain by which Karpenter warns it of a block's end.
constexpr std::string_view kKarpenter =
    R"(# Replace CLUSTER, NODE_ROLE and AMI_VERSION. Needs Karpenter {karpenter} or later.
# AMI_VERSION is one release of EKS's image, such as v20240625. A moving version would replace nodes.
?efa # EFA needs a security group that allows all traffic to and from itself.
apiVersion: karpenter.k8s.aws/v1
kind: EC2NodeClass
metadata:
  name: {name}
spec:
  role: NODE_ROLE
  amiSelectorTerms:
    - alias: al2023@AMI_VERSION
  subnetSelectorTerms:
    - tags: {{karpenter.sh/discovery: CLUSTER}}
  securityGroupSelectorTerms:
    - tags: {{karpenter.sh/discovery: CLUSTER}}
  capacityReservationSelectorTerms:
    - id: {id}
?group   placementGroupSelector: {{name: "{group}"}}
{karpenter_interfaces}---
apiVersion: karpenter.sh/v1
kind: NodePool
metadata:
  name: {name}
spec:
  disruption:
    consolidationPolicy: WhenEmpty
?block     consolidateAfter: Never
?reservation     consolidateAfter: 1h
    budgets:
      - {{nodes: "0", reasons: [Drifted, Underutilized]}}
  template:
    metadata:
      labels:
        berth/reservation: {id}
    spec:
      nodeClassRef: {{group: karpenter.k8s.aws, kind: EC2NodeClass, name: {name}}}
      expireAfter: Never
      requirements:
        - {{key: karpenter.sh/capacity-type, operator: In, values: [reserved]}}
        - {{key: node.kubernetes.io/instance-type, operator: In, values: ["{type}"]}}
        - {{key: topology.kubernetes.io/zone, operator: In, values: ["{zone}"]}}
)";

constexpr std::string_view kEksctl = R"(# Replace CLUSTER.
?local # Replace SUBNET with one in {zone}.
?efa # Needs an eksctl from March 2025 or later: older ones add a placement group that the reservation is not in.
?later # The group starts empty: scale it to {count} once the reservation is active.
apiVersion: eksctl.io/v1alpha5
kind: ClusterConfig
metadata:
  name: CLUSTER
  region: "{region}"
managedNodeGroups:
  - name: {name}
    instanceType: "{type}"
?regional     availabilityZones: ["{zone}"]
?local     subnets: [SUBNET]
?efa     efaEnabled: true
?efa     privateNetworking: true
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

// ParallelCluster treats every node of a block as static, so MinCount must equal MaxCount. With EFA it
// refuses a queue that says nothing of placement groups.
constexpr std::string_view kParallelCluster =
    R"(# Merge this into the cluster's file. Replace SUBNET with a private one in {zone}.
Scheduling:
  Scheduler: slurm
  SlurmQueues:
    - Name: {id}
?block       CapacityType: CAPACITY_BLOCK
      Networking:
        SubnetIds: [SUBNET]
?group         PlacementGroup: {{Enabled: true, Name: "{group}"}}
?ungrouped_efa         PlacementGroup: {{Enabled: false}}
      ComputeResources:
        - Name: reserved
          InstanceType: "{type}"
?block           MinCount: {count}
          MaxCount: {count}
?efa           Efa: {{Enabled: true}}
          CapacityReservationTarget:
            CapacityReservationId: {id}
)";

struct Interface {
  int card = 0;
  int device = 0;
  std::string_view type;
};

// EC2's recommended layout: one interface for IP, and one for EFA alone on each card that has it. A type
// with more cards than EFA interfaces has none on its first.
std::vector<Interface> interfaces_for(const ExportSite& site) {
  constexpr int kMostCards = 128;
  const bool efa = exports_efa(site);
  if (!efa && site.subnet_id.empty() && site.security_group_ids.empty()) return {};
  std::vector<Interface> interfaces{{0, 0, "interface"}};
  if (!efa) return interfaces;
  const int cards = std::clamp(site.hardware->network_cards, 1, kMostCards);
  const int count = std::clamp(site.hardware->efa_interfaces, 1, cards);
  const int first = count < cards ? 1 : 0;
  for (int card = first; card < first + count; ++card)
    interfaces.push_back({card, card == 0 ? 1 : 0, "efa-only"});
  return interfaces;
}

std::string terraform_interfaces(const ExportSite& site) {
  std::string text;
  for (const Interface& interface : interfaces_for(site)) {
    text += fmt::format(R"(
  network_interfaces {{
    network_card_index    = {}
    device_index          = {}
    interface_type        = "{}"
    delete_on_termination = true
)",
                        interface.card, interface.device, interface.type);
    if (!site.subnet_id.empty()) text += fmt::format("    subnet_id             = \"{}\"\n", site.subnet_id);
    if (!site.security_group_ids.empty())
      text += fmt::format("    security_groups       = [\"{}\"]\n", join(site.security_group_ids, "\", \""));
    text += "  }\n";
  }
  return text;
}

std::string karpenter_interfaces(const ExportSite& site) {
  if (!exports_efa(site)) return "";
  std::string text = "  networkInterfaces:\n";
  for (const Interface& interface : interfaces_for(site)) {
    text += fmt::format("    - {{networkCardIndex: {}, deviceIndex: {}, interfaceType: {}}}\n",
                        interface.card, interface.device, interface.type);
  }
  return text;
}

std::string launch_template(const Reservation& reservation, const ExportSite& site,
                            const std::string& tenancy, const std::string& market) {
  json::Object placement{{"AvailabilityZone", reservation.zone}, {"Tenancy", tenancy}};
  if (!reservation.placement_group.empty()) placement["GroupName"] = reservation.placement_group;
  json::Object data{{"InstanceType", reservation.instance_type}, {"Placement", placement}};
  const json::Object target{{"CapacityReservationId", reservation.id}};
  data["CapacityReservationSpecification"] = json::Object{{"CapacityReservationTarget", target}};
  if (!market.empty()) data["InstanceMarketOptions"] = json::Object{{"MarketType", market}};
  json::Array interfaces;
  for (const Interface& interface : interfaces_for(site)) {
    json::Object entry{{"NetworkCardIndex", interface.card},
                       {"DeviceIndex", interface.device},
                       {"InterfaceType", interface.type},
                       {"DeleteOnTermination", true}};
    if (!site.subnet_id.empty()) entry["SubnetId"] = site.subnet_id;
    if (!site.security_group_ids.empty()) entry["Groups"] = json::encode(site.security_group_ids);
    interfaces.emplace_back(std::move(entry));
  }
  if (!interfaces.empty()) data["NetworkInterfaces"] = std::move(interfaces);
  const json::Object input{{"LaunchTemplateName", "berth-" + reservation.id}, {"LaunchTemplateData", data}};
  return json::pretty(input) + "\n";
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
      return fail("the name {} cannot be written into configuration", quote(name));
  }
  return {};
}

// Fails if the form has no way to ask for something without which a launch would miss the reservation.
Result<> check_form(std::string_view form, const Reservation& reservation, const std::string& tenancy) {
  const auto cannot = [&](std::string_view what) {
    return fail("{} {}, which the {} form cannot ask for: use launch-template", reservation.id, what, form);
  };
  if (form == "launch-template" || form == "kubernetes") return {};
  const std::string& group = reservation.placement_group;
  if (!group.empty() && !check_plain({group})) return cannot("is in the placement group " + quote(group));
  if (form == "terraform") return {};
  if (tenancy != "default") return cannot(fmt::format("has {} tenancy", tenancy));
  if (!reservation.outpost_arn.empty()) return cannot("is on an Outpost");
  // These two choose the image, and choose Amazon Linux.
  if (form != "parallelcluster" && !reservation.platform.empty() && reservation.platform != kLinux)
    return cannot(fmt::format("takes only {} instances", reservation.platform));
  if (reservation.interruptible && form != "karpenter") return cannot("needs the interruptible market type");
  return {};
}

// The first release that knows all that the form uses.
std::string_view karpenter_version(const Reservation& reservation, const ExportSite& site) {
  if (exports_efa(site) || !reservation.placement_group.empty()) return "1.11";
  return reservation.interruptible ? "1.10" : "1.6";
}

}  // namespace

bool exports_efa(const ExportSite& site) {
  return site.efa && site.capabilities.has_efa && site.hardware && site.hardware->efa;
}

Result<std::string> export_reservation(std::string_view form, const Reservation& reservation,
                                       const ExportSite& site) {
  const std::string tenancy = reservation.tenancy.empty() ? "default" : reservation.tenancy;
  BERTH_TRY(check_plain(
      {reservation.id, reservation.instance_type, reservation.region, reservation.zone, tenancy}));
  BERTH_TRY(check_plain(site.security_group_ids));
  if (!site.subnet_id.empty()) BERTH_TRY(check_plain({site.subnet_id}));
  BERTH_TRY(check_form(form, reservation, tenancy));
  const client::Usability use = client::usability_of(reservation, site.viewpoint);
  if (form == "launch-template") return launch_template(reservation, site, tenancy, use.market_type);

  const std::map<std::string_view, std::string_view> templates{{"terraform", kTerraform},
                                                               {"kubernetes", kKubernetes},
                                                               {"karpenter", kKarpenter},
                                                               {"eksctl", kEksctl},
                                                               {"parallelcluster", kParallelCluster}};
  const auto accelerators = site.hardware ? site.hardware->accelerators : std::nullopt;
  const std::string_view device = device_resource(accelerators);
  const std::string& group = reservation.placement_group;
  const bool is_active = use.phase == client::Phase::active;
  const bool is_local = use.has(client::Caveat::Kind::local_zone);
  const bool efa = exports_efa(site);
  const std::string text = keep_lines(templates.at(form), {{"block", reservation.is_block},
                                                           {"reservation", !reservation.is_block},
                                                           {"market", !use.market_type.empty()},
                                                           {"devices", !device.empty()},
                                                           {"efa", efa},
                                                           {"limits", efa || !device.empty()},
                                                           {"later", !is_active},
                                                           {"group", !group.empty()},
                                                           {"ungrouped_efa", efa && group.empty()},
                                                           {"local", is_local},
                                                           {"regional", !is_local},
                                                           {"aws", !site.capabilities.has_json_api},
                                                           {"berth", site.capabilities.has_json_api}});
  std::string symbol = reservation.id;
  std::ranges::replace(symbol, '-', '_');
  const auto efa_count = std::ranges::count(interfaces_for(site), "efa-only", &Interface::type);
  return fmt::format(
      fmt::runtime(text), fmt::arg("id", reservation.id), fmt::arg("name", "berth-" + reservation.id),
      fmt::arg("symbol", symbol), fmt::arg("type", reservation.instance_type),
      fmt::arg("region", reservation.region), fmt::arg("zone", reservation.zone),
      fmt::arg("place", reservation.outpost_arn.empty() ? reservation.zone : "its Outpost"),
      fmt::arg("tenancy", tenancy), fmt::arg("group", group), fmt::arg("market", use.market_type),
      fmt::arg("count", reservation.size), fmt::arg("usable_now", is_active ? reservation.size : 0),
      fmt::arg("device", device), fmt::arg("devices", accelerators ? accelerators->count : 0),
      fmt::arg("efa_count", efa_count), fmt::arg("karpenter", karpenter_version(reservation, site)),
      fmt::arg("terraform_interfaces", terraform_interfaces(site)),
      fmt::arg("karpenter_interfaces", karpenter_interfaces(site)));
}

Result<std::string> export_pod_reservation(const api::Reservation& reservation) {
  if (!reservation.pods) return fail("{} is not a pod reservation", reservation.id);
  const api::PodTerms& pods = *reservation.pods;
  const api::PodShape& shape = pods.shape;
  const std::vector<std::string>& namespaces = pods.namespaces;
  BERTH_TRY(check_plain(namespaces));
  BERTH_TRY(check_plain({reservation.id, pods.cluster}));
  const bool fits_a_label = check_plain({shape.accelerator}).has_value();
  return fmt::format(fmt::runtime(keep_lines(kPods, {{"labelled", fits_a_label}})),
                     fmt::arg("id", reservation.id), fmt::arg("cluster", pods.cluster),
                     fmt::arg("namespaces", namespaces.empty() ? "any of your namespaces"
                                                               : "the namespace " + join(namespaces, " or ")),
                     fmt::arg("count", reservation.count), fmt::arg("model", shape.accelerator),
                     fmt::arg("gpus", shape.gpus), fmt::arg("millicpus", shape.millicpus),
                     fmt::arg("memory_mib", shape.memory_mib));
}

}  // namespace berth::buyer
