#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/core/result.h"
#include "base/json/json.h"

namespace berth {

// A JSON value whose objects keep their order. It spares every file the cost of compiling a JSON
// library. Reading never fails: a value of another kind reads as empty, zero or false.
//
//   Json body = Json::object({{"name", name}, {"count", 3}});
//   for (const Json& node : reply["nodes"].items()) use(node["name"].text());
class Json {
 public:
  enum class Kind : std::uint8_t { null, boolean, integer, real, text, array, object };
  using Array = std::vector<Json>;
  using Member = std::pair<std::string, Json>;

  // NOLINTBEGIN(google-explicit-constructor): values convert, so that literals read like JSON.
  Json();
  Json(double value);
  Json(const char* value);
  Json(std::string_view value);
  Json(std::string value);
  Json(Array items);
  Json(const std::vector<std::string>& items);
  template <std::integral Integer>
  Json(Integer value)
      : Json(std::same_as<Integer, bool> ? Kind::boolean : Kind::integer, static_cast<std::int64_t>(value)) {}
  template <std::same_as<json::Value> Value>
  explicit Json(const Value& value) : Json(from_value(value)) {}
  static Json from_value(const json::Value& value);
  json::Value value() const;
  // NOLINTEND(google-explicit-constructor)

  Json(const Json& other);
  Json(Json&& other) noexcept;
  Json& operator=(const Json& other);
  Json& operator=(Json&& other) noexcept;
  ~Json();

  // Keys must differ.
  static Json object(std::initializer_list<Member> members = {});
  static Json object_of(std::vector<Member> members);

  // Refuses nesting deeper than 64.
  static Result<Json> parse(std::string_view text);

  Kind kind() const { return kind_; }
  bool is_null() const { return kind_ == Kind::null; }
  bool boolean() const { return kind_ == Kind::boolean && integer_ != 0; }
  std::int64_t integer() const { return kind_ == Kind::integer ? integer_ : 0; }
  double real() const { return kind_ == Kind::integer ? static_cast<double>(integer_) : real_; }
  const std::string& text() const { return text_; }
  const Array& items() const { return items_; }
  const std::vector<Member>& members() const { return members_; }

  // Null if there is no such member.
  const Json& operator[](std::string_view key) const;

  // Adds or replaces a member of an object.
  Json& set(std::string_view key, Json value);

  // The same, unless the value is null, false, zero or empty.
  Json& set_unless_empty(std::string_view key, Json value);

  // On one line, and indented by two spaces. Both escape every control character, and replace bytes
  // that are not UTF-8.
  std::string compact() const;
  std::string pretty() const;

  bool operator==(const Json& other) const;

 private:
  Json(Kind kind, std::int64_t integer);

  Kind kind_ = Kind::null;
  std::int64_t integer_ = 0;
  double real_ = 0;
  std::string text_;
  Array items_;
  std::vector<Member> members_;
};

}  // namespace berth
