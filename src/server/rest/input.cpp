#include "server/rest/input.h"

#include <algorithm>

#include "base/core/invariant.h"
#include "base/core/text.h"
#include "base/json/size.h"
#include "net/http/url.h"
#include "server/rest/large_bodies.h"

namespace berth::server::rest {
namespace {

constexpr std::int64_t kLongestText = 2048;

ApiResult<> check(const Field& field, const Json& value, const std::string& place);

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

ApiResult<> check_string(const Field& field, const std::string& text, const std::string& place) {
  if (field.type != Type::document) BERTH_TRY(check_text(text, kLongestText, place));
  if (field.required && text.empty()) return invalid(fmt::format("{} must not be empty.", place));
  if (field.type == Type::time) return check_parsed(parse_time(text), place);
  if (field.type == Type::duration) return check_parsed(parse_duration(text), place);
  if (field.type == Type::money) return check_parsed(parse_money(text), place);
  if (!field.choices.empty() && std::ranges::count(field.choices, text) == 0) {
    return invalid(fmt::format("{} must be one of {}, not {}.", place,
                               join({field.choices.begin(), field.choices.end()}, ", "), quote(text)));
  }
  return {};
}

tl::unexpected<ApiError> unknown(const Fields& fields, std::string_view name, const std::string& prefix) {
  std::vector<std::string> known;
  for (const Field& field : fields) known.emplace_back(field.name);
  return refuse(400, "UnknownParameter", "{} is not a parameter here. {}", quote(prefix + std::string(name)),
                known.empty() ? "There are none." : fmt::format("These are: {}.", join(known, ", ")));
}

ApiResult<> check_members(const Fields& fields, const Json& object, const std::string& prefix) {
  for (const auto& [name, value] : object.members()) {
    const auto field = std::ranges::find(fields, name, &Field::name);
    if (field == fields.end()) return unknown(fields, name, prefix);
    if (!value.is_null()) BERTH_TRY(check(*field, value, prefix + name));
  }
  for (const Field& field : fields) {
    if (field.required && object[field.name].is_null()) {
      return refuse(400, "MissingParameter", "{}{} is required.", prefix, field.name);
    }
  }
  return {};
}

ApiResult<> check_tags(const Json& tags, const std::string& place) {
  for (const auto& [key, value] : tags.members()) {
    BERTH_TRY(check_text(key, kLongestText, "A tag's key"));
    BERTH_TRY(check(field::text(""), value, fmt::format("{}[{}]", place, quote(key))));
  }
  return {};
}

ApiResult<> check(const Field& field, const Json& value, const std::string& place) {
  const auto expect = [&](Json::Kind kind, std::string_view what) -> ApiResult<> {
    if (value.kind() != kind) return invalid(fmt::format("{} must be {}.", place, what));
    return {};
  };
  switch (field.type) {
    case Type::integer:
      if (value.kind() == Json::Kind::integer && value.integer() >= field.min &&
          value.integer() <= field.max) {
        return {};
      }
      return invalid(fmt::format("{} must be a whole number from {} to {}.", place, field.min, field.max));
    case Type::boolean:
      return expect(Json::Kind::boolean, "true or false");
    case Type::list:
      BERTH_TRY(expect(Json::Kind::array, "a list"));
      for (std::size_t index = 0; index < value.items().size(); ++index) {
        BERTH_TRY(check(field.members.front(), value.items()[index], fmt::format("{}[{}]", place, index)));
      }
      return {};
    case Type::object:
      BERTH_TRY(expect(Json::Kind::object, "an object"));
      return check_members(field.members, value, place + ".");
    case Type::tags:
      BERTH_TRY(expect(Json::Kind::object, "an object"));
      return check_tags(value, place);
    default:
      BERTH_TRY(expect(Json::Kind::text, "a string"));
      return check_string(field, value.text(), place);
  }
}

// Text that is not what the field wants stays text, for check() to refuse.
Json from_query(const Field& field, const std::string& text) {
  if (field.type == Type::boolean && (text == "true" || text == "false")) return text == "true";
  const std::optional<std::int64_t> number = parse_integer(text);
  return field.type == Type::integer && number ? Json(*number) : Json(text);
}

template <typename T>
std::optional<T> if_given(const Json& value, Result<T> (*parse)(std::string_view)) {
  if (value.is_null()) return std::nullopt;
  const Result<T> parsed = parse(value.text());
  invariant(parsed.has_value(), "a field is read as the type that its route declares");
  return *parsed;
}

}  // namespace

namespace field {

Field text(std::string_view name) {
  return {name, Type::text};
}

Field choice(std::string_view name, std::vector<std::string_view> choices) {
  return {.name = name, .choices = std::move(choices)};
}

Field document(std::string_view name) {
  return {name, Type::document};
}

Field integer(std::string_view name, std::int64_t min, std::int64_t max) {
  return {.name = name, .type = Type::integer, .min = min, .max = max};
}

Field boolean(std::string_view name) {
  return {name, Type::boolean};
}

Field instant(std::string_view name) {
  return {name, Type::time};
}

Field duration(std::string_view name) {
  return {name, Type::duration};
}

Field money(std::string_view name) {
  return {name, Type::money};
}

Field list(std::string_view name, Field item) {
  return {.name = name, .type = Type::list, .members = {required(std::move(item))}};
}

Field object(std::string_view name, Fields members) {
  return {.name = name, .type = Type::object, .members = std::move(members)};
}

Field tags() {
  return {"tags", Type::tags};
}

Field required(Field optional) {
  optional.required = true;
  return optional;
}

}  // namespace field

ApiResult<> Input::add_path_value(std::string_view name, std::string_view encoded) {
  const std::optional<std::string> text = http::percent_decode(encoded);
  if (!text) return invalid("The path has a % without two hexadecimal digits.");
  BERTH_TRY(check_text(*text, kLongestText, std::string(name)));
  values_.set(name, *text);
  return {};
}

ApiResult<> Input::add_query(const Fields& fields, std::string_view query) {
  const std::optional<http::Form> form = http::decode_form(query);
  if (!form) return invalid("The query has a % without two hexadecimal digits.");
  Json given = Json::object();
  for (const auto& [name, text] : *form) {
    const auto field = std::ranges::find(fields, name, &Field::name);
    if (field == fields.end()) return unknown(fields, name, "");
    if (!given[name].is_null()) return invalid(fmt::format("{} is given twice.", name));
    given.set(name, from_query(*field, text));
  }
  BERTH_TRY(check_members(fields, given, ""));
  for (const auto& [name, value] : given.members()) values_.set(name, value);
  return {};
}

ApiResult<> Input::add_body(const Fields& fields, std::string_view body) {
  if (count_json_parts(body) > kMostPartsOfBody)
    return refuse(413, "RequestEntityTooLarge", "The body has more than {} keys and values.",
                  kMostPartsOfBody);
  const Result<Json> given = body.empty() ? Result<Json>(Json::object()) : Json::parse(body);
  if (!given) return refuse(400, "MalformedBody", "The body is {}.", given.error().message);
  if (given->kind() != Json::Kind::object)
    return refuse(400, "MalformedBody", "The body must be a JSON object.");
  BERTH_TRY(check_members(fields, *given, ""));
  for (const auto& [name, value] : given->members()) values_.set(name, value);
  return {};
}

bool Input::mentions(std::string_view name) const {
  return std::ranges::count(values_.members(), name, &Json::Member::first) > 0;
}

int Input::integer(std::string_view name, int fallback) const {
  return has(name) ? static_cast<int>(values_[name].integer()) : fallback;
}

std::optional<Time> Input::time(std::string_view name) const {
  return if_given(values_[name], parse_time);
}

std::optional<Duration> Input::duration(std::string_view name) const {
  return if_given(values_[name], parse_duration);
}

std::optional<Money> Input::money(std::string_view name) const {
  return if_given(values_[name], parse_money);
}

std::vector<std::string> Input::list(std::string_view name) const {
  std::vector<std::string> items;
  for (const Json& item : values_[name].items()) items.push_back(item.text());
  return items;
}

std::set<std::string> Input::set(std::string_view name) const {
  const std::vector<std::string> items = list(name);
  return {items.begin(), items.end()};
}

ledger::Tags Input::tags() const {
  ledger::Tags tags;
  for (const auto& [key, value] : values_["tags"].members()) tags[key] = value.text();
  return tags;
}

}  // namespace berth::server::rest
