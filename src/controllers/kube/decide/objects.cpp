#include "controllers/kube/decide/objects.h"

#include <algorithm>

#include "base/core/text.h"
#include "controllers/kube/names.h"

namespace berth::kube {
namespace {

constexpr std::int64_t kLargestQuantity = std::int64_t{1} << 50;
constexpr const char* kRequired = "requiredDuringSchedulingIgnoredDuringExecution";

Labels read_labels(json::View object) {
  Labels labels;
  for (const auto& label : object.members()) labels.emplace(label.key(), json::View(label.value()).text());
  return labels;
}

Resources read_resources(json::View list) {
  Resources resources{.millicpus = parse_quantity(list["cpu"].text(), 1000).value_or(0),
                      .memory_bytes = parse_quantity(list["memory"].text()).value_or(0)};
  for (const char* name : kGpuResources) resources.gpus += parse_quantity(list[name].text()).value_or(0);
  return resources;
}

Resources larger_of(const Resources& a, const Resources& b) {
  return {std::max(a.gpus, b.gpus), std::max(a.millicpus, b.millicpus),
          std::max(a.memory_bytes, b.memory_bytes)};
}

// As the scheduler counts: sidecars run throughout, other init containers one at a time beside them.
Resources total_requests(json::View spec) {
  Resources running;
  Resources peak;
  for (const json::View container : spec["initContainers"].items()) {
    Resources step = running;
    step += read_resources(container["resources"]["requests"]);
    peak = larger_of(peak, step);
    if (container["restartPolicy"].text() == "Always") running = step;
  }
  for (const json::View container : spec["containers"].items()) {
    running += read_resources(container["resources"]["requests"]);
  }
  Resources total = larger_of(larger_of(running, peak), read_resources(spec["resources"]["requests"]));
  return total += read_resources(spec["overhead"]);
}

// Parts of GPUs, GPUs under another name, and any class of Dynamic Resource Allocation.
bool may_give_gpus(std::string_view resource) {
  constexpr std::array kPrefixes{"nvidia.com/mig-", "nvidia.com/gpu.", "aws.amazon.com/neuron",
                                 "deviceclass.resource.kubernetes.io/"};
  return std::ranges::any_of(kPrefixes, [&](const char* prefix) { return resource.starts_with(prefix); });
}

void read_other_needs(json::View containers, Pod& pod) {
  for (const json::View container : containers.items()) {
    for (const json::View port : container["ports"].items()) {
      if (port["hostPort"].integer() != 0) pod.host_ports.insert(port["hostPort"].integer());
    }
    for (const auto& [name, amount] : read_labels(container["resources"]["requests"])) {
      if (name == "cpu" || name == "memory" || parse_quantity(amount) == 0) continue;
      if (std::ranges::count(kGpuResources, name) > 0) {
        pod.gpu_resource = name;
      } else {
        pod.other_needs = true;
        pod.uncounted_devices = pod.uncounted_devices || may_give_gpus(name);
        if (name.find('/') != std::string::npos) pod.extended_resources.insert(name);
      }
    }
  }
}

json::View condition(json::View object, std::string_view type) {
  for (const json::View each : object["status"]["conditions"].items()) {
    if (each["type"].text() == type) return each;
  }
  return {};
}

std::string requested_model(json::View object) {
  for (const json::View source : {object["metadata"]["labels"], object["spec"]["nodeSelector"]}) {
    for (const char* key : {kModelLabel, kAcsModelLabel}) {
      if (std::string model = source[key].text(); !model.empty()) return model;
    }
  }
  return "";
}

struct Scale {
  std::int64_t tens = 0;
  std::size_t twos = 0;
};

std::optional<Scale> read_suffix(std::string_view suffix) {
  if (suffix.empty()) return Scale{};
  if (suffix.size() == 1) {
    const std::size_t at = std::string_view("num?kMGTPE").find(suffix[0]);
    if (at == std::string_view::npos || suffix == "?") return std::nullopt;
    return Scale{.tens = 3 * static_cast<std::int64_t>(at) - 9};
  }
  if (const std::size_t at = std::string_view("KMGTPE").find(suffix[0]);
      at != std::string_view::npos && suffix.substr(1) == "i") {
    return Scale{.twos = 10 * (at + 1)};
  }
  const std::optional<std::int64_t> exponent = parse_integer(suffix.substr(suffix[1] == '+' ? 2 : 1));
  if ((suffix[0] != 'e' && suffix[0] != 'E') || !exponent) return std::nullopt;
  return Scale{.tens = std::clamp<std::int64_t>(*exponent, -99, 99)};
}

}  // namespace

const std::string& value_of(const Labels& labels, std::string_view key) {
  static const std::string kNone;
  const auto found = labels.find(key);
  return found == labels.end() ? kNone : found->second;
}

Resources& Resources::operator+=(const Resources& other) {
  gpus = std::min(gpus + other.gpus, kLargestQuantity);
  millicpus = std::min(millicpus + other.millicpus, kLargestQuantity);
  memory_bytes = std::min(memory_bytes + other.memory_bytes, kLargestQuantity);
  return *this;
}

bool Resources::fits_in(const Resources& room) const {
  return gpus <= room.gpus && millicpus <= room.millicpus && memory_bytes <= room.memory_bytes;
}

std::optional<std::int64_t> parse_quantity(std::string_view text, int scale) {
  std::string digits(text.substr(0, text.find_first_not_of("0123456789.")));
  std::optional<Scale> suffix = read_suffix(text.substr(digits.size()));
  if (!suffix) return std::nullopt;
  if (const std::size_t point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    suffix->tens -= static_cast<std::int64_t>(digits.size() - point);
  }
  if (digits.empty() || digits.find('.') != std::string::npos) return std::nullopt;
  const std::optional<std::int64_t> number = parse_integer(digits);
  if (!number) return kLargestQuantity;

  __extension__ using Wide = unsigned __int128;
  Wide value = std::min(static_cast<Wide>(*number) << suffix->twos, Wide{1} << 100) * scale;
  for (; suffix->tens > 0 && value < kLargestQuantity; --suffix->tens) value *= 10;
  for (; suffix->tens < 0; ++suffix->tens) value = (value + 9) / 10;
  return static_cast<std::int64_t>(std::min<Wide>(value, kLargestQuantity));
}

bool Pod::gated() const {
  return std::ranges::count(gates, kGate) > 0;
}

bool Pod::marked() const {
  return marks.contains(kSlotMark) || marks.contains(kReservationsMark);
}

std::string Pod::path() const {
  return fmt::format("/api/v1/namespaces/{}/pods/{}", name_space, name);
}

std::string Node::fence() const {
  for (const json::View taint : taints) {
    if (taint["key"].text() == kFence && taint["effect"].text() == "NoSchedule") return taint["value"].text();
  }
  return "";
}

std::string Node::path() const {
  return "/api/v1/nodes/" + name;
}

Constraints read_constraints(json::View pod_spec) {
  const json::View affinity = pod_spec["affinity"];
  return {.node_selector = pod_spec["nodeSelector"].value(),
          .node_terms = affinity["nodeAffinity"][kRequired]["nodeSelectorTerms"].items(),
          .tolerations = pod_spec["tolerations"].items(),
          .anti_affinity = affinity["podAntiAffinity"][kRequired].items()};
}

Pod read_pod(json::View object) {
  const json::View metadata = object["metadata"];
  const json::View spec = object["spec"];
  Pod pod{.uid = metadata["uid"].text(),
          .name_space = metadata["namespace"].text(),
          .name = metadata["name"].text(),
          .version = metadata["resourceVersion"].text(),
          .labels = read_labels(metadata["labels"]),
          .created_at = parse_time(metadata["creationTimestamp"].text()).value_or(Time{}),
          .requests = total_requests(spec),
          .model = requested_model(object),
          .uncounted_devices = !spec["resourceClaims"].items().empty(),
          .scheduler = spec["schedulerName"].text(),
          .priority = spec["priority"].integer(),
          .node = spec["nodeName"].text()};
  for (const char* mark : kMarks) {
    if (const json::View value = metadata["annotations"][mark]; !value.is_null())
      pod.marks[mark] = value.text();
  }
  pod.whole_node = value_of(pod.labels, kClassLabel) == kWholeNodeClass ||
                   value_of(pod.labels, kAcsClassLabel) == kWholeNodeClass ||
                   pod.labels.contains(kReservationLabel);
  read_other_needs(spec["initContainers"], pod);
  read_other_needs(spec["containers"], pod);
  for (const json::View owner : metadata["ownerReferences"].items()) {
    pod.node_agent = pod.node_agent || owner["kind"].text() == "DaemonSet" || owner["kind"].text() == "Node";
  }
  for (const json::View gate : spec["schedulingGates"].items()) pod.gates.push_back(gate["name"].text());
  if (pod.node.empty()) pod.constraints = read_constraints(spec);

  const json::View scheduled = condition(object, "PodScheduled");
  pod.bound_at = parse_time(scheduled["lastTransitionTime"].text()).value_or(pod.created_at);
  pod.unschedulable = scheduled["reason"].text() == "Unschedulable";
  pod.terminating = !metadata["deletionTimestamp"].is_null();
  const json::View grace =
      pod.terminating ? metadata["deletionGracePeriodSeconds"] : spec["terminationGracePeriodSeconds"];
  pod.grace = std::clamp(Duration(grace.integer()), Duration(0), 3650 * kDay);
  const std::string phase = object["status"]["phase"].text();
  pod.finished = phase == "Succeeded" || phase == "Failed";
  return pod;
}

Node read_node(json::View object) {
  const json::View metadata = object["metadata"];
  Node node{.name = metadata["name"].text(),
            .version = metadata["resourceVersion"].text(),
            .labels = read_labels(metadata["labels"]),
            .taints = object["spec"]["taints"].items(),
            .allocatable = read_resources(object["status"]["allocatable"]),
            .ready = condition(object, "Ready")["status"].text() == "True",
            .cordoned = object["spec"]["unschedulable"].boolean()};
  if (const Result<Time> time = parse_time(metadata["annotations"][kFencedAtAnnotation].text())) {
    node.fenced_at = *time;
  }
  for (const auto& [name, amount] : read_labels(object["status"]["capacity"])) {
    if (parse_quantity(amount) > 0) node.resources.insert(name);
  }
  return node;
}

Taint read_taint(json::View taint) {
  return {taint["key"].text(), taint["value"].text(), taint["effect"].text()};
}

}  // namespace berth::kube
