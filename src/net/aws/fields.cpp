#include "net/aws/fields.h"

#include "base/json/json.h"

namespace berth::aws {

std::optional<std::string> field(const Fields& fields, std::string_view name) {
  const auto found = fields.find(name);
  if (found == fields.end() || found->second.empty()) return std::nullopt;
  return found->second;
}

std::optional<Fields> parse_json_fields(std::string_view text) {
  const Result<json::Value> document = json::parse(text);
  if (!document || !document->is_object()) return std::nullopt;
  Fields fields;
  for (const auto& [key, value] : document->get_object()) {
    if (value.is_string()) fields.emplace(key, json::View(value).text());
    if (value.is_int64()) fields.emplace(key, json::compact(value));
  }
  return fields;
}

}  // namespace berth::aws
