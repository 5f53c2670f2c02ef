#pragma once

// A route declares its fields, and a request is held against them before it reaches the writer. So a
// handler reads values that are known to be well formed, and nothing unknown is ever ignored.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/money.h"
#include "base/core/time.h"
#include "base/json/tree.h"
#include "ledger/model/records.h"
#include "server/rest/errors.h"

namespace berth::server::rest {

enum class Type : std::uint8_t {
  text,
  document,  // text as long as a body may be
  integer,
  boolean,
  time,
  duration,
  money,
  list,    // of what its one member describes
  object,  // with these members
  tags,
};

struct Field {
  std::string_view name;
  Type type = Type::text;
  bool required = false;  // otherwise it may be left out, or null
  std::int64_t min = 0;
  std::int64_t max = 0;
  std::vector<std::string_view> choices;
  std::vector<Field> members;
};
using Fields = std::vector<Field>;

namespace field {
Field text(std::string_view name);
Field choice(std::string_view name, std::vector<std::string_view> choices);
Field document(std::string_view name);
Field integer(std::string_view name, std::int64_t min = 0, std::int64_t max = 1'000'000);
Field boolean(std::string_view name);
Field instant(std::string_view name);
Field duration(std::string_view name);
Field money(std::string_view name);
Field list(std::string_view name, Field item = text(""));
Field object(std::string_view name, Fields members);
Field tags();
Field required(Field optional);
}  // namespace field

// The values of a request's path, query and body, together. What was left out reads as empty, 0 or false.
class Input {
 public:
  ApiResult<> add_path_value(std::string_view name, std::string_view encoded);
  ApiResult<> add_query(const Fields& fields, std::string_view query);
  ApiResult<> add_body(const Fields& fields, std::string_view body);

  const Json& operator[](std::string_view name) const { return values_[name]; }
  bool has(std::string_view name) const { return !values_[name].is_null(); }
  bool mentions(std::string_view name) const;  // even as null

  const std::string& text(std::string_view name) const { return values_[name].text(); }
  bool flag(std::string_view name) const { return values_[name].boolean(); }
  int integer(std::string_view name, int fallback = 0) const;
  std::optional<Time> time(std::string_view name) const;
  std::optional<Duration> duration(std::string_view name) const;
  std::optional<Money> money(std::string_view name) const;
  std::vector<std::string> list(std::string_view name) const;
  std::set<std::string> set(std::string_view name) const;
  ledger::Tags tags() const;

 private:
  Json values_ = Json::object();
};

}  // namespace berth::server::rest
