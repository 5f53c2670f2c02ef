#pragma once

// Reads and writes plain structs as JSON, each member under its own name.
//
//   struct Period {
//     Time start;
//     std::optional<Time> end;
//   };
//   BERTH_FIELDS(Period, start, end)
//
//   const Period period = BERTH_TRY(json::decode<Period>(value));
//
// A member that is missing or of the wrong kind is an error that names it. An unknown one is ignored, so that
// an older program can read a newer one's replies. A member named after a keyword ends in an underscore,
// which is dropped. For a type of another shape, overload write_json() and read_json() in its namespace.

#include <boost/describe/class.hpp>
#include <boost/describe/members.hpp>
#include <boost/mp11/algorithm.hpp>
#include <boost/pfr/tuple_size.hpp>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "base/core/money.h"
#include "base/core/time.h"
#include "base/json/json.h"

#define BERTH_FIELDS(Type, ...)                                                                         \
  BOOST_DESCRIBE_STRUCT(Type, (), (__VA_ARGS__))                                                        \
  static_assert(boost::mp11::mp_size<::berth::json::Members<Type>>() == boost::pfr::tuple_size_v<Type>, \
                "BERTH_FIELDS must name every member of " #Type);

// Declares an enumeration whose values are written as their names, with hyphens for underscores.
#define BERTH_ENUM(Type, ...)                                                              \
  enum class Type : std::uint8_t { __VA_ARGS__ };                                          \
  inline std::span<const std::string> json_names(Type) {                                   \
    static const std::vector<std::string> names = ::berth::json::hyphenated(#__VA_ARGS__); \
    return names;                                                                          \
  }

namespace berth::json {

// A std::optional is written as null when it is empty, and must be there. This is left out, and may be.
// An Omittable<std::optional<T>> tells all three apart: left out, null, and a value.
template <typename T>
struct Omittable : std::optional<T> {
  using std::optional<T>::optional;
  using std::optional<T>::operator=;
};

template <typename T>
using Members = boost::describe::describe_members<T, boost::describe::mod_public>;

template <typename T>
concept Described = boost::describe::has_describe_members<T>::value;

constexpr std::string_view key_of(std::string_view member) {
  return member.ends_with('_') ? member.substr(0, member.size() - 1) : member;
}

// "on_demand, operator_" gives "on-demand" and "operator".
std::vector<std::string> hyphenated(std::string_view enumerators);

template <typename T>
concept NamedEnum = requires(T value) { json_names(value); };

template <NamedEnum Enum>
const std::string& name_of(Enum value) {
  return json_names(value)[static_cast<std::size_t>(value)];
}

template <NamedEnum Enum>
std::optional<Enum> parse_name(std::string_view name) {
  const std::span<const std::string> names = json_names(Enum{});
  const auto found = std::find(names.begin(), names.end(), name);
  return found == names.end() ? std::nullopt : std::optional(static_cast<Enum>(found - names.begin()));
}

// Where a document first differs from its type. The functions that take one give false once it is filled in.
struct Mismatch {
  std::string path;  // ".nodes[2].health"
  std::string problem;
  bool allows_gaps = false;  // see decode_partial()

  bool expected(std::string_view kind);
  bool expected_one_of(std::span<const std::string> names);
  bool missing(std::string_view key);
  bool in_member(std::string_view key);
  bool in_item(std::size_t index);
  Error error() const;
};

// Marks the overloads below, so that they find each other in any order.
struct Writer {};

Value write_json(Writer, const Value& value);
Value write_json(Writer, const std::string& text);
Value write_json(Writer, Time time);
Value write_json(Writer, Duration duration);
Value write_json(Writer, Money amount);
Value write_json(Writer, MoneySum amount);

bool read_json(const Value& from, Value& value, Mismatch& mismatch);
bool read_json(const Value& from, bool& flag, Mismatch& mismatch);
bool read_json(const Value& from, std::int64_t& number, Mismatch& mismatch);
bool read_json(const Value& from, int& number, Mismatch& mismatch);
bool read_json(const Value& from, double& number, Mismatch& mismatch);
bool read_json(const Value& from, std::string& text, Mismatch& mismatch);
bool read_json(const Value& from, Time& time, Mismatch& mismatch);
bool read_json(const Value& from, Duration& duration, Mismatch& mismatch);
bool read_json(const Value& from, Money& amount, Mismatch& mismatch);
bool read_json(const Value& from, MoneySum& amount, Mismatch& mismatch);

template <NamedEnum Enum>
Value write_json(Writer, Enum value) {
  return Value(json::name_of(value));
}

template <NamedEnum Enum>
bool read_json(const Value& from, Enum& value, Mismatch& mismatch) {
  const std::optional<Enum> named = json::parse_name<Enum>(View(from).text());
  value = named.value_or(Enum{});
  return named || mismatch.expected_one_of(json_names(value));
}

template <typename T>
  requires std::is_arithmetic_v<T>
Value write_json(Writer, T number) {
  return number;
}

template <typename T>
Value write_json(Writer writer, const std::optional<T>& value) {
  return value ? write_json(writer, *value) : Value();
}

template <typename T>
bool read_json(const Value& from, std::optional<T>& value, Mismatch& mismatch) {
  return from.is_null() || read_json(from, value.emplace(), mismatch);
}

template <typename T>
bool read_json(const Value& from, Omittable<std::optional<T>>& value, Mismatch& mismatch) {
  return read_json(from, value.emplace(), mismatch);
}

template <typename T>
Value write_json(Writer writer, const std::vector<T>& items) {
  Array array;
  array.reserve(items.size());
  for (const T& item : items) array.push_back(write_json(writer, item));
  return array;
}

template <typename T>
bool read_json(const Value& from, std::vector<T>& items, Mismatch& mismatch) {
  if (!from.is_array()) return mismatch.expected("a list");
  items.clear();
  for (const Value& item : from.get_array()) {
    if (!read_json(item, items.emplace_back(), mismatch)) return mismatch.in_item(items.size() - 1);
  }
  return true;
}

template <typename T, typename Less>
Value write_json(Writer writer, const std::map<std::string, T, Less>& entries) {
  Object object(entries.size());
  for (const auto& [key, value] : entries) object[key] = write_json(writer, value);
  return object;
}

template <typename T, typename Less>
bool read_json(const Value& from, std::map<std::string, T, Less>& entries, Mismatch& mismatch) {
  if (!from.is_object()) return mismatch.expected("an object");
  for (const auto& entry : from.get_object()) {
    if (!read_json(entry.value(), entries[entry.key()], mismatch)) return mismatch.in_member(entry.key());
  }
  return true;
}

template <typename T>
inline constexpr bool kOmittable = false;
template <typename T>
inline constexpr bool kOmittable<Omittable<T>> = true;

template <Described T>
Value write_json(Writer writer, const T& record) {
  Object object(boost::mp11::mp_size<Members<T>>::value);
  boost::mp11::mp_for_each<Members<T>>([&](auto member) {
    const auto& value = record.*member.pointer;
    if constexpr (kOmittable<std::remove_cvref_t<decltype(value)>>) {
      if (!value) return;
    }
    object[key_of(member.name)] = write_json(writer, value);
  });
  return object;
}

template <typename T>
bool read_member(const Object& from, std::string_view key, T& value, Mismatch& mismatch) {
  const Value* member = from.if_contains(key);
  if (member == nullptr) return kOmittable<T> || mismatch.allows_gaps || mismatch.missing(key);
  if (member->is_null() && mismatch.allows_gaps && !kOmittable<T>) return true;
  return read_json(*member, value, mismatch) || mismatch.in_member(key);
}

bool is_among(std::string_view key, std::span<const char* const> keys);

// The members that a struct lists in `kAddedLater` may be missing too, since an older writer lacks them.
template <Described T>
bool read_json(const Value& from, T& record, Mismatch& mismatch) {
  if (!from.is_object()) return mismatch.expected("an object");
  const auto read = [&](std::string_view key, auto& member) {
    if constexpr (requires { T::kAddedLater; }) {
      if (!from.get_object().contains(key) && is_among(key, T::kAddedLater)) return true;
    }
    return read_member(from.get_object(), key, member, mismatch);
  };
  return [&]<template <typename...> typename List, typename... Member>(List<Member...>) {
    return (read(key_of(Member::name), record.*Member::pointer) && ...);
  }(Members<T>());
}

template <typename T>
Value encode(const T& value) {
  return write_json(Writer(), value);
}

template <typename T>
Result<T> decode(const Value& from, Mismatch mismatch = {}) {
  T value{};
  if (!read_json(from, value, mismatch)) return tl::unexpected(mismatch.error());
  return value;
}

// A member that is missing or null keeps the value that its struct starts it with.
template <typename T>
Result<T> decode_partial(const Value& from) {
  return decode<T>(from, {.allows_gaps = true});
}

}  // namespace berth::json
