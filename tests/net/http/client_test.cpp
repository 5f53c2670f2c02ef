#include "net/http/client.h"

#include <future>
#include <thread>

#include "base/os/scratch.h"
#include "net/http/loopback.h"
#include "net/http/url.h"

namespace berth::http {
namespace {

using namespace std::chrono_literals;
using Kind = TransportError::Kind;

const ClientOptions kDirect{.use_proxy = false};
constexpr std::string_view kEmptyReply = "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";

TEST(Url, SplitsIntoParts) {
  const Url url = parse_url("HTTPS://Example.com:443/a%20b?x=1/2#top").value();
  EXPECT_EQ(url.origin(), "https://example.com");
  EXPECT_EQ(url.target(), "/a%20b?x=1/2");
  EXPECT_EQ(parse_url("http://[::1]:8773?q").value().authority(), "[::1]:8773");
  EXPECT_EQ(parse_url("http://[::1]").value().host, "::1");
  for (const char* text : {"", "host:80", "ftp://host", "http://", "http://a@b", "http://a:0",
                           "http://a:65536", "http://a:", "http://a b", "http://a/\r\n", "http://::1",
                           "http://[x]", "http://a\\b", "http://%61"}) {
    EXPECT_FALSE(parse_url(text)) << text;
  }
}

TEST(Url, KnowsLoopbackWithoutResolving) {
  for (const char* host : {"localhost", "127.0.0.1", "127.9.9.9", "::1", "::ffff:127.0.0.1"}) {
    EXPECT_TRUE(is_loopback(host)) << host;
  }
  for (const char* host :
       {"", "0.0.0.0", "::", "128.0.0.1", "127.0.0.1.example.com", "localhost.example.com"}) {
    EXPECT_FALSE(is_loopback(host)) << host;
  }
}

TEST(Url, EncodesAndDecodesForms) {
  EXPECT_EQ(encode_form({{"a b", "é+&=~"}, {"c", ""}}), "a%20b=%C3%A9%2B%26%3D~&c=");
  EXPECT_EQ(decode_form("a+b=%c3%A9=&&c"), (Form{{"a b", "é="}, {"c", ""}}));
  EXPECT_EQ(percent_decode("a+%2F"), "a+/");
  for (const char* text : {"%", "a=%4", "a=%zz"}) EXPECT_FALSE(decode_form(text)) << text;
}

TEST(Client, SendsAnyMethodAndKeepsItsConnection) {
  const auto server = serve(echo);
  Client client(kDirect);
  for (const char* method : {"POST", "PUT", "PATCH", "DELETE"}) {
    const Request request{
        .method = method, .url = server->url() + "/a/../b?c", .body = "d", .repeatable = true};
    EXPECT_EQ(client.send(request).value().body, fmt::format("{} /a/../b c [d]", method));
  }
  EXPECT_EQ(
      find_header(client.send({.method = "HEAD", .url = server->url()}).value().headers, "content-length"),
      "10");
  EXPECT_EQ(server->connection_count(), 1U);
}

TEST(Client, HasManyRequestsInFlightAtOnce) {
  constexpr std::size_t kCount = 50;
  std::vector<httpd::Responder> waiting;
  const auto server = serve([&](const auto&, httpd::Responder responder) {
    waiting.push_back(std::move(responder));
    if (waiting.size() < kCount) return;
    for (const auto& each : waiting) each.send({});
  });
  Client client(kDirect);
  std::size_t answered = 0;
  for (std::size_t i = 0; i < kCount; ++i) {
    client.start({.url = server->url()}, [&](const Completion& outcome) { answered += outcome ? 1 : 0; });
  }
  client.run();
  EXPECT_EQ(answered, kCount);
}

TEST(Client, NeverResendsAPurchaseWhoseReplyIsLost) {
  const Wire listener = Wire::bind();
  listener.listen();
  std::jthread server([&] {
    const Wire kept = listener.accept();
    kept.read("\r\n\r\n");
    kept.send(kEmptyReply);
    EXPECT_TRUE(listener.accept().read("buy").starts_with("POST")) << "it has a connection of its own";
    EXPECT_EQ(kept.read(), "") << "and is not sent on the kept one";
  });
  Client client(kDirect);
  ASSERT_TRUE(client.send({.url = listener.url()}));
  const TransportError failure =
      client.send({.method = "POST", .url = listener.url(), .body = "buy"}).error();
  EXPECT_EQ(failure.kind, Kind::kBroken);
  EXPECT_TRUE(failure.may_have_been_sent);
}

TEST(Client, ResendsAReadWhenItsKeptConnectionDies) {
  const Wire listener = Wire::bind();
  listener.listen();
  std::jthread server([&] {
    Wire kept = listener.accept();
    kept.read("one");
    kept.send(kEmptyReply);
    kept.read("two");
    kept.close();
    const Wire fresh = listener.accept();
    fresh.read("two");
    fresh.send(kEmptyReply);
  });
  Client client(kDirect);
  for (const char* body : {"one", "two"}) {
    EXPECT_TRUE(client.send({.method = "POST", .url = listener.url(), .body = body, .repeatable = true}));
  }
}

TEST(Client, KnowsWhenNothingWasSent) {
  const Wire closed = Wire::bind();
  const auto unsent = [](const Completion& outcome) {
    EXPECT_FALSE(outcome.error().may_have_been_sent);
    EXPECT_EQ(outcome.error().message.find("secret"), std::string::npos);
    return outcome.error().kind;
  };
  EXPECT_EQ(unsent(send({.url = closed.url() + "/secret"}, kDirect)), Kind::kConnect);
  EXPECT_EQ(unsent(send({.url = "secret"}, kDirect)), Kind::kInvalidRequest);
  EXPECT_EQ(unsent(send({.url = closed.url(), .headers = {{"A", "secret\r\nB: c"}}}, kDirect)),
            Kind::kInvalidRequest);
  const ClientOptions guarded{.use_proxy = false, .allow_address = [](auto ip) { return ip != "127.0.0.1"; }};
  EXPECT_EQ(unsent(send({.url = closed.url()}, guarded)), Kind::kInvalidRequest);
}

TEST(Client, GivesUpOnSilenceOrAtAStopRequest) {
  const Wire silent = Wire::bind();
  silent.listen();
  EXPECT_EQ(send({.url = silent.url(), .timeout = 30ms}, kDirect).error().kind, Kind::kTimedOut);
  EXPECT_EQ(send({.url = silent.url(), .timeout = 0ms, .idle_timeout = 30ms}, kDirect).error().kind,
            Kind::kTimedOut);

  std::stop_source stop;
  std::optional<httpd::Responder> unanswered;
  const auto server = serve([&](const auto&, httpd::Responder responder) {
    unanswered = std::move(responder);
    stop.request_stop();
  });
  const TransportError failure =
      send({.url = server->url(), .timeout = 0ms}, kDirect, stop.get_token()).error();
  EXPECT_EQ(failure.kind, Kind::kCancelled);
  EXPECT_TRUE(failure.may_have_been_sent);
  server->stop(0ms);
}

TEST(Client, FollowsNoRedirectAndBoundsTheReply) {
  const auto server =
      serve([](const auto&, const auto& responder) { responder.send({302, {{"Location", "/"}}, "four"}); });
  EXPECT_EQ(send({.url = server->url(), .max_response_bytes = 4}, kDirect).value().status, 302);
  EXPECT_EQ(send({.url = server->url(), .max_response_bytes = 3}, kDirect).error().kind, Kind::kTooLarge);
}

TEST(Client, StreamsUntilTheReaderHasHadEnough) {
  std::promise<httpd::Stream> opened;
  std::promise<void> closed;
  const auto server = serve([&](const auto&, const httpd::Responder& responder) {
    opened.set_value(responder.stream({.body = "a"}, [&] { closed.set_value(); }));
  });
  const auto stream = opened.get_future().share();
  std::string seen;
  const auto read = [&](std::string_view piece) {
    seen += piece;
    return seen.size() < 3 && stream.get().write("b");
  };
  EXPECT_TRUE(send({.url = server->url(), .max_response_bytes = 1, .on_data = read}, kDirect));
  EXPECT_EQ(seen, "abb");
  closed.get_future().wait();
  EXPECT_FALSE(stream.get().write("c"));
}

TEST(Client, RunsDelayedAndPostedTasks) {
  Client client;
  std::string order;
  client.after(5ms, [&] { order += 'b'; });
  client.cancel(client.after(1h, [&] { order += 'x'; }));
  client.post([&] { order += 'a'; });
  client.run();
  EXPECT_EQ(order, "ab");

  std::promise<void> ran;
  const std::jthread worker([&](const std::stop_token& stop) { client.run_until_stopped(stop); });
  client.post([&] {
    client.after(1h, [] {});
    ran.set_value();
  });
  ran.get_future().wait();
}

httpd::Options certified(const os::Scratch& scratch, const std::string& name) {
  const httpd::Options options{.tls_certificate_file = scratch.path(name),
                               .tls_key_file = scratch.path(name + ".key")};
  auto argv = os::split_words(
                  "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test "
                  "-addext subjectAltName=IP:127.0.0.1")
                  .value();
  argv.insert(argv.end(), {"-out", options.tls_certificate_file, "-keyout", options.tls_key_file});
  EXPECT_TRUE(os::run({.argv = argv}).value().succeeded());
  return options;
}

TEST(Tls, TrustsOnlyTheGivenAuthority) {
  const os::Scratch scratch;
  const auto server = serve(echo, certified(scratch, "ours"));
  certified(scratch, "theirs");
  const Request request{.method = "POST", .url = server->url(), .body = std::string(200'000, 'x')};
  EXPECT_EQ(send(request, {.ca_file = scratch.path("ours"), .use_proxy = false}).value().body,
            "POST /  [" + request.body + "]");
  EXPECT_TRUE(send(request, {.ca_pem = scratch.read("ours"), .use_proxy = false}));
  EXPECT_TRUE(send(request, {.skip_tls_verification = true, .use_proxy = false}));
  for (const ClientOptions& options :
       {kDirect, ClientOptions{.ca_pem = scratch.read("theirs"), .use_proxy = false}}) {
    const TransportError failure = send(request, options).error();
    EXPECT_EQ(failure.kind, Kind::kTls);
    EXPECT_FALSE(failure.may_have_been_sent);
  }
}

TEST(Tls, CarriesAStreamToItsEnd) {
  const os::Scratch scratch;
  const auto server =
      serve([](const auto&, const auto& responder) { responder.stream({.body = "a"}).write("b"); },
            certified(scratch, "ours"));
  EXPECT_EQ(send({.url = server->url()}, {.ca_file = scratch.path("ours"), .use_proxy = false}).value().body,
            "ab");
}

TEST(Tls, RefusesAKeyOfAnotherCertificate) {
  const os::Scratch scratch;
  httpd::Options options = certified(scratch, "ours");
  options.tls_key_file = certified(scratch, "theirs").tls_key_file;
  EXPECT_NE(httpd::Server::start(options, echo).error().message.find("is not the private key of"),
            std::string::npos);
}

}  // namespace
}  // namespace berth::http
