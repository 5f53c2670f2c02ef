#include <future>
#include <stdexcept>
#include <thread>

#include "net/http/loopback.h"

namespace berth::http {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kGet = "GET / HTTP/1.1\r\nHost: h\r\n\r\n";

std::string post(std::string_view rest) {
  return "POST / HTTP/1.1\r\nHost: h\r\n" + std::string(rest);
}

std::string status_of(const httpd::Server& server, std::string_view request) {
  const Wire wire = Wire::connect(server.port());
  wire.send(request);
  return wire.read("\r\n").substr(std::string_view("HTTP/1.1 ").size(), 3);
}

TEST(ListenAddress, IsLoopbackOnlyWhenItSaysSo) {
  for (const char* text : {"127.0.0.1:0", "localhost:8773", "[::1]:8773"}) {
    EXPECT_TRUE(httpd::parse_listen_address(text).value().is_loopback()) << text;
    EXPECT_EQ(httpd::parse_listen_address(text).value().text(), text);
  }
  for (const char* text : {":8773", "0.0.0.0:1", "[::]:1", "example.com:1"}) {
    EXPECT_FALSE(httpd::parse_listen_address(text).value().is_loopback()) << text;
  }
  for (const char* text : {"", "8773", "host:", "host:-1", "host:65536", "::1:80", "http://host:1"}) {
    EXPECT_FALSE(httpd::parse_listen_address(text)) << text;
  }
}

TEST(Server, SaysWhenItsPortIsTaken) {
  const auto first = serve(echo);
  EXPECT_EQ(httpd::Server::start({.address = {.port = first->port()}}, echo).error().message,
            fmt::format("cannot listen on 127.0.0.1:{}: Address already in use", first->port()));
}

TEST(Server, AnswersPipelinedRequestsInOrderHoweverTheyAreCut) {
  const auto server = serve(echo);
  const std::string requests = post("Content-Length: 3\r\n\r\none\r\n") +
                               post("Transfer-Encoding: chunked\r\n\r\n1\r\nt\r\n2\r\nwo\r\n0\r\n\r\n") +
                               "GET /three?q HTTP/1.0\r\n\r\n";
  for (const std::size_t step : {std::size_t{1}, std::size_t{7}, requests.size()}) {
    const Wire wire = Wire::connect(server->port());
    for (std::size_t at = 0; at < requests.size(); at += step) wire.send(requests.substr(at, step));
    const std::string replies = wire.read();
    EXPECT_LT(replies.find("[one]"), replies.find("[two]"));
    EXPECT_NE(replies.find("[two]"), std::string::npos);
    EXPECT_TRUE(replies.ends_with("GET /three q []"));
  }
}

TEST(Server, InvitesTheBodyOnlyIfItFits) {
  const auto server = serve(echo, {.limits = {.body_bytes = 4}});
  const Wire wire = Wire::connect(server->port());
  wire.send(post("Expect: 100-continue\r\nContent-Length: 4\r\n\r\n"));
  EXPECT_EQ(wire.read("\r\n\r\n"), "HTTP/1.1 100 Continue\r\n\r\n");
  wire.send("four");
  EXPECT_TRUE(wire.read("]").ends_with("[four]"));
  EXPECT_EQ(status_of(*server, post("Expect: 100-continue\r\nContent-Length: 5\r\n\r\n")), "413");
}

TEST(Server, RefusesBadRequestsAndStaysWell) {
  const auto server = serve(echo, {.limits = {.header_bytes = 1000, .body_bytes = 1000}});
  const std::string chunked = post("Transfer-Encoding: chunked\r\n\r\n");
  const std::string filler(2000, '1');
  const std::vector<std::pair<std::string, const char*>> cases{
      // NOLINTNEXTLINE(bugprone-string-constructor): it is meant to be too large.
      {post("Content-Length: 9000000\r\n\r\n") + std::string(9'000'000, 'x'), "413"},
      {chunked + "3e9\r\n", "413"},
      {post("A: " + filler), "431"},
      {post("A: " + filler + "\r\n\r\n"), "431"},
      {"GET /" + filler, "431"},
      {chunked + "1;a=" + filler, "431"},
      {"\x16\x03\x01 hello", "400"},
      {"GET / HTTP/1.1\r\n\r\n", "400"},
      {"GET x HTTP/1.1\r\nHost: h\r\n\r\n", "400"},
      {post("Host: other\r\n\r\n"), "400"},
      {post("Content-Length: -1\r\n\r\n"), "400"},
      {post("Content-Length: 99999999999999999999999\r\n\r\n"), "400"},
      {post("Content-Length: 1\r\nContent-Length: 2\r\n\r\nab"), "400"},
      {post("Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n"), "400"},
      {post("Transfer-Encoding: chunked\r\nContent-Length: 1\r\n\r\n"), "400"},
      {post("Transfer-Encoding: gzip\r\n\r\n"), "400"},
      {std::string(kGet), "200"},
  };
  for (const auto& [request, status] : cases)
    EXPECT_EQ(status_of(*server, request), status) << request.substr(0, 90);
}

TEST(Server, BoundsTheMemoryOfUnfinishedRequests) {
  const auto server = serve(echo, {.limits = {.arriving_bytes = 20'000}});
  EXPECT_EQ(status_of(*server, post("Content-Length: 90000\r\n\r\n") + std::string(80'000, 'x')), "503");
  EXPECT_EQ(status_of(*server, kGet), "200");
}

TEST(Server, Answers500ForAHandlerThatFails) {
  EXPECT_EQ(status_of(*serve([](const auto&, const auto&) {}), kGet), "500");
  EXPECT_EQ(status_of(*serve([](const auto&, const auto&) { throw std::runtime_error("expected"); }), kGet),
            "500");
  const auto splitting = [](const auto&, const auto& responder) {
    responder.send({200, {{"A", "b\r\nC: d"}}});
  };
  EXPECT_EQ(status_of(*serve(splitting), kGet), "500");
}

TEST(Server, HangsUpOnIdleAndTricklingClients) {
  const auto idle = serve(echo, {.limits = {.idle_timeout = 30ms}});
  EXPECT_EQ(Wire::connect(idle->port()).read(), "");

  const auto slow = serve(echo, {.limits = {.transfer_timeout = 30ms}});
  const Wire wire = Wire::connect(slow->port());
  wire.send(post("A: "));
  int bytes = 0;
  for (; bytes < 2000 && wire.send("a"); ++bytes) std::this_thread::sleep_for(5ms);
  EXPECT_LT(bytes, 2000);
}

TEST(Server, AtItsLimitDropsTheLongestIdleButNeverOneBeingAnswered) {
  std::promise<httpd::Responder> held;
  const auto handler = [&](const httpd::Request& request, const httpd::Responder& responder) {
    request.method == "POST" ? held.set_value(responder) : responder.send({});
  };
  const auto server = serve(handler, {.limits = {.connections = 2}});
  const Wire busy = Wire::connect(server->port());
  busy.send(post("\r\n"));
  const auto responder = held.get_future().get();
  const Wire idle = Wire::connect(server->port());
  EXPECT_EQ(status_of(*server, kGet), "200");
  EXPECT_EQ(idle.read(), "");
  responder.send({.body = "late"});
  EXPECT_TRUE(busy.read("late").ends_with("late"));
}

TEST(Server, DisconnectsAStreamsClientThatFallsBehind) {
  std::promise<httpd::Stream> opened;
  std::promise<void> closed;
  const auto handler = [&](const auto&, const httpd::Responder& responder) {
    opened.set_value(responder.stream({}, [&] { closed.set_value(); }));
  };
  const auto server = serve(handler, {.limits = {.stream_buffer_bytes = 100'000}});
  const Wire wire = Wire::connect(server->port());
  wire.send(kGet);
  const auto stream = opened.get_future().get();
  int pieces = 0;
  while (pieces < 10'000 && stream.write(std::string(10'000, 'x'))) ++pieces;
  EXPECT_LT(pieces, 10'000);
  closed.get_future().wait();
}

TEST(Server, StopsGracefully) {
  std::promise<httpd::Responder> held;
  std::optional<httpd::Stream> stream;
  auto server = serve([&](const httpd::Request& request, const httpd::Responder& responder) {
    if (request.method == "POST") return held.set_value(responder);
    stream = responder.stream({.body = "event"});
  });
  const Wire idle = Wire::connect(server->port());
  Wire follower = Wire::connect(server->port());
  follower.send(kGet);
  follower.read("event\r\n");
  Wire busy = Wire::connect(server->port());
  busy.send(post("\r\n"));
  const auto responder = held.get_future().get();

  std::jthread stopper([&] { server->stop(1h); });
  EXPECT_EQ(idle.read(), "");
  EXPECT_EQ(follower.read(), "0\r\n\r\n");
  responder.send({.body = "done"});
  EXPECT_TRUE(busy.read().ends_with("Connection: close\r\n\r\ndone"));
  follower.close();
  busy.close();
  stopper.join();
  server.reset();
  EXPECT_FALSE(stream->write("after the server has gone"));
}

TEST(Server, AResponderMayOutliveIt) {
  std::promise<httpd::Responder> held;
  auto server = serve([&](const auto&, const httpd::Responder& responder) { held.set_value(responder); });
  const Wire wire = Wire::connect(server->port());
  wire.send(kGet);
  const auto responder = held.get_future().get();
  server->stop(0ms);
  server.reset();
  EXPECT_FALSE(responder.stream({}).is_open());
  EXPECT_EQ(wire.read(), "");
}

}  // namespace
}  // namespace berth::http
