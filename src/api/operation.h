#pragma once

// How the JSON API is declared. Each request and reply is a plain struct, which json::encode() and
// json::decode() take. The server, the commands and the controllers all use these, and scripts/generate-api
// makes the schemas of docs/openapi.yaml and the console's types from them, comments included.
//
// A reply has every member. One that was added after a release is listed in `kAddedLater`, so that an older
// server's replies can still be read. A request may leave out any member that its `kRules` do not require,
// which then keeps its initial value. The request of a GET is its query, and any other's is its body.

#include <array>

#include "base/json/codec.h"

// One of these follows each struct, and names its members in order. They only declare: codecs.cpp compiles
// each codec once. A struct that is both sent and received is a request.
#ifndef BERTH_REPLY
#define BERTH_REPLY(Type, ...)                                    \
  json::Value write_json(json::Writer writer, const Type& value); \
  bool read_json(const json::Value& from, Type& value, json::Mismatch& mismatch);
#define BERTH_REQUEST(Type, ...) \
  BERTH_REPLY(Type)              \
  Field describe(const Type& value);
#endif

namespace berth::api {

using json::Omittable;

// One of an enumeration's names, or one that a newer server has added, which must not make a reply
// unreadable.
template <typename Enum>
using NameOf = std::string;

template <typename RequestType, typename ReplyType>
struct Operation {
  using Request = RequestType;
  using Reply = ReplyType;

  std::string_view method;
  std::string_view path;  // "/v1/reservations/{id}"
  std::string_view name;  // in docs/openapi.yaml, the log and the audit trail
};

// What a request's member must be, beyond its type.
struct Rule {
  std::string_view name;
  bool required = false;
  std::int64_t min = 0;
  std::int64_t max = 1'000'000;
  bool document = false;  // text that may be as long as a body
};

constexpr Rule required(std::string_view name, std::int64_t min = 0, std::int64_t max = Rule().max) {
  return {name, true, min, max};
}

constexpr Rule between(std::string_view name, std::int64_t min, std::int64_t max) {
  return {name, false, min, max};
}

constexpr Rule required_document(std::string_view name) {
  return {.name = name, .required = true, .document = true};
}

// A request or a part of one, as describe() gives it, for the server to check what it is sent.
struct Field {
  enum class Type : std::uint8_t { text, integer, boolean, time, duration, money, list, object, tags };

  Rule rule;
  Type type = Type::text;
  std::span<const std::string> choices;
  std::vector<Field> members;  // of an object; a list has one, which describes its items
};

// No query or body, or a reply with nothing to say.
struct Empty {};
json::Value write_json(json::Writer writer, Empty value);
bool read_json(const json::Value& from, Empty& value, json::Mismatch& mismatch);
Field describe(Empty value);

// Stands for a reply that is not JSON.
struct Text {};

// Empty after a dry run, whose reply is {"dry_run": true}.
template <typename T>
struct OrDryRun : std::optional<T> {
  using std::optional<T>::optional;
};

template <typename T>
json::Value write_json(json::Writer writer, const OrDryRun<T>& reply) {
  return reply ? write_json(writer, *reply) : json::Object{{"dry_run", true}};
}

template <typename T>
bool read_json(const json::Value& from, OrDryRun<T>& reply, json::Mismatch& mismatch) {
  return json::View(from)["dry_run"].boolean() || read_json(from, reply.emplace(), mismatch);
}

// An object that holds the items under T::kListKey.
template <typename T>
struct List {
  std::vector<T> items;
};

template <typename T>
json::Value write_json(json::Writer writer, const List<T>& list) {
  json::Object object;
  object[T::kListKey] = write_json(writer, list.items);
  return object;
}

template <typename T>
bool read_json(const json::Value& from, List<T>& list, json::Mismatch& mismatch) {
  return json::read_member(json::View(from).members(), T::kListKey, list.items, mismatch);
}

inline constexpr int kDefaultPageSize = 1000;
inline constexpr Rule kPageSizeRule = between("limit", 1, 10'000);

template <typename T>
struct Page : List<T> {
  std::optional<std::string> next;  // the `after` of the next page's query
};

template <typename T>
json::Value write_json(json::Writer writer, const Page<T>& page) {
  json::Value value = write_json(writer, static_cast<const List<T>&>(page));
  value.get_object()["next"] = write_json(writer, page.next);
  return value;
}

template <typename T>
bool read_json(const json::Value& from, Page<T>& page, json::Mismatch& mismatch) {
  return read_json(from, static_cast<List<T>&>(page), mismatch) &&
         json::read_member(from.get_object(), "next", page.next, mismatch);
}

}  // namespace berth::api
