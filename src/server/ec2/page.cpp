#include "server/ec2/page.h"

#include <charconv>

#include "base/core/text.h"
#include "base/crypto/crypto.h"
#include "server/reads/reader.h"

namespace berth::server::ec2 {
namespace {

constexpr std::size_t kSerialDigits = 15;

}  // namespace

ApiResult<Page> Page::read(const aws::Params& params, int least, int most) {
  Page page;
  page.action_ = params.text("Action").value_or("") + ":";
  if (const auto size = BERTH_TRY(params.integer("MaxResults", least, most)))
    page.size_ = static_cast<std::size_t>(*size);
  const std::string token = params.text("NextToken").value_or("");
  if (token.empty()) return page;

  const std::string text = crypto::base64_decode(token, crypto::Base64::kUrl).value_or("");
  if (!text.starts_with(page.action_)) {
    return refuse("InvalidPaginationToken", "The NextToken {} did not come from this action.", quote(token));
  }
  page.last_key_ = text.substr(page.action_.size());
  return page;
}

std::string Page::key_of(ledger::Serial serial) {
  // Every row that a list looks at gets one, and fmt's padding is slow.
  std::string key(kSerialDigits + 1, '/');
  for (std::size_t place = kSerialDigits; place-- > 0; serial >>= 4)
    key[place] = "0123456789abcdef"[serial & 15];
  return key;
}

ledger::Serial Page::last_serial() const {
  ledger::Serial serial = 0;
  const char* const digits = last_key_.data();
  std::from_chars(digits, digits + std::min(last_key_.size(), kSerialDigits), serial, 16);
  return serial;
}

bool Page::take(std::string_view key) {
  if (overflowed_ || key <= last_key_) return false;
  overflowed_ = taken_ == size_;
  if (overflowed_) return false;
  ++taken_;
  last_key_ = key;
  return true;
}

void Page::end_if_full(const aws::XmlWriter& xml) {
  if (xml.size() >= kFullPageBytes) size_ = taken_;
}

void Page::finish(aws::XmlWriter& xml) const {
  if (overflowed_) xml.text("nextToken", crypto::base64_encode(action_ + last_key_, crypto::Base64::kUrl));
}

}  // namespace berth::server::ec2
