#include "ledger/reports/statement.h"

#include <algorithm>
#include <array>

#include "base/core/gpu_hours.h"
#include "ledger/reports/gpu_hours.h"

namespace berth::ledger {
namespace {

struct LineWording {
  const char* text;
  bool names_hours = false;  // since they are not in the column of used and idle hours
};

// By ChargeKind.
constexpr auto kLineWordings = std::to_array<LineWording>({
    {"Block", true},
    {"Block extension", true},
    {"Subscription instalment", true},
    {"Reserved, in use"},
    {"Reserved, idle"},
    {"On demand"},
    {"Interruptible"},
    {"Pods"},
    {"Reserved for pods, idle"},
    {"Not delivered", true},
    {"Given back", true},
    {"Given back, not refunded", true},
    {"Adjustments"},
    {"Paid to the holder", true},
    {"Paid by guests", true},
    {"Lent", true},
});
static_assert(kLineWordings.size() == static_cast<std::size_t>(ChargeKind::lending_credit) + 1);

// A pod's id is NAMESPACE/NAME, and pods come and go by the thousand.
std::string item_of(const Charge& charge) {
  if (!charge.reservation_id.empty()) return charge.reservation_id;
  return charge.resource_id.substr(0, charge.resource_id.find('/'));
}

}  // namespace

void StatementLines::add(const Charge& charge) {
  const bool adjusts = charge.kind == ChargeKind::adjustment;
  Key key{item_of(charge), charge.kind, charge.user, charge.instance_type, adjusts ? charge.serial : 0};
  if (!sums_.contains(key) && (adjusts ? ++adjustments_ > kMostAdjustments : ++items_ > kMostItems))
    key = {.kind = charge.kind};
  GpuSeconds time;
  time.add(charge);
  Sum& sum = sums_[key];
  sum.first = std::min(sum.first, charge.span.start);
  sum.gpu_seconds += time.booked();
  sum.charged_gpu_seconds += charge.unit_seconds * charge.gpus;
  sum.amount += charge.amount;
  sum.reason = charge.reason;
}

std::string StatementLines::describe(const Key& key, const Sum& sum) {
  if (key.adjustment != 0) return sum.reason;
  const LineWording& wording = kLineWordings.at(static_cast<std::size_t>(key.kind));
  std::string text = wording.text;
  if (key.resource.empty()) text += " (all others)";
  if (wording.names_hours && sum.charged_gpu_seconds > 0)
    text += ": " + describe_gpu_hours(sum.charged_gpu_seconds);
  return text;
}

std::vector<StatementLine> StatementLines::lines() const {
  std::map<std::string, Time> firsts;
  std::vector<StatementLine> lines;
  for (const auto& [key, sum] : sums_) {
    Time& first = firsts.try_emplace(key.resource, kForever).first->second;
    if (!key.resource.empty()) first = std::min(first, sum.first);
    lines.push_back({key.resource, key.instance_type, key.user, key.kind, describe(key, sum), sum.gpu_seconds,
                     sum.amount});
  }
  std::ranges::stable_sort(lines, {}, [&](const StatementLine& line) { return firsts.at(line.resource); });
  return lines;
}

}  // namespace berth::ledger
