#include "base/json/yaml.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/core/text.h"

namespace berth::json {
namespace {

std::string yaml_scalar(const Value& value, Strings strings) {
  if (const auto* text = value.if_string())
    return strings == Strings::text ? yaml_string(*text) : std::string(*text);
  std::string text = compact(value);
  // YAML 1.1 reads 1e-05 as text.
  if (value.is_double() && text.find('.') == std::string::npos && text.find('e') != std::string::npos)
    text.insert(text.find('e'), ".0");
  return text;
}

// The first line continues the current one; later lines start with `indent`.
std::string yaml_block(View value, const std::string& indent, Strings strings) {
  std::vector<std::string> entries;
  for (const Value& item : value.items()) entries.push_back("- " + yaml_block(item, indent + "  ", strings));
  for (const auto& [key, member] : value.members()) {
    const bool nested = !View(member).items().empty() || !View(member).members().empty();
    entries.push_back(yaml_scalar(key, strings) + (nested ? ":\n  " + indent : ": ") +
                      yaml_block(member, indent + "  ", strings));
  }
  return entries.empty() ? yaml_scalar(value.value(), strings) : join(entries, "\n" + indent);
}

}  // namespace

std::string to_yaml(const Value& value, Strings strings) {
  return yaml_block(value, "", strings) + "\n";
}

std::string yaml_string(std::string_view text) {
  static constexpr std::array kKeywords{"y", "n", "yes", "no", "on", "off", "true", "false", "null"};
  const auto is_safe = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 ||
           std::string_view("-_./=").find(c) != std::string_view::npos;
  };
  const bool plain = !text.empty() && std::isalpha(static_cast<unsigned char>(text.front())) != 0 &&
                     std::ranges::all_of(text, is_safe) && std::ranges::count(kKeywords, to_lower(text)) == 0;
  return plain ? std::string(text) : compact(Value(text));
}

}  // namespace berth::json
