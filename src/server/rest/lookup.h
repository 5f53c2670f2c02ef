#pragma once

// What many routes ask of their input: whose things, which page, which pools.

#include <string>
#include <vector>

#include "ledger/model/names.h"
#include "server/rest/listing.h"

namespace berth::server::rest {

// By id or by name.
ApiResult<const ledger::Account*> find_account(const ledger::State& state, const std::string& id_or_name);

// The account that the fields `account` and `all_accounts` choose: by default the caller's, and empty for
// all. Only the operator may choose another.
ApiResult<std::string> chosen_account(const Exchange& exchange, const ledger::State& state);

// The pools that the fields `instance_type`, `region` and `zone` choose. A name that the fleet does not have
// is refused, so that a misspelling never reads as "none".
ApiResult<std::vector<const ledger::Pool*>> chosen_pools(const Input& in, const ledger::State& state);

// The same for the field `island`.
ApiResult<std::vector<const ledger::IslandState*>> chosen_islands(const Input& in,
                                                                  const ledger::State& state);

// Adds `limit` and `after`, which chosen_page() reads.
Fields paged(Fields fields);
ApiResult<store::Page> chosen_page(const Input& in, std::string account = {});
ApiResult<store::Page> chosen_page(const Exchange& exchange, Reader& reader);  // of the chosen account
ApiResult<ledger::Serial> read_cursor(std::string_view text);

template <typename R>
ledger::BySerial<R> oldest_first(const ledger::State& state) {
  ledger::BySerial<R> records;
  for (const auto& [id, record] : state.all<R>()) records.emplace(record.serial, &record);
  return records;
}

// Only rehearses the command if the field `dry_run` is set.
template <typename Command>
auto carry_out(const Input& in, Work& work, const Command& command) {
  return granted(in.flag("dry_run") ? work.rehearse(command) : work.execute(command));
}

Json dry_run_reply();

// The object that describes a pod's size, and its value.
Field shape_field();
ledger::PodShape read_shape(const Json& shape);

// For a quote and for the purchase alike.
ledger::Subscribe read_subscription(const Exchange& exchange);

template <typename Enum>
Field enum_field(std::string_view name) {
  const auto names = ledger::names_of<Enum>();
  return field::choice(name, {names.begin(), names.end()});
}

}  // namespace berth::server::rest
