#pragma once

#include <cstdint>
#include <map>
#include <string_view>
#include <thread>

#include "service/world.h"

namespace berth::service {

class RealClock final : public Clock {
 public:
  std::chrono::sys_time<Milliseconds> wall() const override;
  Milliseconds uptime() const override;
};

// Whether an IP address is link-local, or another at which a cloud serves a machine's own credentials.
bool is_metadata_address(std::string_view address);

// A thread for each running program, message being mailed and fetch, and one for the rest of HTTP.
// Destroying it waits for the programs.
class RealEffects final : public Effects {
 public:
  // Gets a task onto the writer's thread, from any other.
  using Defer = std::function<void(std::function<void()>)>;

  explicit RealEffects(Defer defer);

  std::string random_bytes(std::size_t count) override;
  void run(os::Command command, std::stop_token stop, std::function<void(Result<os::Exit>)> done) override;
  void send(http::Request request, std::function<void(http::Completion)> done) override;
  void mail(smtp::Server server, smtp::Message message, std::function<void(smtp::Outcome)> done) override;
  void fetch(http::Request request, std::string ca_pem, Digest digest) override;

 private:
  template <typename Job, typename Done>
  void on_own_thread(Job job, Done done);

  Defer defer_;
  std::uint64_t threads_started_ = 0;
  std::map<std::uint64_t, std::jthread> threads_;
  http::Client client_;
  std::jthread client_thread_;
};

}  // namespace berth::service
