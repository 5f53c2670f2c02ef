#pragma once

// What the routes of clusters use in place of src/api's structs. It goes when they use those.

#include "base/json/tree.h"
#include "server/rest/lookup.h"
#include "server/rest/views.h"

namespace berth::server::rest {

using Answer = ApiResult<Json>;
using api::Field;

inline Json view(Time time) {
  return time >= kForever ? Json() : Json(format_time(time));
}
inline Json view(const ledger::Tags& pairs) {
  return Json(json::encode(pairs));
}
inline Json view(const std::set<std::string>& names) {
  return to_api(names);
}
inline Json view(const ledger::PodShape& shape) {
  return Json(json::encode(to_api(shape)));
}
template <typename Enum>
  requires std::is_enum_v<Enum>
Json view(Enum value) {
  return ledger::name_of(value);
}
inline Json or_null(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

namespace field {
inline Field text(std::string_view name) {
  return {{name}};
}
inline Field integer(std::string_view name, std::int64_t min, std::int64_t max) {
  return {api::between(name, min, max), Field::Type::integer};
}
inline Field object(std::string_view name, Fields members) {
  return {{name}, Field::Type::object, {}, std::move(members)};
}
inline Field required(Field made) {
  made.rule.required = true;
  return made;
}
inline Field list(std::string_view name, Field item = {}) {
  return {{name}, Field::Type::list, {}, {required(std::move(item))}};
}
}  // namespace field

inline Field shape_field() {
  return field::required(field::object("shape", describe(api::PodShape()).members));
}
inline ledger::PodShape read_shape(const Json& shape) {
  return to_ledger(*json::decode_partial<api::PodShape>(shape.value()));
}

inline ApiResult<std::string> chosen_account(const Exchange& exchange, const ledger::State& state) {
  return chosen_account(
      exchange, state,
      {exchange.in.has("account") ? std::optional(exchange.in.text("account")) : std::nullopt});
}

template <typename R>
auto from_table(Reader& reader, ledger::Serial after, const std::function<Json(Work&, const R&)>& show) {
  return from_table<R, Json>(reader, after, [show](Work& work, const R& record) {
    const Json seen = show(work, record);
    return seen.is_null() ? std::nullopt : std::optional(seen);
  });
}

template <typename Produce>
Answer read_whole(Reader& reader, const char* key, const Produce& produce) {
  Json::Array items;
  BERTH_TRY(reader.scan<Item<Json>>(produce, [&](const Item<Json>& item) {
    items.push_back(item.value);
    return true;
  }));
  return Json::object({{key, std::move(items)}});
}

template <Answer (*kRead)(const Exchange&, Reader&)>
void in_turns(const ExchangePtr& exchange) {
  exchange->read([exchange](Reader& reader) -> ApiResult<service::Reply> {
    return json_reply(BERTH_TRY(kRead(*exchange, reader)));
  });
}

}  // namespace berth::server::rest
