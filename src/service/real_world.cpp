#include "service/real_world.h"

#include <arpa/inet.h>
#include <array>
#include <ctime>
#include <exception>

#include "base/crypto/crypto.h"

namespace berth::service {

std::chrono::sys_time<Milliseconds> RealClock::wall() const {
  return std::chrono::floor<Milliseconds>(std::chrono::system_clock::now());
}

Milliseconds RealClock::uptime() const {
  // Time that the machine spends asleep is no step of its clock. Linux alone leaves it out of the usual one.
#ifdef CLOCK_BOOTTIME
  constexpr clockid_t kClock = CLOCK_BOOTTIME;
#else
  constexpr clockid_t kClock = CLOCK_MONOTONIC;
#endif
  timespec reading{};
  ::clock_gettime(kClock, &reading);
  return Duration(reading.tv_sec) +
         std::chrono::floor<Milliseconds>(std::chrono::nanoseconds(reading.tv_nsec));
}

bool is_metadata_address(std::string_view address) {
  const std::string text(address.substr(0, address.find('%')));
  const std::string as_ipv6 = text.find(':') == std::string::npos ? "::ffff:" + text : text;
  std::array<char, 16> raw{};
  if (::inet_pton(AF_INET6, as_ipv6.c_str(), raw.data()) != 1) return true;
  using std::string_view_literals::operator""sv;
  const std::string_view bytes(raw.data(), raw.size());
  if (bytes.starts_with("\0\0\0\0\0\0\0\0\0\0\xff\xff"sv)) {
    // 169.254.0.0/16, and Alibaba Cloud's 100.100.100.200.
    return bytes.substr(12, 2) == "\xa9\xfe" || bytes.substr(12) == "\x64\x64\x64\xc8";
  }
  // fe80::/10, and EC2's fd00:ec2::/32.
  return (bytes[0] == '\xfe' && (bytes[1] & 0xc0) == 0x80) || bytes.starts_with("\xfd\x00\x0e\xc2"sv);
}

namespace {

http::ClientOptions guarded_client(std::string ca_pem = {}) {
  return {.ca_pem = std::move(ca_pem),
          .allow_address = [](std::string_view address) { return !is_metadata_address(address); }};
}

}  // namespace

RealEffects::RealEffects(Defer defer)
    : defer_(std::move(defer)),
      client_(guarded_client()),
      client_thread_([this](const std::stop_token& stop) { client_.run_until_stopped(stop); }) {}

std::string RealEffects::random_bytes(std::size_t count) {
  return crypto::random_bytes(count);
}

template <typename Job, typename Done>
void RealEffects::on_own_thread(Job job, Done done) {
  const std::uint64_t id = ++threads_started_;
  threads_.emplace(id, [this, id, job = std::move(job), done = std::move(done)](const std::stop_token& stop) {
    defer_([this, id, done, outcome = job(stop)] {
      threads_.erase(id);
      done(outcome);
    });
  });
}

void RealEffects::run(os::Command command, std::stop_token stop, std::function<void(Result<os::Exit>)> done) {
  auto job = [command = std::move(command), stop = std::move(stop)](const std::stop_token& /*destroyed*/) {
    return os::run(command, stop);
  };
  on_own_thread(std::move(job), std::move(done));
}

void RealEffects::mail(smtp::Server server, smtp::Message message, std::function<void(smtp::Outcome)> done) {
  auto job = [server = std::move(server), message = std::move(message)](const std::stop_token& destroyed) {
    return smtp::send(server, message, destroyed);
  };
  on_own_thread(std::move(job), std::move(done));
}

void RealEffects::fetch(http::Request request, std::string ca_pem, Digest digest) {
  auto job = [request = std::move(request), options = guarded_client(std::move(ca_pem)),
              digest = std::move(digest)](const std::stop_token& destroyed) {
    // Nothing above this thread would catch it.
    try {
      return digest(http::send(request, options, destroyed));
    } catch (const std::exception& bug) {
      return digest(tl::unexpected(
          http::TransportError{.message = fmt::format("its answer could not be read: {}", bug.what())}));
    }
  };
  on_own_thread(std::move(job), [](const std::function<void()>& done) { done(); });
}

void RealEffects::send(http::Request request, std::function<void(http::Completion)> done) {
  client_.post([this, request = std::move(request), done = std::move(done)]() mutable {
    client_.start(std::move(request), [this, done](http::Completion outcome) {
      defer_([done, outcome = std::move(outcome)] { done(outcome); });
    });
  });
}

}  // namespace berth::service
