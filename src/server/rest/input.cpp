#include "server/rest/input.h"

#include <algorithm>

#include "base/core/text.h"
#include "base/json/size.h"
#include "net/http/url.h"
#include "server/rest/large_bodies.h"

namespace berth::server::rest {
namespace {

using api::Field;
using Type = Field::Type;

constexpr std::int64_t kLongestText = 2048;

ApiResult<> check(const Field& field, const json::Value& value, const std::string& place);

ApiResult<> check_text(std::string_view text, std::int64_t longest, const std::string& place) {
  if (std::ssize(text) > longest) return invalid(fmt::format("{} is longer than {} bytes.", place, longest));
  const auto is_control = [](unsigned char byte) {
    return byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r';
  };
  if (!is_utf8(text) || std::ranges::any_of(text, is_control)) {
    return invalid(fmt::format("{} must be UTF-8 with no control characters.", place));
  }
  return {};
}

template <typename T>
ApiResult<> check_parsed(const Result<T>& parsed, const std::string& place) {
  if (!parsed) return invalid(fmt::format("{}: {}.", place, parsed.error().message));
  return {};
}

ApiResult<> check_string(const Field& field, std::string_view text, const std::string& place) {
  if (!field.rule.document) BERTH_TRY(check_text(text, kLongestText, place));
  if (field.rule.required && text.empty()) return invalid(fmt::format("{} must not be empty.", place));
  if (field.type == Type::time) return check_parsed(parse_time(text), place);
  if (field.type == Type::duration) return check_parsed(parse_duration(text), place);
  if (field.type == Type::money) return check_parsed(parse_money(text), place);
  if (!field.choices.empty() && std::ranges::count(field.choices, text) == 0) {
    return invalid(fmt::format("{} must be one of {}, not {}.", place,
                               join({field.choices.begin(), field.choices.end()}, ", "), quote(text)));
  }
  return {};
}

const Field* find_field(const Fields& fields, std::string_view name) {
  const auto field = std::ranges::find_if(fields, [&](const Field& each) { return each.rule.name == name; });
  return field == fields.end() ? nullptr : &*field;
}

tl::unexpected<ApiError> unknown(const Fields& fields, std::string_view name, const std::string& prefix) {
  std::vector<std::string> known;
  for (const Field& field : fields) known.emplace_back(field.rule.name);
  return refuse(400, "UnknownParameter", "{} is not a parameter here. {}", quote(prefix + std::string(name)),
                known.empty() ? "There are none." : fmt::format("These are: {}.", join(known, ", ")));
}

ApiResult<> check_members(const Fields& fields, json::View object, const std::string& prefix) {
  for (const auto& member : object.members()) {
    const std::string name = member.key();
    const Field* field = find_field(fields, name);
    if (field == nullptr) return unknown(fields, name, prefix);
    if (!member.value().is_null()) BERTH_TRY(check(*field, member.value(), prefix + name));
  }
  for (const Field& field : fields) {
    if (field.rule.required && object[field.rule.name].is_null()) {
      return refuse(400, "MissingParameter", "{}{} is required.", prefix, field.rule.name);
    }
  }
  return {};
}

ApiResult<> check_tags(const json::Object& tags, const std::string& place) {
  for (const auto& tag : tags) {
    BERTH_TRY(check_text(tag.key(), kLongestText, "A tag's key"));
    BERTH_TRY(check(Field(), tag.value(), fmt::format("{}[{}]", place, quote(tag.key()))));
  }
  return {};
}

ApiResult<> check(const Field& field, const json::Value& value, const std::string& place) {
  const auto expect = [&](bool is_right, std::string_view what) -> ApiResult<> {
    if (!is_right) return invalid(fmt::format("{} must be {}.", place, what));
    return {};
  };
  switch (field.type) {
    case Type::integer:
      if (value.is_int64() && value.get_int64() >= field.rule.min && value.get_int64() <= field.rule.max) {
        return {};
      }
      return invalid(
          fmt::format("{} must be a whole number from {} to {}.", place, field.rule.min, field.rule.max));
    case Type::boolean:
      return expect(value.is_bool(), "true or false");
    case Type::list:
      BERTH_TRY(expect(value.is_array(), "a list"));
      for (std::size_t index = 0; index < value.get_array().size(); ++index) {
        BERTH_TRY(
            check(field.members.front(), value.get_array()[index], fmt::format("{}[{}]", place, index)));
      }
      return {};
    case Type::object:
      BERTH_TRY(expect(value.is_object(), "an object"));
      return check_members(field.members, value, place + ".");
    case Type::tags:
      BERTH_TRY(expect(value.is_object(), "an object"));
      return check_tags(value.get_object(), place);
    default:
      BERTH_TRY(expect(value.is_string(), "a string"));
      return check_string(field, value.get_string(), place);
  }
}

// Text that is not what the field wants stays text, for check() to refuse.
json::Value from_query(const Field& field, const std::string& text) {
  if (field.type == Type::boolean && (text == "true" || text == "false")) return text == "true";
  const std::optional<std::int64_t> number = parse_integer(text);
  return field.type == Type::integer && number ? json::Value(*number) : json::Value(text);
}

}  // namespace

ApiResult<> Input::add_path_value(std::string_view name, std::string_view encoded) {
  const std::optional<std::string> text = http::percent_decode(encoded);
  if (!text) return invalid("The path has a % without two hexadecimal digits.");
  BERTH_TRY(check_text(*text, kLongestText, std::string(name)));
  path_[name] = *text;
  return {};
}

ApiResult<> Input::add_query(const Fields& fields, std::string_view query) {
  const std::optional<http::Form> form = http::decode_form(query);
  if (!form) return invalid("The query has a % without two hexadecimal digits.");
  json::Object& given = fields_.get_object();
  for (const auto& [name, text] : *form) {
    const Field* field = find_field(fields, name);
    if (field == nullptr) return unknown(fields, name, "");
    if (given.contains(name)) return invalid(fmt::format("{} is given twice.", name));
    given[name] = from_query(*field, text);
  }
  return check_members(fields, fields_, "");
}

ApiResult<> Input::add_body(const Fields& fields, std::string_view body) {
  if (count_json_parts(body) > kMostPartsOfBody)
    return refuse(413, "RequestEntityTooLarge", "The body has more than {} keys and values.",
                  kMostPartsOfBody);
  Result<json::Value> given = json::parse(body.empty() ? "{}" : body);
  if (!given) return refuse(400, "MalformedBody", "The body is {}.", given.error().message);
  if (!given->is_object()) return refuse(400, "MalformedBody", "The body must be a JSON object.");
  BERTH_TRY(check_members(fields, *given, ""));
  if (!given->get_object().empty()) fields_ = *std::move(given);
  return {};
}

}  // namespace berth::server::rest
