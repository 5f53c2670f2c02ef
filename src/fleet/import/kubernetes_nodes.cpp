#include <algorithm>
#include <array>
#include <boost/json/stream_parser.hpp>
#include <set>

#include "base/core/text.h"
#include "base/json/json.h"
#include "base/json/size.h"
#include "fleet/bounds.h"
#include "fleet/import/amounts.h"
#include "fleet/import/table.h"

namespace berth::fleet {
namespace {

// Empty unless it is text or an integer.
std::string scalar_text(json::View value) {
  return value.value().is_int64() ? std::to_string(value.integer()) : value.text();
}

std::string capacity_of(json::View node, std::string_view resource) {
  return scalar_text(node["status"]["capacity"][resource]);
}

// The first of these labels that the node has.
std::string label(json::View node, std::initializer_list<std::string_view> keys) {
  for (const std::string_view key : keys) {
    if (std::string value = scalar_text(node["metadata"]["labels"][key]); !value.empty()) return value;
  }
  return {};
}

// Each device plugin's resource, and the model to assume where no label gives one.
constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kResources{{
    {"nvidia.com/gpu", ""},
    {"aliyun.com/gpu-count", ""},
    {"amd.com/gpu", "AMD GPU"},
    {"habana.ai/gaudi", "Gaudi"},
    {"gpu.intel.com/i915", "Intel GPU"},
    {"gpu.intel.com/xe", "Intel GPU"},
}};

// The count and the model.
std::pair<std::string, std::string> gpus_of(json::View node) {
  std::string model =
      label(node, {"nvidia.com/gpu.product", "amd.com/gpu.product-name", "aliyun.accelerator/nvidia_name",
                   "cloud.google.com/gke-accelerator", "k8s.amazonaws.com/accelerator"});
  // Time-slicing marks the model and multiplies the resource. The label still counts real devices.
  if (model.ends_with("-SHARED")) model.resize(model.rfind('-'));
  if (std::string count = label(node, {"nvidia.com/gpu.count"}); bare_number(count) > 0)
    return {count, model};
  for (const auto& [resource, assumed] : kResources) {
    const std::string count = capacity_of(node, resource);
    if (!count.empty() && count != "0") return {count, model.empty() ? std::string(assumed) : model};
  }
  return {"0", model};
}

// Unlike people, Kubernetes means a thousand by k and a billion by G.
std::string memory_of(json::View node) {
  std::string quantity = capacity_of(node, "memory");
  const std::size_t power =
      quantity.empty() ? std::string::npos : std::string_view("kMGT").find(quantity.back());
  if (power == std::string::npos) return quantity;
  quantity.pop_back();
  return fmt::format("{}e{}", quantity, 3 * (power + 1));
}

std::string internal_ip_of(json::View node) {
  for (const json::View address : node["status"]["addresses"].items()) {
    if (address["type"].text() == "InternalIP") return address["address"].text();
  }
  return {};
}

std::string property_of(json::View node, Property property) {
  switch (property) {
    case Property::name:
      return scalar_text(node["metadata"]["name"]);
    case Property::gpus:
      return gpus_of(node).first;
    case Property::model:
      return gpus_of(node).second;
    case Property::vcpus:
      return capacity_of(node, "cpu");
    case Property::memory:
      return memory_of(node);
    case Property::gpu_memory:
      return label(node, {"nvidia.com/gpu.memory", "amd.com/gpu.vram"});
    case Property::architecture:
      return label(node, {"kubernetes.io/arch"});
    case Property::instance_type:
      return label(node, {"node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type"});
    case Property::region:
      return label(node, {"topology.kubernetes.io/region"});
    case Property::zone:
      return label(node, {"topology.kubernetes.io/zone"});
    case Property::address:
      return internal_ip_of(node);
    case Property::island:
      break;
  }
  return {};
}

Parsed<json::Array> parse_nodes(std::string_view text) {
  if (count_json_parts(text) > kMostInventoryParts) {
    return fault(0,
                 "this JSON has more than the limit of {} keys and values; import the output of 'kubectl get "
                 "nodes -o json', or a CSV",
                 kMostInventoryParts);
  }
  // Unlike json::parse(), this says where the text goes wrong.
  boost::json::stream_parser parser({}, {.max_depth = 64});
  boost::json::error_code error;
  const std::size_t used = parser.write(text, error);
  if (!error) parser.finish(error);
  if (error) {
    return fault(static_cast<int>(std::ranges::count(text.substr(0, used), '\n')) + 1,
                 "this is not valid JSON ({}); save 'kubectl get nodes -o json' again", error.message());
  }
  json::Value root = parser.release();
  if (root.is_array()) return std::move(root.get_array());
  json::Value* items = root.is_object() ? root.get_object().if_contains("items") : nullptr;
  if (items != nullptr && items->is_array()) return std::move(items->get_array());
  json::Array one;
  one.push_back(std::move(root));
  return one;
}

Parsed<> check_label_is_used(const json::Array& nodes, const std::string& key) {
  constexpr std::size_t kMostSuggested = 10'000;
  std::set<std::string> keys;
  for (const json::View node : nodes) {
    const json::Object& labels = node["metadata"]["labels"].members();
    if (labels.contains(key)) return {};
    for (const auto& each : labels) {
      if (keys.size() < kMostSuggested) keys.emplace(each.key());
    }
  }
  return fault(0, "no node has the label {}; {}", quote(key), suggest(key, {keys.begin(), keys.end()}));
}

}  // namespace

Parsed<Table> read_kubernetes_nodes(std::string_view text, const Mappings& mappings, Findings& /*findings*/) {
  const json::Array nodes = BERTH_TRY(parse_nodes(text));
  if (nodes.size() > kMostNodes) return fault(0, "there are more than {} nodes", kMostNodes);
  Table table;
  for (const auto property :
       {Property::name, Property::gpus, Property::model, Property::vcpus, Property::memory,
        Property::gpu_memory, Property::architecture, Property::instance_type, Property::region,
        Property::zone, Property::island, Property::address}) {
    Column column{.index = table.header.cells.size()};
    if (const auto mapping = mappings.find(property); mapping != mappings.end()) {
      BERTH_TRY(check_label_is_used(nodes, mapping->second.header));
      column.unit = mapping->second.unit;
    } else if (property == Property::memory || property == Property::gpu_memory) {
      column.unit = unit_size(Measure::memory, property == Property::memory ? "bytes" : "mib");
    } else if (property == Property::island) {
      continue;
    }
    table.columns[property] = column;
    table.header.cells.push_back(field_name(property));
  }
  for (const json::View node : nodes) {
    const std::string kind = scalar_text(node["kind"]);
    if ((!kind.empty() && kind != "Node") || property_of(node, Property::name).empty()) {
      return fault(0, "item {} is not a Kubernetes node; import the output of 'kubectl get nodes -o json'",
                   table.rows.size() + 1);
    }
    Row& row = table.rows.emplace_back();
    for (const auto& [property, column] : table.columns) {
      const auto mapping = mappings.find(property);
      row.cells.push_back(mapping == mappings.end() ? property_of(node, property)
                                                    : label(node, {mapping->second.header}));
    }
  }
  return table;
}

}  // namespace berth::fleet
