#include "server/rest/lookup.h"

#include <algorithm>

#include "base/core/text.h"

namespace berth::server::rest {
namespace {

constexpr int kDefaultPageSize = 1000;
constexpr int kLargestPage = 10'000;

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

ApiResult<std::string> chosen_account(const Exchange& exchange, const ledger::State& state) {
  const Input& in = exchange.in;
  const bool all = in.flag("all_accounts");
  if (all && in.has("account")) return invalid("Give either account or all_accounts.");
  if (!all && !in.has("account")) return exchange.actor.account;

  const ApiResult<const ledger::Account*> named = find_account(state, in.text("account"));
  const bool own = !all && named && (*named)->id == exchange.actor.account;
  if (!own && !exchange.actor.is_operator) return forbidden("Only the operator can reach other accounts.");
  if (all) return std::string();
  if (!named) return tl::unexpected(named.error());
  return (*named)->id;
}

ApiResult<std::vector<const ledger::Pool*>> chosen_pools(const Input& in, const ledger::State& state) {
  struct Filter {
    std::string_view field;
    std::string_view kind;
    const std::string& (*value_of)(const ledger::Pool&);
  };
  std::vector<const ledger::Pool*> pools;
  for (const auto& [key, pool] : state.pools()) pools.push_back(&pool);
  for (const Filter& filter : {
           Filter{"instance_type", "instance type",
                  [](const ledger::Pool& pool) -> auto& { return pool.type->name; }},
           Filter{"region", "region", [](const ledger::Pool& pool) -> auto& { return pool.region; }},
           Filter{"zone", "zone", [](const ledger::Pool& pool) -> auto& { return pool.zone; }},
       }) {
    const std::string& wanted = in.text(filter.field);
    if (wanted.empty()) continue;
    std::vector<std::string> known;
    for (const auto& [key, pool] : state.pools()) known.push_back(filter.value_of(pool));
    if (std::ranges::count(known, wanted) == 0) return not_in_fleet(filter.kind, wanted, known);
    std::erase_if(pools, [&](const ledger::Pool* pool) { return filter.value_of(*pool) != wanted; });
  }
  return pools;
}

ApiResult<std::vector<const ledger::IslandState*>> chosen_islands(const Input& in,
                                                                  const ledger::State& state) {
  const std::string& wanted = in.text("island");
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

Fields paged(Fields fields) {
  fields.push_back(field::integer("limit", 1, kLargestPage));
  fields.push_back(field::text("after"));
  return fields;
}

ApiResult<ledger::Serial> read_cursor(std::string_view text) {
  const std::optional<std::int64_t> serial = text.empty() ? 0 : parse_integer(text);
  if (!serial || *serial < 0)
    return invalid(fmt::format("{} is not a cursor from this server.", quote(text)));
  return static_cast<ledger::Serial>(*serial);
}

ApiResult<store::Page> chosen_page(const Input& in, std::string account) {
  const ledger::Serial after = BERTH_TRY(read_cursor(in.text("after")));
  return store::Page{std::move(account), after,
                     static_cast<std::size_t>(in.integer("limit", kDefaultPageSize))};
}

ApiResult<store::Page> chosen_page(const Exchange& exchange, Reader& reader) {
  return chosen_page(
      exchange.in,
      BERTH_TRY(reader.look([&](Work& work) { return chosen_account(exchange, work.state()); })));
}

Json dry_run_reply() {
  return Json::object({{"dry_run", true}});
}

Field shape_field() {
  using namespace field;
  constexpr std::int64_t kMost = 1'000'000'000;
  return required(object("shape", {text("accelerator"), required(integer("gpus")),
                                   integer("millicpus", 0, kMost), integer("memory_mib", 0, kMost)}));
}

ledger::PodShape read_shape(const Json& shape) {
  return {shape["accelerator"].text(), static_cast<int>(shape["gpus"].integer()),
          shape["millicpus"].integer(), shape["memory_mib"].integer()};
}

ledger::Subscribe read_subscription(const Exchange& exchange) {
  const Input& in = exchange.in;
  return {.caller = exchange.caller(),
          .zone = in.text("zone"),
          .instance_type = in.text("instance_type"),
          .island = in.text("island"),
          .count = in.integer("count"),
          .months = in.integer("months"),
          .start = in.time("start"),
          .max_total = in.money("max_total"),
          .tags = in.tags()};
}

}  // namespace berth::server::rest
