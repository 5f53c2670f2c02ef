#include "base/os/wakeup.h"

#include <algorithm>
#include <ctime>
#include <utility>

namespace berth::os {
namespace {

using Steady = std::chrono::steady_clock;

timespec to_timespec(std::chrono::nanoseconds length) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(length);
  return {.tv_sec = seconds.count(), .tv_nsec = (length - seconds).count()};
}

}  // namespace

Wakeup::Wakeup() {
  pthread_condattr_t attributes;
  pthread_condattr_init(&attributes);
#ifndef __APPLE__
  pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
#endif
  pthread_cond_init(&changed_, &attributes);
  pthread_condattr_destroy(&attributes);
}

Wakeup::~Wakeup() {
  pthread_cond_destroy(&changed_);
}

void Wakeup::ring() {
  const std::scoped_lock lock(mutex_);
  rung_ = true;
  pthread_cond_broadcast(&changed_);
}

bool Wakeup::wait(Steady::duration longest, const std::stop_token& stop) {
  const Steady::time_point end = Steady::now() + longest;
  const std::stop_callback on_stop(stop, [this] {
    const std::scoped_lock lock(mutex_);
    pthread_cond_broadcast(&changed_);
  });
  const std::scoped_lock lock(mutex_);
  while (!rung_ && !stop.stop_requested() && Steady::now() < end) {
#ifdef __APPLE__
    const timespec left = to_timespec(std::max(end - Steady::now(), Steady::duration::zero()));
    pthread_cond_timedwait_relative_np(&changed_, mutex_.native_handle(), &left);
#else
    const timespec until = to_timespec(end.time_since_epoch());
    pthread_cond_timedwait(&changed_, mutex_.native_handle(), &until);
#endif
  }
  return std::exchange(rung_, false);
}

bool sleep(Steady::duration length, const std::stop_token& stop) {
  Wakeup().wait(length, stop);
  return !stop.stop_requested();
}

}  // namespace berth::os
