#include "cli/framework/stop_signals.h"

#include <csignal>
#include <cstdlib>
#include <thread>

namespace berth::cli {

std::stop_token stop_on_signal() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::stop_source stop;
  std::thread([signals, stop]() mutable {
    int received = 0;
    sigwait(&signals, &received);
    stop.request_stop();
    sigwait(&signals, &received);
    std::_Exit(128 + received);
  }).detach();
  return stop.get_token();
}

}  // namespace berth::cli
