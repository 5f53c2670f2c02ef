#include "base/json/json.h"

#include <boost/json/parse.hpp>
#include <cmath>

#include "base/core/unicode.h"

namespace berth::json {
namespace {

std::string literal(const Value& value) {
  if (value.is_bool()) return value.get_bool() ? "true" : "false";
  if (value.is_int64()) return std::to_string(value.get_int64());
  if (value.is_uint64()) return std::to_string(value.get_uint64());
  return value.is_double() && std::isfinite(value.get_double()) ? fmt::format("{}", value.get_double())
                                                                : "null";
}

// `line` starts a line at this value's depth, and is empty for compact output.
void write(std::string& out, const Value& value, const std::string& line) {
  if (value.is_string()) return append_json_string(out, value.get_string());
  if (!value.is_structured()) {
    out += literal(value);
    return;
  }
  const std::string inner = line.empty() ? line : line + "  ";
  bool first = true;
  const auto start_entry = [&] { out += (std::exchange(first, false) ? "" : ",") + inner; };
  out += value.is_array() ? '[' : '{';
  for (const Value& item : View(value).items()) {
    start_entry();
    write(out, item, inner);
  }
  for (const auto& member : View(value).members()) {
    start_entry();
    append_json_string(out, member.key());
    out += line.empty() ? ":" : ": ";
    write(out, member.value(), inner);
  }
  if (!first) out += line;
  out += value.is_array() ? ']' : '}';
}

}  // namespace

Result<Value> parse(std::string_view text) {
  boost::system::error_code error;
  boost::json::parse_options options;
  options.max_depth = 64;
  Value value = boost::json::parse(text, error, {}, options);
  if (error) return fail("not valid JSON: {}", error.message());
  return value;
}

std::string compact(const Value& value) {
  std::string out;
  write(out, value, "");
  return out;
}

std::string pretty(const Value& value) {
  std::string out;
  write(out, value, "\n");
  return out;
}

View::View() {
  static const Value null;
  value_ = &null;
}

View View::operator[](std::string_view key) const {
  const Value* member = members().if_contains(key);
  return member != nullptr ? View(*member) : View();
}

const Array& View::items() const {
  static const Array none;
  return value_->is_array() ? value_->get_array() : none;
}

const Object& View::members() const {
  static const Object none;
  return value_->is_object() ? value_->get_object() : none;
}

}  // namespace berth::json
