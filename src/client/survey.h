#pragma once

#include <mutex>

#include "berth/finder.h"
#include "client/try.h"

namespace berth::client {

// Gathers what `ask` gives for each region, in no particular order.
template <typename T>
Outcome<Survey<T>> survey(const Client& client, const std::vector<std::string>& regions,
                          const std::function<Outcome<std::vector<T>>(const Region&)>& ask) {
  Survey<T> result;
  std::mutex mutex;
  result.regions = BERTH_TRY(for_each_region(client, regions, [&](const Region& region) -> Outcome<> {
    std::vector<T> items = BERTH_TRY(ask(region));
    const std::scoped_lock lock(mutex);
    for (T& item : items) result.items.push_back(std::move(item));
    return {};
  }));
  return result;
}

}  // namespace berth::client
