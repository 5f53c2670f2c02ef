#include "service/clusters/reports.h"

#include <algorithm>

#include "service/writer/memory.h"

namespace berth::service {

void record_report(Work& work, const std::string& cluster) {
  work.memory().reported_at[cluster] = work.real_time();
}

LastReport last_report(Work& work, const std::string& cluster) {
  const Memory& memory = work.memory();
  LastReport last;
  if (const auto heard = memory.reported_at.find(cluster); heard != memory.reported_at.end())
    last.at = heard->second;
  last.silence = std::max(work.real_time() - last.at.value_or(memory.loaded_at), Duration());
  return last;
}

}  // namespace berth::service
