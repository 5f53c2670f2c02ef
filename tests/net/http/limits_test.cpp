#include <thread>

#include "net/http/loopback.h"

namespace berth::http {
namespace {

using namespace std::chrono_literals;

std::string status_line(const httpd::Server& server, std::string_view request) {
  const Wire wire = Wire::connect(server.port());
  wire.send(request);
  return wire.read("\r\n").substr(0, std::string_view("HTTP/1.1 200").size());
}

TEST(Limits, ALargerBodyIsAllowedByItsHeadWhetherOrNotItComesInChunks) {
  const auto larger = [](const httpd::Request& request) { return request.path == "/big" ? 8U : 0U; };
  const auto server = serve(echo, {.limits = {.body_bytes = 4, .larger_body_bytes = larger}});
  for (const auto& [path, rest, status] : std::vector<std::tuple<std::string, std::string, int>>{
           {"/big", "Content-Length: 8\r\n\r\n12345678", 200},
           {"/big", "Content-Length: 9\r\n\r\n", 413},
           {"/", "Content-Length: 5\r\n\r\n", 413},
           {"/big", "Transfer-Encoding: chunked\r\n\r\n4\r\n1234\r\n4\r\n5678\r\n0\r\n\r\n", 200},
           {"/big", "Transfer-Encoding: chunked\r\n\r\n4\r\n1234\r\n5\r\n", 413},
           {"/big", "Transfer-Encoding: chunked\r\n\r\n4\r\n1234\r\nfffffffffffffffe\r\n", 413}}) {
    EXPECT_EQ(status_line(*server, fmt::format("PUT {} HTTP/1.1\r\nHost: h\r\n{}", path, rest)),
              fmt::format("HTTP/1.1 {}", status))
        << rest;
  }
}

TEST(Limits, AClientThatHasStoppedReadingMakesRoomForANewOne) {
  const auto handler = [](const httpd::Request& request, const httpd::Responder& responder) {
    responder.send({.body = std::string(request.path == "/big" ? 64 << 20 : 0, 'x')});
  };
  const auto server = serve(handler, {.limits = {.connections = 1}});
  const Wire stalled = Wire::connect(server->port());
  stalled.send("GET /big HTTP/1.1\r\nHost: h\r\n\r\n");
  stalled.read("\r\n");
  std::string status;
  for (int tries = 0; tries < 100 && status.empty(); ++tries, std::this_thread::sleep_for(100ms))
    status = status_line(*server, "GET / HTTP/1.1\r\nHost: h\r\n\r\n");
  EXPECT_EQ(status, "HTTP/1.1 200");
}

}  // namespace
}  // namespace berth::http
