#include "server/rest/lookup.h"

#include <algorithm>

#include "base/core/text.h"
#include "service/identity/directory.h"

namespace berth::server::rest {
namespace {

tl::unexpected<ApiError> not_in_fleet(std::string_view kind, const std::string& name,
                                      std::vector<std::string> known) {
  constexpr std::size_t kMostCompared = 1000;
  std::ranges::sort(known);
  known.erase(std::unique(known.begin(), known.end()), known.end());
  const auto close = known.size() <= kMostCompared ? closest_match(name, known) : std::nullopt;
  return refuse(404, "NotFound", "The fleet has no {} {}.{}", kind, quote(name),
                close ? fmt::format(" Did you mean {}?", *close) : "");
}

}  // namespace

ApiResult<const ledger::Account*> find_account(const ledger::State& state, const std::string& id_or_name) {
  if (const auto* account = state.find<ledger::Account>(id_or_name)) return account;
  if (const auto* account = state.account_named(id_or_name)) return account;
  return not_found("account", id_or_name);
}

ApiResult<const service::User*> find_user(const Work& work, const service::UserId& id) {
  const service::User* user = work.directory().find_user_in_any_case(id);
  if (user != nullptr && user->id == id) return user;
  return refuse(404, "NotFound", "The account has no user {}.{}", quote(id.name),
                user == nullptr ? "" : fmt::format(" Did you mean {}?", user->id.name));
}

ApiResult<std::string> chosen_account(const Exchange& exchange, const ledger::State& state,
                                      const AccountChoice& choice) {
  const bool all = choice.all_accounts;
  if (all && choice.account) return invalid("Give either account or all_accounts.");
  if (!all && !choice.account) return exchange.principal.account;

  const ApiResult<const ledger::Account*> named = find_account(state, choice.account.value_or(""));
  const bool own = !all && named && (*named)->id == exchange.principal.account;
  const bool reads = exchange.call->request().method == "GET";
  if (!own && !(reads ? exchange.principal.sees_all() : exchange.principal.is_operator()))
    return forbidden("Only the operator can reach other accounts.");
  if (all) return std::string();
  if (!named) return tl::unexpected(named.error());
  return (*named)->id;
}

ApiResult<std::string> chosen_account(const Exchange& exchange, Reader& reader, const AccountChoice& choice) {
  return reader.look([&](Work& work) { return chosen_account(exchange, work.state(), choice); });
}

ApiResult<std::vector<const ledger::Pool*>> chosen_pools(const ledger::State& state,
                                                         const std::string& instance_type,
                                                         const std::string& region, const std::string& zone) {
  struct Filter {
    const std::string& wanted;
    std::string_view kind;
    const std::string& (*value_of)(const ledger::Pool&);
  };
  std::vector<const ledger::Pool*> pools;
  for (const auto& [key, pool] : state.pools()) pools.push_back(&pool);
  for (const Filter& filter : {
           Filter{instance_type, "instance type",
                  [](const ledger::Pool& pool) -> auto& { return pool.type->name; }},
           Filter{region, "region", [](const ledger::Pool& pool) -> auto& { return pool.region; }},
           Filter{zone, "zone", [](const ledger::Pool& pool) -> auto& { return pool.zone; }},
       }) {
    const std::string& wanted = filter.wanted;
    if (wanted.empty()) continue;
    std::vector<std::string> known;
    for (const auto& [key, pool] : state.pools()) known.push_back(filter.value_of(pool));
    if (std::ranges::count(known, wanted) == 0) return not_in_fleet(filter.kind, wanted, known);
    std::erase_if(pools, [&](const ledger::Pool* pool) { return filter.value_of(*pool) != wanted; });
  }
  return pools;
}

ApiResult<std::vector<const ledger::IslandState*>> chosen_islands(const ledger::State& state,
                                                                  const std::string& wanted) {
  std::vector<const ledger::IslandState*> islands;
  std::vector<std::string> others;
  for (const ledger::IslandState& island : state.islands()) {
    if (wanted.empty() || island.name() == wanted) {
      islands.push_back(&island);
    } else {
      others.push_back(island.name());
    }
  }
  if (islands.empty() && !wanted.empty()) return not_in_fleet("island", wanted, others);
  return islands;
}

ApiResult<ledger::Serial> read_cursor(std::string_view text) {
  const std::optional<std::int64_t> serial = text.empty() ? 0 : parse_integer(text);
  if (!serial || *serial < 0)
    return invalid(fmt::format("{} is not a cursor from this server.", quote(text)));
  return static_cast<ledger::Serial>(*serial);
}

}  // namespace berth::server::rest
