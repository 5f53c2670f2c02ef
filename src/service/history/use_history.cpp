#include "service/history/use_history.h"

#include <chrono>
#include <optional>
#include <string_view>
#include <utility>

#include "service/storage/stored.h"

namespace berth::store {

// The format on disk: only ever add to the end.
BERTH_STORED_FIELDS(ledger::MeasuredSeconds, it.measured, it.busy, it.idle);
BERTH_STORED_FIELDS(service::PoolUse, it.zone, it.instance_type, it.day, it.gpu_seconds);

}  // namespace berth::store

namespace berth::service {
namespace {

constexpr std::string_view kPoolUse = "pool-use";  // by day: 2027-01-04

using DayOfUse = std::vector<PoolUse>;

}  // namespace

void note_pool_use(Work& work, Time time, ledger::MeasuredUse use) {
  if (use.empty()) return;
  const std::string name = format_time(time).substr(0, 10);
  const std::optional<std::string> stored = work.document(kPoolUse, name);
  if (work.failed_read()) return;
  for (const PoolUse& earlier : stored ? decode_document<DayOfUse>(*stored) : DayOfUse())
    use[{earlier.zone, earlier.instance_type}].add(earlier.gpu_seconds);
  DayOfUse day;
  for (const auto& [pool, seconds] : use)
    day.push_back({pool.first, pool.second, std::chrono::floor<std::chrono::days>(time), seconds});
  work.put_document(kPoolUse, name, store::encode(day));
}

std::vector<PoolUse> pool_use(Work& work, Time time) {
  std::vector<PoolUse> month;
  for (const std::string& day : work.documents(kPoolUse, format_time(time).substr(0, 7))) {
    for (PoolUse& use : decode_document<DayOfUse>(day)) month.push_back(std::move(use));
  }
  return month;
}

}  // namespace berth::service
