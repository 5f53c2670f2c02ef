#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

// Private to this folder.
namespace berth::aws {

// Named texts: a profile's settings, or the top level of a JSON object.
using Fields = std::map<std::string, std::string, std::less<>>;

// An empty value counts as missing.
std::optional<std::string> field(const Fields& fields, std::string_view name);

// The strings and whole numbers of a JSON object. Nothing if the text is not one.
std::optional<Fields> parse_json_fields(std::string_view text);

}  // namespace berth::aws
