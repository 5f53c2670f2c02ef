#pragma once

// What many routes ask of their input: whose things, which page, which pools.

#include <string>
#include <vector>

#include "server/rest/listing.h"
#include "service/identity/users.h"

namespace berth::server::rest {

// By id or by name.
ApiResult<const ledger::Account*> find_account(const ledger::State& state, const std::string& id_or_name);

ApiResult<const service::User*> find_user(const Work& work, const service::UserId& id);

struct AccountChoice {
  std::optional<std::string> account;
  bool all_accounts = false;
};

// By default the caller's, and empty for all. Only the operator may choose another, or for a GET an auditor.
ApiResult<std::string> chosen_account(const Exchange& exchange, const ledger::State& state,
                                      const AccountChoice& choice);
ApiResult<std::string> chosen_account(const Exchange& exchange, Reader& reader, const AccountChoice& choice);

// What is empty chooses all. A name that the fleet does not have is refused, so that a misspelling never
// reads as "none".
ApiResult<std::vector<const ledger::Pool*>> chosen_pools(const ledger::State& state,
                                                         const std::string& instance_type,
                                                         const std::string& region, const std::string& zone);
ApiResult<std::vector<const ledger::IslandState*>> chosen_islands(const ledger::State& state,
                                                                  const std::string& wanted);

ApiResult<ledger::Serial> read_cursor(std::string_view text);

template <typename Query>
ApiResult<store::Page> chosen_page(const Query& query, std::string account = {}) {
  const ledger::Serial after = BERTH_TRY(read_cursor(query.after));
  return store::Page{std::move(account), after, static_cast<std::size_t>(query.limit)};
}

// The fields that a booking and a request for the wait list have in common.
template <typename Request>
ApiResult<ledger::BookBlocks> one_booking_of(const Exchange& exchange, const Request& request) {
  if (request.count && request.gpus) return invalid("count goes with instance_type, not with gpus.");
  if (request.cluster && request.cluster->empty()) return invalid("cluster must not be empty.");
  return ledger::BookBlocks{.caller = exchange.caller(request.region),
                            .gpus = request.gpus,
                            .accelerator = request.accelerator,
                            .instance_type = request.instance_type,
                            .count = request.count.value_or(1),
                            .zone = request.zone,
                            .start = request.start,
                            .length = Duration(request.seconds),
                            .cluster = request.cluster.value_or("")};
}

// Only rehearses the command if the field `dry_run` is set.
template <typename Command>
auto carry_out(const Input& in, Work& work, const Command& command) {
  return granted(in.is_dry_run() ? work.rehearse(command) : work.execute(command));
}

}  // namespace berth::server::rest
