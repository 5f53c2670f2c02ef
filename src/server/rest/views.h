#pragma once

// Between the ledger's values and the API's, where several routes need the same.

#include <optional>
#include <set>
#include <string>

#include "api/activity.h"
#include "api/common.h"
#include "base/core/invariant.h"
#include "ledger/engine/state.h"
#include "ledger/model/names.h"

namespace berth::server::rest {

// The enumerations of the two are matched by name.
template <json::NamedEnum Enum>
Enum api_enum(std::string_view name) {
  const std::optional<Enum> value = json::parse_name<Enum>(name);
  invariant(value.has_value(), "the API has each of the ledger's names");
  return *value;
}

template <json::NamedEnum To, typename From>
To to_api(From value) {
  return api_enum<To>(ledger::name_of(value));
}

template <typename To, json::NamedEnum From>
To to_ledger(From value) {
  return ledger::parse_name<To>(json::name_of(value)).value();
}

std::optional<Time> unless_forever(Time time);
std::optional<std::int64_t> seconds_of(std::optional<Duration> length);
std::optional<std::string> unless_empty(const std::string& text);
std::optional<std::string> account_name(const ledger::State& state, const std::string& id);

api::Names to_api(const std::set<std::string>& names);
std::vector<api::Form> to_api(const std::set<Form>& forms);
api::PodShape to_api(const ledger::PodShape& shape);
std::vector<api::Instalment> to_api(const std::vector<ledger::Instalment>& instalments);
std::optional<api::SetAside> to_api(const ledger::SetAside& mark);
std::optional<api::Activity> view_activity(const ledger::Activity& activity, Time now);

ledger::PodShape to_ledger(const api::PodShape& shape);

}  // namespace berth::server::rest
