#include "fleet/import/kubernetes_document.h"

#include <algorithm>
#include <boost/json/stream_parser.hpp>

#include "base/core/text.h"
#include "base/json/size.h"
#include "fleet/bounds.h"
#include "fleet/file/yaml_tree.h"
#include "fleet/import/table.h"

namespace berth::fleet {
namespace {

bool is_json_inventory(std::string_view text) {
  text = trim(text);
  if (text.starts_with('[')) text = trim(text.substr(1));
  return text.starts_with('{') && !text.starts_with("{|") && !text.starts_with("{\\");
}

Parsed<json::Value> parse_json_inventory(std::string_view text) {
  if (count_json_parts(text) > kMostInventoryParts) {
    return fault(0,
                 "this JSON has more than the limit of {} keys and values; import the output of 'kubectl get "
                 "nodes -o json', or a CSV",
                 kMostInventoryParts);
  }
  // Unlike json::parse(), this says where the text goes wrong.
  boost::json::stream_parser parser({}, {.max_depth = 64});
  boost::system::error_code error;
  const std::size_t used = parser.write(text, error);
  if (!error) parser.finish(error);
  if (error) {
    return fault(static_cast<int>(std::ranges::count(text.substr(0, used), '\n')) + 1,
                 "this is not valid JSON ({}); save 'kubectl get nodes -o json' again", error.message());
  }
  return parser.release();
}

// Every scalar becomes text.
json::Value yaml_as_json(const Yaml& yaml) {
  if (yaml.kind == Yaml::Kind::empty) return nullptr;
  if (yaml.kind == Yaml::Kind::scalar) return json::Value(yaml.text);
  if (yaml.kind == Yaml::Kind::list) {
    json::Array items;
    for (const auto& item : yaml.items) items.push_back(yaml_as_json(*item));
    return items;
  }
  json::Object members;
  for (const auto& entry : yaml.entries) members[entry.key] = yaml_as_json(*entry.value);
  return members;
}

Parsed<json::Value> parse_yaml_inventory(std::string_view text) {
  if (text.size() > kMostFleetFileBytes) {
    return fault(
        0, "this YAML is larger than the limit of {} MiB; import the output of 'kubectl get nodes -o json'",
        kMostFleetFileBytes >> 20);
  }
  const auto root = parse_yaml(std::string(text));
  if (root) return yaml_as_json(**root);
  return fault(root.error().line, "{}, or import the output of 'kubectl get nodes -o json'",
               root.error().message);
}

json::Array items_or_itself(json::Value root) {
  if (root.is_array()) return std::move(root.get_array());
  json::Value* items = root.is_object() ? root.get_object().if_contains("items") : nullptr;
  if (items != nullptr && items->is_array()) return std::move(items->get_array());
  json::Array one;
  one.push_back(std::move(root));
  return one;
}

}  // namespace

bool is_kubernetes_document(std::string_view text) {
  if (is_json_inventory(text)) return true;
  const std::string start = '\n' + std::string(text.substr(0, kLongestHeader));
  const auto has_key = [&](std::string_view key) { return start.find(key) != std::string::npos; };
  return has_key("\napiVersion:") || has_key("\n- apiVersion:") || has_key("\nitems:") ||
         has_key("\nmetadata:");
}

Parsed<json::Array> parse_kubernetes_nodes(std::string_view text) {
  json::Array nodes = items_or_itself(
      BERTH_TRY(is_json_inventory(text) ? parse_json_inventory(text) : parse_yaml_inventory(text)));
  if (nodes.size() > kMostNodes) return fault(0, "there are more than {} nodes", kMostNodes);
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    const json::View node = nodes[index];
    const std::string kind = node["kind"].text();
    const json::View name = node["metadata"]["name"];
    if ((kind.empty() || kind == "Node") && (!name.text().empty() || name.value().is_int64())) continue;
    return fault(0,
                 "item {} is not a Kubernetes node, and no other JSON or YAML is read; import the output of "
                 "'kubectl get nodes -o json', or export a CSV with a row for each node",
                 index + 1);
  }
  return nodes;
}

}  // namespace berth::fleet
