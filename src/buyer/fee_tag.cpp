#include "buyer/fee_tag.h"

#include <algorithm>
#include <string>

#include "base/core/text.h"
#include "buyer/tags.h"

namespace berth::buyer {
namespace {

// Any other comma, as in 1200,50 or 0,125, may be a decimal point.
bool commas_mark_thousands(std::string_view amount) {
  const std::size_t whole = std::min(amount.find('.'), amount.size());
  for (std::size_t i = 0; i < amount.size(); ++i) {
    if ((amount[i] == ',') != (i < whole && (whole - i) % 4 == 0)) return false;
  }
  return amount.find_first_of(",0") != 0;
}

}  // namespace

Result<Money> fee_in_tag(const client::Reservation& block) {
  const std::string tag = tag_of(block, kCostTag);
  std::string amount = tag.substr(tag.starts_with('$') ? 1 : 0);
  if (commas_mark_thousands(amount)) std::erase(amount, ',');
  const Result<Money> fee = parse_money(amount);
  if (fee) return *fee;
  return fail("its tag {} cannot be read: write dollars like 130206.72, not {}", kCostTag, quote(tag));
}

}  // namespace berth::buyer
