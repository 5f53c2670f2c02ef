#include "server/auth/call.h"

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>

#include "base/core/result.h"
#include "base/crypto/crypto.h"
#include "base/os/log.h"

namespace berth::server {
namespace {

constexpr const char* kRequestIdHeader = "x-amzn-RequestId";
constexpr std::size_t kLoggedFieldBytes = 200;

// Shaped like a UUID: a random start for each process, then a count.
std::string next_request_id() {
  static const std::string start = crypto::random_bytes(16);
  static std::atomic<std::uint64_t> count = 0;
  std::array<std::uint64_t, 2> halves{};
  std::memcpy(halves.data(), start.data(), start.size());
  const std::uint64_t high = halves[0];
  const std::uint64_t low = halves[1] + count++;
  return fmt::format("{:08x}-{:04x}-{:04x}-{:04x}-{:012x}", high >> 32, (high >> 16) & 0xffff, high & 0xffff,
                     low >> 48, low & 0xffff'ffff'ffff);
}

}  // namespace

Call::Call(httpd::Request request, httpd::Responder responder, std::shared_ptr<const Observer> observer)
    : request_(std::move(request)),
      responder_(std::move(responder)),
      observer_(std::move(observer)),
      arrived_at_(std::chrono::steady_clock::now()),
      id_(next_request_id()) {}

void Call::reply(httpd::Response response, std::string_view error_code) const {
  finish(response, error_code);
  responder_.send(std::move(response));
}

httpd::Stream Call::stream(httpd::Response head, std::function<void()> on_close) const {
  finish(head, {});
  return responder_.stream(std::move(head), std::move(on_close));
}

// The line holds no query, header, body or error message: any of them may carry a secret.
void Call::finish(httpd::Response& response, std::string_view error_code) const {
  response.headers.push_back({"Server", "berth"});
  response.headers.push_back({"x-berth-server", "1"});  // for clients behind a proxy that replaces the other
  // A forwarded call keeps the id that the writer logged.
  if (!http::find_header(response.headers, kRequestIdHeader))
    response.headers.push_back({kRequestIdHeader, id_});

  const auto elapsed =
      std::chrono::duration_cast<std::chrono::microseconds>(std::chrono::steady_clock::now() - arrived_at_);
  if (observer_ && *observer_) (*observer_)({operation_, error_code, response.status, elapsed});
  if (!log::enabled(log::Level::kInfo)) return;
  log::info("request", {{"request_id", id_},
                        {"peer", request_.peer},
                        {"method", request_.method},
                        {"path", std::string_view(request_.path).substr(0, kLoggedFieldBytes)},
                        {"operation", operation_},
                        {"account", principal_.account},
                        {"user", principal_.user},
                        {"key", principal_.key_id},
                        {"region", std::string_view(region_).substr(0, kLoggedFieldBytes)},
                        {"status", response.status},
                        {"error", error_code},
                        {"micros", elapsed.count()}});
}

}  // namespace berth::server
