#include "client/parallel.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

namespace berth::client {

void in_parallel(std::size_t count, std::size_t width, const std::function<void(std::size_t)>& task) {
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t index = next++; index < count; index = next++) task(index);
  };
  std::vector<std::future<void>> helpers;
  for (std::size_t i = 1; i < std::min(count, width); ++i)
    helpers.push_back(std::async(std::launch::async, work));
  work();
  for (std::future<void>& helper : helpers) helper.get();
}

}  // namespace berth::client
