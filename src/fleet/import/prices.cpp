#include "fleet/import/prices.h"

#include <algorithm>
#include <functional>

#include "base/core/text.h"
#include "fleet/bounds.h"
#include "fleet/import/gpus.h"
#include "fleet/import/words.h"

namespace berth::fleet {
namespace {

bool price_covers(const std::string& words, const std::string& model) {
  return has_word(model, to_lower(words));
}

Money price_of_model(const std::string& model, const GpuPrices& prices, Findings& findings) {
  std::multimap<std::ptrdiff_t, std::string, std::greater<>> matches;  // by their number of words
  for (const auto& [words, price] : prices.by_model) {
    if (price_covers(words, model)) matches.emplace(std::ranges::count(words, '-'), words);
  }
  if (matches.empty()) {
    if (!prices.by_model.empty()) {
      findings.note(fmt::format("No price names {}, so it costs {} for each GPU-hour.", model,
                                format_money(prices.usual)));
    }
    return prices.usual;
  }
  const auto best = matches.begin();
  if (matches.count(best->first) > 1) {
    findings.refuse(
        {0, fmt::format("--price-per-gpu: {} and {} both fit {}; give it a price by its whole name",
                        quote(best->second), quote(std::next(best)->second), quote(model))});
  }
  return prices.by_model.at(best->second);
}

}  // namespace

Result<GpuPrices> parse_gpu_prices(const std::vector<std::string>& texts) {
  GpuPrices prices;
  for (const std::string_view text : texts) {
    const std::size_t equals = text.rfind('=');
    const auto price = parse_money(text.substr(equals + 1));
    if (!price) return fail("--price-per-gpu: {}", price.error().message);
    if (*price > kHighestPrice)
      return fail("--price-per-gpu: the limit is {} an hour", format_money(kHighestPrice));
    if (equals == std::string_view::npos) {
      prices.usual = *price;
      continue;
    }
    const std::string model = name_accelerator(text.substr(0, equals)).model;
    if (model.empty())
      return fail("--price-per-gpu {}: write USD or MODEL=USD, as in H100=3.50", quote(text));
    prices.by_model[model] = *price;
  }
  return prices;
}

void set_prices(Fleet& fleet, const GpuPrices& prices, Findings& findings) {
  std::map<std::string, Money> each;  // by model
  for (const auto& [name, type] : fleet.instance_types) {
    const auto [model, added] = each.try_emplace(name_accelerator(type.accelerator.model).model);
    if (added) model->second = price_of_model(model->first, prices, findings);
    const Money price = model->second.scaled(std::max(type.accelerator.count, 1), 1);
    if (price > kHighestPrice) {
      findings.refuse(
          {0, fmt::format("{} would cost more than the limit of {} an hour; lower --price-per-gpu",
                          quote(name), format_money(kHighestPrice))});
    }
    fleet.prices[name] = price;
    // With the default discounts, a year's commitment would cost more by the hour than the cheapest block.
    if (price > Money()) fleet.policy.term_discounts_permille = {{12, 250}, {36, 400}};
  }
  std::vector<std::string> models;
  models.reserve(each.size());
  for (const auto& [model, price] : each) models.push_back(model);
  for (const auto& priced : prices.by_model) {
    const std::string& words = priced.first;
    if (std::ranges::any_of(models, [&](const auto& model) { return price_covers(words, model); })) continue;
    findings.refuse({0, fmt::format("--price-per-gpu: no node has the model {}; {}", quote(words),
                                    suggest(words, models))});
  }
  if (prices.by_model.empty() && models.size() > 1 && prices.usual > Money()) {
    findings.note(fmt::format("{} have one price. To give each its own, pass --price-per-gpu MODEL=USD.",
                              some_of(models)));
  }
}

}  // namespace berth::fleet
