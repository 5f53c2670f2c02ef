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
#include <concepts>
#include <limits>
#include <map>
#include <optional>
#include <vector>

#include "base/core/money.h"
#include "base/core/time.h"
#include "base/json/json.h"

#define BERTH_FIELDS(Type, ...)                                                                         \
  BOOST_DESCRIBE_STRUCT(Type, (), (__VA_ARGS__))                                                        \
  static_assert(boost::mp11::mp_size<::berth::json::Members<Type>>() == boost::pfr::tuple_size_v<Type>, \
                "BERTH_FIELDS must name every member of " #Type);

namespace berth::json {

// A std::optional is written as null when it is empty, and must be there. This is left out, and may be.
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

// Where a document first differs from its type. The functions that take one give false once it is filled in.
struct Mismatch {
  std::string path;  // ".nodes[2].health"
  std::string problem;

  bool expected(std::string_view kind);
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
Value write_json(Writer, Money amount);

bool read_json(const Value& from, Value& value, Mismatch& mismatch);
bool read_json(const Value& from, bool& flag, Mismatch& mismatch);
bool read_json(const Value& from, std::int64_t& number, Mismatch& mismatch);
bool read_json(const Value& from, int& number, Mismatch& mismatch);
bool read_json(const Value& from, double& number, Mismatch& mismatch);
bool read_json(const Value& from, std::string& text, Mismatch& mismatch);
bool read_json(const Value& from, Time& time, Mismatch& mismatch);
bool read_json(const Value& from, Money& amount, Mismatch& mismatch);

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
  if (member == nullptr) return kOmittable<T> || mismatch.missing(key);
  return read_json(*member, value, mismatch) || mismatch.in_member(key);
}

template <Described T>
bool read_json(const Value& from, T& record, Mismatch& mismatch) {
  if (!from.is_object()) return mismatch.expected("an object");
  return [&]<template <typename...> typename List, typename... Member>(List<Member...>) {
    return (read_member(from.get_object(), key_of(Member::name), record.*Member::pointer, mismatch) && ...);
  }(Members<T>());
}

template <typename T>
Value encode(const T& value) {
  return write_json(Writer(), value);
}

template <typename T>
Result<T> decode(const Value& from) {
  T value{};
  Mismatch mismatch;
  if (!read_json(from, value, mismatch)) return tl::unexpected(mismatch.error());
  return value;
}

}  // namespace berth::json
