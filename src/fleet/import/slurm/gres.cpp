#include "fleet/import/slurm/gres.h"

#include <vector>

#include "base/core/text.h"
#include "fleet/bounds.h"
#include "fleet/import/gpus.h"
#include "fleet/import/words.h"

namespace berth::fleet {
namespace {

// What is in parentheses says where the devices are, and may hold commas and colons.
std::string without_parentheses(std::string_view text) {
  std::string outside;
  bool is_inside = false;
  for (const char letter : text) {
    if (letter == '(') is_inside = true;
    if (!is_inside) outside += letter;
    if (letter == ')') is_inside = false;
  }
  return outside;
}

// `parts` follow "gpu" in gpu[:TYPE][:no_consume][:COUNT].
Result<> add_gpus(Gres& gres, std::vector<std::string_view> parts, std::string_view item) {
  std::erase(parts, "no_consume");
  std::erase(parts, "");
  const bool has_count = !parts.empty() && is_digits(parts.back());
  const auto count = has_count ? parse_integer(parts.back()) : 1;
  if (has_count) parts.pop_back();
  if (parts.size() > 1 || !count || *count > kMostAccelerators) {
    return fail("{} is not gpu:COUNT or gpu:TYPE:COUNT, with a count up to {}", quote(item),
                kMostAccelerators);
  }
  if (*count == 0) return {};
  const std::string type(parts.empty() ? "" : parts.front());
  gres.gpus[type] += *count;
  gres.lacks_count = gres.lacks_count || !has_count;
  gres.has_slices = gres.has_slices || is_slice(type);
  return {};
}

}  // namespace

Result<Gres> parse_gres(std::string_view text) {
  Gres gres;
  const std::string plain = to_lower(without_parentheses(text));
  for (const std::string_view item : split(plain, ',')) {
    if (is_nothing(trim(item))) continue;
    auto parts = split(trim(item), ':');
    const std::string_view name = parts.front();
    if (name == "gpu") {
      parts.erase(parts.begin());
      BERTH_TRY(add_gpus(gres, std::move(parts), item));
    } else if (name == "mps" || name == "shard") {
      gres.has_shares = true;
    } else {
      gres.others.emplace(name);
    }
  }
  return gres;
}

}  // namespace berth::fleet
