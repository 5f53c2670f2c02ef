#include "net/aws/fields.h"

#include <boost/json/parse.hpp>

namespace berth::aws {

std::optional<std::string> field(const Fields& fields, std::string_view name) {
  const auto found = fields.find(name);
  if (found == fields.end() || found->second.empty()) return std::nullopt;
  return found->second;
}

std::optional<Fields> parse_json_fields(std::string_view text) {
  boost::json::error_code error;
  const boost::json::value document = boost::json::parse(text, error);
  if (error || !document.is_object()) return std::nullopt;
  Fields fields;
  for (const auto& member : document.get_object()) {
    const auto& value = member.value();
    if (value.is_string()) fields.emplace(member.key(), std::string_view(value.get_string()));
    if (value.is_int64()) fields.emplace(member.key(), std::to_string(value.get_int64()));
  }
  return fields;
}

}  // namespace berth::aws
