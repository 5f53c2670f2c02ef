#pragma once

#include <cstddef>
#include <functional>

namespace berth::client {

// Calls task(0) to task(count - 1) on up to `width` threads, and waits for them all.
void in_parallel(std::size_t count, std::size_t width, const std::function<void(std::size_t)>& task);

}  // namespace berth::client
