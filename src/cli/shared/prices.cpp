#include "cli/shared/prices.h"

#include <algorithm>
#include <span>

#include "api/market.h"
#include "base/core/gpu_hours.h"
#include "cli/framework/client_options.h"
#include "cli/shared/finder.h"

namespace berth::cli {
namespace {

// At the caller's own prices.
std::span<const api::Pool> pools_on_sale(const Arguments& arguments) {
  const Result<api::Catalog>& catalog = catalog_of(arguments);
  if (!catalog) return {};
  return catalog->pools;
}

}  // namespace

Result<api::Catalog> read_catalog(const client::Client& client) {
  if (!BERTH_TRY(capabilities_of(client)).has_json_api) return api::Catalog();
  return BERTH_TRY(client::ApiClient(client).call(api::kGetCatalog));
}

const Result<api::Catalog>& catalog_of(const client::Client& client) {
  static const Result<api::Catalog> catalog = read_catalog(client);
  return catalog;
}

const Result<api::Catalog>& catalog_of(const Arguments& arguments) {
  static const Result<api::Catalog> catalog = [&]() -> Result<api::Catalog> {
    return catalog_of(BERTH_TRY(open_client(arguments)));
  }();
  return catalog;
}

std::string describe_price(Money amount, std::int64_t gpu_seconds) {
  if (amount != Money()) return dollars(amount);
  return gpu_seconds > 0 ? describe_gpu_hours(gpu_seconds) : "nothing";
}

bool is_all_free(const Arguments& arguments) {
  return is_all_free(pools_on_sale(arguments));
}

bool is_all_free(std::span<const api::Pool> pools) {
  return !pools.empty() &&
         std::ranges::all_of(pools, [](const api::Pool& pool) { return pool.price == Money(); });
}

std::int64_t gpu_seconds_of(const Arguments& arguments, const std::string& instance_type, int count,
                            Duration length) {
  const std::span<const api::Pool> pools = pools_on_sale(arguments);
  const auto pool = std::ranges::find(pools, instance_type, &api::Pool::instance_type);
  return pool == pools.end() ? 0 : length.count() * pool->gpus * count;
}

bool hide_free_amounts(const Arguments& arguments, const json::Value& records, Layout& layout) {
  if (output_format(arguments) != Format::table || layout.amounts.empty()) return false;
  const auto has_amount = [&](json::View record) {
    return std::ranges::any_of(layout.amounts, [&](const std::string& key) {
      return record[key].text().find_first_of("123456789") != std::string::npos;
    });
  };
  if (records.is_array() ? std::ranges::any_of(records.get_array(), has_amount) : has_amount(records))
    return false;
  if (!is_all_free(arguments)) return false;
  std::erase_if(layout.table,
                [&](const Column& column) { return std::ranges::count(layout.amounts, column.key) > 0; });
  return true;
}

Exit show_amounts(const Arguments& arguments, const json::Value& records, Layout layout) {
  hide_free_amounts(arguments, records, layout);
  return show(arguments, records, layout);
}

}  // namespace berth::cli
