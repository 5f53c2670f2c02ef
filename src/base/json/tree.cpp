#include "base/json/tree.h"

#include <boost/json/parse.hpp>
#include <cmath>

#include "base/core/invariant.h"

namespace berth {
namespace {

Json from_boost(const boost::json::value& value) {
  if (value.is_bool()) return value.get_bool();
  if (value.is_int64()) return value.get_int64();
  if (value.is_number()) return value.to_number<double>();
  if (value.is_string()) return std::string_view(value.get_string());
  if (value.is_array()) {
    Json::Array items;
    for (const auto& item : value.get_array()) items.push_back(from_boost(item));
    return items;
  }
  if (value.is_null()) return {};
  std::vector<Json::Member> members;
  for (const auto& member : value.get_object())
    members.emplace_back(member.key(), from_boost(member.value()));
  return Json::object_of(std::move(members));
}

}  // namespace

Json::Json() = default;
Json::Json(double value) : kind_(Kind::real), real_(value) {}
Json::Json(const char* value) : kind_(Kind::text), text_(value) {}
Json::Json(std::string_view value) : kind_(Kind::text), text_(value) {}
Json::Json(std::string value) : kind_(Kind::text), text_(std::move(value)) {}
Json::Json(Array items) : kind_(Kind::array), items_(std::move(items)) {}
Json::Json(const std::vector<std::string>& items) : kind_(Kind::array), items_(items.begin(), items.end()) {}
Json::Json(Kind kind, std::int64_t integer) : kind_(kind), integer_(integer) {}
Json::Json(const Json& other) = default;
Json::Json(Json&& other) noexcept = default;
Json& Json::operator=(const Json& other) = default;
Json& Json::operator=(Json&& other) noexcept = default;
Json::~Json() = default;
bool Json::operator==(const Json& other) const = default;

Json Json::object(std::initializer_list<Member> members) {
  return object_of(members);
}

Json Json::object_of(std::vector<Member> members) {
  Json object(Kind::object, 0);
  object.members_ = std::move(members);
  return object;
}

Result<Json> Json::parse(std::string_view text) {
  boost::json::error_code error;
  boost::json::parse_options options;
  options.max_depth = 64;
  const boost::json::value value = boost::json::parse(text, error, {}, options);
  if (error) return fail("not valid JSON: {}", error.message());
  return from_boost(value);
}

const Json& Json::operator[](std::string_view key) const {
  static const Json missing;
  for (const auto& [name, value] : members_) {
    if (name == key) return value;
  }
  return missing;
}

Json& Json::set(std::string_view key, Json value) {
  invariant(kind_ == Kind::object, "only a JSON object has members");
  for (auto& [name, old_value] : members_) {
    if (name != key) continue;
    old_value = std::move(value);
    return *this;
  }
  members_.emplace_back(key, std::move(value));
  return *this;
}

Json& Json::set_unless_empty(std::string_view key, Json value) {
  const bool empty = value.integer_ == 0 && value.real_ == 0 && value.text_.empty() && value.items_.empty() &&
                     value.members_.empty();
  return empty ? *this : set(key, std::move(value));
}

std::string Json::compact() const {
  return json::compact(value());
}

std::string Json::pretty() const {
  return json::pretty(value());
}

Json Json::from_value(const json::Value& value) {
  return from_boost(value);
}

json::Value Json::value() const {
  if (kind_ == Kind::null) return nullptr;
  if (kind_ == Kind::boolean) return boolean();
  if (kind_ == Kind::integer) return integer_;
  if (kind_ == Kind::real) return real_;
  if (kind_ == Kind::text) return json::Value(text_);
  json::Array array;
  for (const Json& item : items_) array.push_back(item.value());
  if (kind_ == Kind::array) return array;
  json::Object object;
  for (const auto& [key, member] : members_) object[key] = member.value();
  return object;
}

}  // namespace berth
