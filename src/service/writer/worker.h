#pragma once

#include <algorithm>

#include "service/writer/memory.h"

namespace berth::service {

// Something that the writer does for the outside world, only ever on the strength of what is durable.
class Worker {
 public:
  virtual ~Worker() = default;

  // Ends a batch: may read and write the store, but tells the world nothing.
  virtual void prepare(Memory& memory) = 0;

  // The batch is durable.
  virtual void proceed(const Memory& memory) = 0;

  // The memory has been thrown away.
  virtual void abandon() = 0;

  // The uptime at which it next wants a batch, even an empty one.
  virtual Milliseconds next_due() const = 0;
};

// One second after the first failure, doubling with each.
inline Milliseconds back_off(int failures, Duration longest) {
  return std::min(Duration(1 << std::clamp(failures - 1, 0, 20)), longest);
}

}  // namespace berth::service
