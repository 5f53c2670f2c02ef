#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/core/time.h"
#include "base/json/tree.h"

namespace berth::buyer {

// Reads the fields of a journal record, and remembers the first that is missing or malformed.
class RecordReader {
 public:
  explicit RecordReader(const Json& record) : record_(record) {}

  std::string text(const char* key) { return field(key, Json::Kind::text).text(); }
  int integer(const char* key) { return static_cast<int>(field(key, Json::Kind::integer).integer()); }
  bool boolean(const char* key) { return field(key, Json::Kind::boolean).boolean(); }
  Time time(const char* key) { return parsed(key, parse_time); }
  const Json::Array& items(const char* key) { return field(key, Json::Kind::array).items(); }

  // For fields that older records lack.
  std::string text_if_any(const char* key) { return record_[key].is_null() ? "" : text(key); }
  bool flag(const char* key) { return !record_[key].is_null() && boolean(key); }

  std::vector<std::string> texts(const char* key) {
    std::vector<std::string> values;
    for (const Json& item : items(key)) values.push_back(item.text());
    return values;
  }

  template <typename T>
  T parsed(const char* key, Result<T> (*parse)(std::string_view)) {
    const Result<T> value = parse(text(key));
    require(value.has_value(), key);
    return value.value_or(T());
  }

  template <typename T>
  std::optional<T> if_any(const char* key, Result<T> (*parse)(std::string_view)) {
    return record_[key].is_null() ? std::nullopt : std::optional(parsed(key, parse));
  }

  template <typename Enum>
  Enum choice(const char* key, std::span<const char* const> names) {
    const auto found = std::find(names.begin(), names.end(), text(key));
    require(found != names.end(), key);
    return static_cast<Enum>(found - names.begin());
  }

  template <typename T>
  Result<T> checked(T value) const {
    if (bad_key_ != nullptr) return fail("its field {} cannot be read", bad_key_);
    return value;
  }

 private:
  void require(bool holds, const char* key) {
    if (!holds && bad_key_ == nullptr) bad_key_ = key;
  }

  const Json& field(const char* key, Json::Kind kind) {
    require(record_[key].kind() == kind, key);
    return record_[key];
  }

  const Json& record_;
  const char* bad_key_ = nullptr;
};

}  // namespace berth::buyer
