#pragma once

#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <array>
#include <memory>
#include <string>
#include <string_view>

#include "base/os/descriptor.h"
#include "net/httpd/server.h"

namespace berth::http {

inline std::unique_ptr<httpd::Server> serve(httpd::Handler handler, httpd::Options options = {}) {
  return httpd::Server::start(std::move(options), std::move(handler)).value();
}

inline void echo(const httpd::Request& request, const httpd::Responder& responder) {
  responder.send(
      {.body = fmt::format("{} {} {} [{}]", request.method, request.path, request.query, request.body)});
}

// A bare socket on 127.0.0.1, for saying what no well-behaved peer would.
class Wire {
 public:
  static Wire connect(std::uint16_t port) {
    Wire wire(::socket(AF_INET, SOCK_STREAM, 0));
    const auto address = loopback(port);
    EXPECT_EQ(::connect(wire.socket_.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
              0);
    return wire;
  }

  // Refuses connections until listen().
  static Wire bind() {
    Wire wire(::socket(AF_INET, SOCK_STREAM, 0));
    const auto address = loopback(0);
    EXPECT_EQ(::bind(wire.socket_.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
    return wire;
  }

  void listen() const { ::listen(socket_.number(), SOMAXCONN); }
  Wire accept() const { return Wire(::accept(socket_.number(), nullptr, nullptr)); }
  void close() { socket_.close(); }

  std::string url() const {
    sockaddr_in address{};
    socklen_t length = sizeof address;
    ::getsockname(socket_.number(), reinterpret_cast<sockaddr*>(&address), &length);
    return fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port));
  }

  bool send(std::string_view bytes) const {
    return ::send(socket_.number(), bytes.data(), bytes.size(), MSG_NOSIGNAL) >= 0;
  }

  // Reads until what has arrived holds `mark`, or else until the peer hangs up.
  std::string read(std::string_view mark = {}) const {
    std::string text;
    std::array<char, 65536> buffer{};
    while (mark.empty() || text.find(mark) == std::string::npos) {
      const ssize_t count = ::recv(socket_.number(), buffer.data(), buffer.size(), 0);
      EXPECT_FALSE(count < 0 && errno == EAGAIN) << "the peer neither spoke nor hung up";
      if (count <= 0) break;
      text.append(buffer.data(), static_cast<std::size_t>(count));
    }
    return text;
  }

 private:
  explicit Wire(int socket) : socket_(socket) {
    const timeval patience{.tv_sec = 20};
    ::setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  }

  static sockaddr_in loopback(std::uint16_t port) {
    return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  }

  os::Descriptor socket_;
};

}  // namespace berth::http
