#include <algorithm>
#include <array>
#include <set>

#include "base/core/text.h"
#include "fleet/import/amounts.h"
#include "fleet/import/gpus.h"
#include "fleet/import/kubernetes_document.h"
#include "fleet/import/table.h"
#include "fleet/import/words.h"

namespace berth::fleet {
namespace {

// Empty unless it is text or an integer.
std::string scalar_text(json::View value) {
  return value.value().is_int64() ? std::to_string(value.integer()) : value.text();
}

std::int64_t whole_number(json::View value) {
  constexpr std::int64_t kFarTooMany = 1'000'000;
  return std::clamp<std::int64_t>(parse_integer(scalar_text(value)).value_or(0), 0, kFarTooMany);
}

// Each device plugin's resource, and the model to assume where no label gives one.
constexpr std::array<std::pair<std::string_view, std::string_view>, 7> kResources{{
    {"nvidia.com/gpu", ""},
    {"nvidia.com/gpu.shared", ""},
    {"aliyun.com/gpu-count", ""},
    {"amd.com/gpu", "AMD GPU"},
    {"habana.ai/gaudi", "Gaudi"},
    {"gpu.intel.com/i915", "Intel GPU"},
    {"gpu.intel.com/xe", "Intel GPU"},
}};

// The labels and resources that gave each property, on any node.
using Sources = std::map<Property, std::set<std::string>>;

class NodeReader {
 public:
  NodeReader(json::View node, const Mappings& mappings, Sources& sources, Findings& findings)
      : node_(node),
        labels_(node["metadata"]["labels"]),
        capacity_(node["status"]["capacity"]),
        mappings_(&mappings),
        sources_(&sources),
        findings_(&findings) {}

  // Nothing for a node that is left out.
  std::optional<Row> read(const Columns& columns) {
    model_ = model();
    if (mappings_->contains(Property::gpus)) {
      if (model_.ends_with("-SHARED")) model_.resize(model_.rfind('-'));
    } else if (!count_gpus()) {
      return std::nullopt;
    }
    Row row;
    for (const auto& [property, column] : columns) {
      const auto mapping = mappings_->find(property);
      row.cells.push_back(mapping == mappings_->end() ? value_of(property)
                                                      : label(property, {mapping->second.header}));
    }
    return row;
  }

 private:
  std::string name() const { return scalar_text(node_["metadata"]["name"]); }
  void warn(const std::string& trait, std::string_view detail = {}) {
    findings_->warn_of(name(), trait, detail);
  }

  // The first of these labels that the node has.
  std::string label(Property property, std::initializer_list<std::string_view> keys) {
    for (const std::string_view key : keys) {
      std::string value = scalar_text(labels_[key]);
      if (value.empty()) continue;
      (*sources_)[property].emplace(key);
      return value;
    }
    return {};
  }

  std::string capacity(Property property, std::string_view resource) {
    std::string value = scalar_text(capacity_[resource]);
    if (!value.empty()) (*sources_)[property].insert(fmt::format("capacity.{}", resource));
    return value;
  }

  std::string instance_type() {
    return label(Property::instance_type,
                 {"node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type"});
  }

  std::string model() {
    std::string text =
        label(Property::model,
              {"nvidia.com/gpu.product", "amd.com/gpu.product-name", "aliyun.accelerator/nvidia_name",
               "cloud.google.com/gke-accelerator", "k8s.amazonaws.com/accelerator"});
    // Azure names it only in the size: Standard_NC24ads_A100_v4.
    if (const std::string size = instance_type(); text.empty() && size.starts_with("Standard_N")) {
      text = gpu_word(size.substr(0, size.rfind('_')));
    }
    return text;
  }

  // What shows that every GPU that the node offers is a part of one, or else empty.
  std::string sign_of_slices() const {
    std::string_view model = model_;
    if (model.ends_with("-SHARED")) model = model.substr(0, model.rfind('-'));
    if (is_slice(model)) return model_;
    for (const auto& [key, value] : labels_.members()) {
      const std::string text = scalar_text(value);
      const bool is_partitioned = has_word(key, "gpu-partition-size gpu-instance-profile") && !text.empty();
      const bool is_amds = key == "amd.com/compute-memory-partition" && !text.starts_with("spx");
      if (is_partitioned || is_amds) return fmt::format("{}={}", std::string_view(key), text);
    }
    // Under any other strategy, the plugin does not tell slices from whole GPUs.
    const std::string layout = scalar_text(labels_["nvidia.com/mig.config"]);
    if (layout.starts_with("all-") && layout != "all-disabled" && !offers_mig())
      return "nvidia.com/mig.config=" + layout;
    const std::string size = scalar_text(labels_["node.kubernetes.io/instance-type"]);
    return is_sliced_size(size) ? size : "";
  }

  bool offers_mig() const {
    return std::ranges::any_of(capacity_.members(), [](const auto& each) {
      return each.key().starts_with("nvidia.com/mig-") && whole_number(each.value()) > 0;
    });
  }

  // How many of what the plugin offers make one GPU.
  std::int64_t shares_of_each() const {
    return std::max({std::int64_t{1}, whole_number(labels_["nvidia.com/gpu.replicas"]),
                     whole_number(labels_["cloud.google.com/gke-max-shared-clients-per-gpu"])});
  }

  // Sets the count of whole GPUs. False if the node is left out, since that cannot be known or is none.
  bool count_gpus() {
    const auto* resource = std::ranges::find_if(
        kResources, [&](const auto& each) { return whole_number(capacity_[each.first]) > 0; });
    if (resource == kResources.end()) resource = kResources.begin();
    const std::int64_t offered = whole_number(capacity_[resource->first]);
    const std::int64_t shares = shares_of_each();
    const bool has_mig = offers_mig();
    // Beside MIG slices, the label may count the GPUs that they were cut from.
    const std::int64_t labelled = has_mig ? 0 : whole_number(labels_["nvidia.com/gpu.count"]);
    gpus_ = labelled > 0 ? labelled : offered / shares;

    if (const std::string sign = sign_of_slices(); !sign.empty() || (has_mig && gpus_ == 0)) {
      warn("shared or sliced GPUs, so left out", sign.empty() ? "MIG" : quote(sign));
      return false;
    }
    const bool is_marked = model_.ends_with("-SHARED");
    const bool is_shared = is_marked || resource->first.ends_with(".shared") ||
                           !labels_["cloud.google.com/gke-gpu-sharing-strategy"].is_null() ||
                           !node_["metadata"]["annotations"]["hami.io/node-nvidia-register"].is_null();
    if (labelled == 0 && (offered % shares != 0 || (is_shared && shares == 1 && offered > 0))) {
      warn("shares of an unknown number of GPUs, so left out (see --column gpus=LABEL)");
      return false;
    }
    if (is_marked) model_.resize(model_.rfind('-'));
    if (gpus_ == 0) return true;
    if (model_.empty()) model_ = resource->second;
    (*sources_)[Property::gpus].insert(labelled > 0 ? "nvidia.com/gpu.count"
                                                    : fmt::format("capacity.{}", resource->first));

    if (has_mig) warn("some GPUs in MIG slices, so sold with only the whole ones", count_of(gpus_, "GPU"));
    if (shares > 1 || offered > gpus_) {
      warn("shared GPUs, so sold by the real ones",
           fmt::format("{} offered as {}", count_of(gpus_, "GPU"), offered));
    } else if (labelled == 0 && !has_mig && !is_count_vouched_for()) {
      warn("no label that counts its GPUs, so the device plugin's count was taken to be of whole ones",
           std::to_string(gpus_));
    }
    const json::View allocatable = node_["status"]["allocatable"];
    usable_ = (allocatable.is_null() ? offered : whole_number(allocatable[resource->first])) / shares;
    return true;
  }

  // GKE labels the nodes that it shares, and EC2's types have a known count.
  bool is_count_vouched_for() {
    return !labels_["cloud.google.com/gke-accelerator"].is_null() ||
           find_builtin_instance_type(instance_type()) != nullptr;
  }

  // Unlike people, Kubernetes means a thousand by k and a billion by G.
  std::string memory() {
    std::string quantity = capacity(Property::memory, "memory");
    const std::size_t power =
        quantity.empty() ? std::string::npos : std::string_view("kMGT").find(quantity.back());
    if (power == std::string::npos) return quantity;
    quantity.pop_back();
    return fmt::format("{}e{}", quantity, 3 * (power + 1));
  }

  std::string internal_ip() {
    for (const json::View address : node_["status"]["addresses"].items()) {
      if (address["type"].text() != "InternalIP") continue;
      (*sources_)[Property::address].insert("InternalIP");
      return address["address"].text();
    }
    return {};
  }

  // Empty if it is well.
  std::string ailments() const {
    std::vector<std::string> found;
    if (!node_["metadata"]["deletionTimestamp"].is_null()) found.emplace_back("being deleted");
    const json::View cordoned = node_["spec"]["unschedulable"];
    if (cordoned.boolean() || to_lower(cordoned.text()) == "true") found.emplace_back("cordoned");
    for (const json::View condition : node_["status"]["conditions"].items()) {
      const bool holds = condition["status"].boolean() || to_lower(condition["status"].text()) == "true";
      if (condition["type"].text() == "Ready" && !holds) found.emplace_back("not ready");
    }
    if (usable_ < gpus_) found.push_back(fmt::format("{} of {} usable", usable_, count_of(gpus_, "GPU")));
    return join(found, ", ");
  }

  std::string value_of(Property property) {
    switch (property) {
      case Property::name:
        return name();
      case Property::gpus:
        return std::to_string(gpus_);
      case Property::model:
        return model_;
      case Property::vcpus:
        return capacity(property, "cpu");
      case Property::memory:
        return memory();
      case Property::gpu_memory:
        return label(property, {"nvidia.com/gpu.memory", "amd.com/gpu.vram"});
      case Property::architecture:
        return label(property, {"kubernetes.io/arch"});
      case Property::instance_type:
        return instance_type();
      case Property::region:
        return label(property, {"topology.kubernetes.io/region", "failure-domain.beta.kubernetes.io/region"});
      case Property::zone:
        return label(property, {"topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone"});
      case Property::address:
        return internal_ip();
      case Property::status:
        return ailments();
      default:
        return {};
    }
  }

  json::View node_;
  json::View labels_;
  json::View capacity_;
  const Mappings* mappings_;
  Sources* sources_;
  Findings* findings_;
  std::string model_;
  std::int64_t gpus_ = 0;
  std::int64_t usable_ = 0;
};

std::vector<std::string> label_keys(const json::Array& nodes) {
  std::set<std::string> keys;
  for (const json::View node : nodes) {
    for (const auto& each : node["metadata"]["labels"].members()) keys.emplace(each.key());
  }
  return {keys.begin(), keys.end()};
}

std::string describe_sources(const Sources& sources, std::vector<std::string> keys) {
  std::vector<std::string> uses;
  for (const auto& [property, used] : sources) {
    std::vector<std::string> quoted;
    for (const std::string& key : used) {
      quoted.push_back(quote(key));
      std::erase(keys, key);
    }
    uses.push_back(fmt::format("{} from {}", field_name(property), join(quoted, " or ")));
  }
  std::vector<std::string> fabrics;
  for (const std::string& key : keys) {
    if (has_word(key, "rack spine leaf switch fabric block subblock clique network-node-layer"))
      fabrics.push_back(quote(key));
  }
  return fmt::format("Of Kubernetes' nodes, read {}. Ignored {}{}.", join(uses, ", "),
                     keys.empty() ? "no label" : count_of(std::ssize(keys), "other label"),
                     fabrics.empty() ? "" : ", among which --island might take " + some_of(fabrics));
}

}  // namespace

Parsed<Table> read_kubernetes_nodes(std::string_view text, const Mappings& mappings, Findings& findings) {
  const json::Array nodes = BERTH_TRY(parse_kubernetes_nodes(text));
  const std::vector<std::string> keys = label_keys(nodes);
  Table table;
  for (const Property property : all_properties()) {
    std::optional<double> unit;
    if (const auto mapping = mappings.find(property); mapping != mappings.end()) {
      const std::string& key = mapping->second.header;
      if (key == kNoColumn && property != Property::name) continue;
      if (!std::ranges::binary_search(keys, key)) {
        return fault(0, "no node has the label {}; {}", quote(key), suggest(key, keys));
      }
      unit = mapping->second.unit;
    } else if (property == Property::memory || property == Property::gpu_memory) {
      unit = unit_size(Measure::memory, property == Property::memory ? "bytes" : "mib");
    } else if (property == Property::island) {
      continue;
    }
    table.add_column(property, field_name(property), unit);
  }
  Sources sources{{Property::name, {"metadata.name"}}};
  for (const json::View node : nodes) {
    if (node["metadata"]["labels"]["type"].text() == "virtual-kubelet") {
      findings.warn_of(node["metadata"]["name"].text(), "no machine behind it, so left out");
    } else if (auto row = NodeReader(node, mappings, sources, findings).read(table.columns)) {
      table.rows.push_back(*std::move(row));
    }
  }
  for (const auto& [property, mapping] : mappings) {
    sources.erase(property);
    if (table.columns.contains(property)) sources[property] = {mapping.header};
  }
  findings.note(describe_sources(sources, keys));
  return table;
}

}  // namespace berth::fleet
