// Defines what BERTH_REPLY and BERTH_REQUEST declare everywhere else. It must include every header here.

// NOLINTBEGIN(bugprone-macro-parentheses): `Type` is a type.
#define BERTH_REPLY(Type, ...)                                                     \
  BERTH_FIELDS(Type, __VA_ARGS__)                                                  \
  json::Value write_json(json::Writer writer, const Type& value) {                 \
    return json::write_json<Type>(writer, value);                                  \
  }                                                                                \
  bool read_json(const json::Value& from, Type& value, json::Mismatch& mismatch) { \
    return json::read_json<Type>(from, value, mismatch);                           \
  }
#define BERTH_REQUEST(Type, ...)      \
  BERTH_REPLY(Type, __VA_ARGS__)      \
  Field describe(const Type& value) { \
    return describe_struct(value);    \
  }
// NOLINTEND(bugprone-macro-parentheses)

#include "api/operation.h"
#include "base/core/invariant.h"

namespace berth::api {
template <typename T>
Field describe_struct(const T& value);
}

#include "api/accounts.h"
#include "api/admin.h"
#include "api/billing.h"
#include "api/bookings.h"
#include "api/budgets.h"
#include "api/calendars.h"
#include "api/cluster.h"
#include "api/events.h"
#include "api/fleet.h"
#include "api/instances.h"
#include "api/keys.h"
#include "api/mail.h"
#include "api/market.h"
#include "api/prometheus.h"
#include "api/reservations.h"
#include "api/session.h"
#include "api/sso.h"
#include "api/statements.h"
#include "api/users.h"
#include "api/wait_list.h"

namespace berth::api {
namespace {

template <typename T>
Field field_for(const T& value) {
  using enum Field::Type;
  using std::is_same_v;
  if constexpr (requires { describe(value); }) {
    return describe(value);
  } else if constexpr (requires { value.has_value(); }) {
    return field_for(typename T::value_type{});
  } else if constexpr (json::NamedEnum<T>) {
    return {.choices = json_names(value)};
  } else if constexpr (std::is_integral_v<T>) {
    return {.type = is_same_v<T, bool> ? boolean : integer};
  } else if constexpr (is_same_v<T, Time> || is_same_v<T, Duration> || is_same_v<T, Money>) {
    return {.type = is_same_v<T, Time> ? time : is_same_v<T, Money> ? money : duration};
  } else if constexpr (is_same_v<T, std::string> || is_same_v<T, Tags>) {
    return {.type = is_same_v<T, Tags> ? tags : text};
  } else if constexpr (is_same_v<T, QuotaLimits>) {
    Field limits{.type = object};
    for (const std::string& name : json_names(QuotaName{})) limits.members.push_back({{name}, integer});
    return limits;
  } else {
    Field item = field_for(typename T::value_type{});
    item.rule.required = true;
    return {.type = list, .members = {item}};
  }
}

void apply_rules(std::span<const Rule> rules, Field& request) {
  for (const Rule& rule : rules) {
    const auto member =
        std::ranges::find_if(request.members, [&](const Field& it) { return it.rule.name == rule.name; });
    invariant(member != request.members.end(), "a rule names a member of its request");
    member->rule = rule;
  }
}

}  // namespace

template <typename T>
Field describe_struct(const T& value) {
  Field request{.type = Field::Type::object};
  boost::mp11::mp_for_each<json::Members<T>>([&](auto member) {
    request.members.push_back(field_for(value.*member.pointer));
    request.members.back().rule.name = json::key_of(member.name);
  });
  if constexpr (requires { T::kRules; }) apply_rules(T::kRules, request);
  return request;
}

json::Value write_json(json::Writer, Empty) {
  return json::Object();
}

bool read_json(const json::Value&, Empty&, json::Mismatch&) {
  return true;
}

Field describe(Empty) {
  return {.type = Field::Type::object};
}

json::Value write_json(json::Writer writer, const Event& event) {
  json::Object envelope{{"version", event.version},
                        {"id", event.id},
                        {"detail-type", event.detail_type},
                        {"source", event.source},
                        {"account", event.account},
                        {"time", format_time(event.time)},
                        {"region", event.region},
                        {"resources", write_json(writer, event.resources)},
                        {"detail", event.detail}};
  if (event.user) envelope["user"] = *event.user;
  return envelope;
}

bool read_json(const json::Value& from, Event& event, json::Mismatch& mismatch) {
  const auto read = [&](std::string_view key, auto& member) {
    return json::read_member(json::View(from).members(), key, member, mismatch);
  };
  return read("version", event.version) && read("id", event.id) && read("detail-type", event.detail_type) &&
         read("source", event.source) && read("account", event.account) && read("time", event.time) &&
         read("region", event.region) && read("resources", event.resources) && read("detail", event.detail) &&
         (!from.get_object().contains("user") || read("user", event.user.emplace()));
}

}  // namespace berth::api
