#pragma once

// All that the writer knows of the world besides its store, so that a simulation can play the world's part.

#include <chrono>
#include <functional>
#include <stop_token>
#include <string>

#include "base/core/time.h"
#include "base/os/process.h"
#include "net/http/client.h"
#include "net/http/smtp.h"

namespace berth::service {

using Milliseconds = std::chrono::milliseconds;

// A reading of Clock::uptime() that never comes.
inline constexpr Milliseconds kNever = Milliseconds::max();

class Clock {
 public:
  virtual ~Clock() = default;

  virtual std::chrono::sys_time<Milliseconds> wall() const = 0;  // may jump either way
  virtual Milliseconds uptime() const = 0;                       // never does

  Time now() const { return std::chrono::floor<Duration>(wall()); }
};

// Each `done` is called at most once, on the writer's thread, between two batches.
class Effects {
 public:
  virtual ~Effects() = default;

  virtual std::string random_bytes(std::size_t count) = 0;
  virtual void run(os::Command command, std::stop_token stop, std::function<void(Result<os::Exit>)> done) = 0;
  virtual void send(http::Request request, std::function<void(http::Completion)> done) = 0;
  virtual void mail(smtp::Server server, smtp::Message message, std::function<void(smtp::Outcome)> done) = 0;

  // For a response that is too large to read on the writer: `digest` runs on another thread, and gives
  // `done`. If it throws, it is called once more, with a failure.
  using Digest = std::function<std::function<void()>(const http::Completion&)>;
  virtual void fetch(http::Request request, std::string ca_pem, Digest digest) = 0;
};

}  // namespace berth::service
