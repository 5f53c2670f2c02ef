#include "client/connection.h"

#include <future>

#include "base/core/text.h"
#include "base/crypto/crypto.h"
#include "base/os/clock.h"
#include "client/classify.h"
#include "net/aws/retry.h"
#include "net/aws/sigv4.h"

namespace berth::client {
namespace {

using Kind = Failure::Kind;
using std::chrono::milliseconds;

constexpr milliseconds kLongestAttempt = std::chrono::seconds(30);

Instant now() {
  return std::chrono::steady_clock::now();
}

int attempts_allowed(const Call& call, const Failure& failure) {
  if (failure.kind == Kind::timed_out) return 2;
  if (failure.kind == Kind::throttled) return call.search ? 3 : 6;
  return failure.code.empty() ? 3 : 5;
}

Failure outcome_unknown(const Call& call, const Failure& last) {
  return {Kind::outcome_unknown, last.code,
          fmt::format("{} was sent, but whether it took effect is unknown: {}", call.action, last.message)};
}

}  // namespace

struct Connection::Attempt {
  Outcome<http::Response> outcome;
  aws::Retry retry = aws::Retry::kNever;
  bool may_have_acted = false;  // although it failed
};

Transport::Transport(http::ClientOptions options)
    : http_(std::move(options)),
      loop_([this](const std::stop_token& stop) { http_.run_until_stopped(stop); }) {}

http::Completion Transport::exchange(http::Request request) {
  const auto reply = std::make_shared<std::promise<http::Completion>>();
  std::future<http::Completion> future = reply->get_future();
  http_.post([this, reply, request = std::move(request)]() mutable {
    http_.start(std::move(request),
                [reply](http::Completion outcome) { reply->set_value(std::move(outcome)); });
  });
  return future.get();
}

Connection::Connection(Options options, aws::Session session, std::shared_ptr<Transport> transport)
    : options_(std::move(options)), session_(std::move(session)), transport_(std::move(transport)) {}

Outcome<Client> Connection::open(Options options, const Client* beside) {
  if (!(options.block_search_burst >= 1 && options.block_searches_per_second >= 0.001)) {
    return Failure{Failure::Kind::refused, "",
                   "the search budget needs a burst of 1 and a rate of 0.001 at least"};
  }
  Result<aws::Session> session = aws::Session::open({.profile = options.profile,
                                                     .region = options.region,
                                                     .endpoint_url = options.endpoint_url,
                                                     .ca_bundle = options.ca_bundle});
  if (!session) return Failure{Failure::Kind::refused, "", session.error().message};
  const http::ClientOptions trust = session->http_options();
  const bool can_share = beside != nullptr && of(*beside)->session_.http_options().ca_file == trust.ca_file;
  auto transport = can_share ? of(*beside)->transport_ : std::make_shared<Transport>(trust);
  return Client(std::make_shared<Connection>(std::move(options), *std::move(session), std::move(transport)));
}

std::string Connection::home_region() const {
  return session_.region().value_or("us-east-1");
}

Outcome<std::string> Connection::endpoint(std::string_view service, std::string_view region) const {
  // Keys meant for another server must not go to AWS because only EC2's endpoint was set.
  const bool follows_ec2 = session_.has_custom_endpoint("ec2") && !session_.has_custom_endpoint(service);
  const Result<std::string> url =
      session_.endpoint(follows_ec2 || service == "berth" ? "ec2" : service, region);
  if (!url) return Failure{Kind::refused, "", url.error().message};
  return *url;
}

std::optional<bool> Connection::known_to_be_berth() const {
  if (!session_.has_custom_endpoint("ec2")) return false;
  if (server_ == Server::unknown) return std::nullopt;
  return server_ == Server::berth;
}

Outcome<http::Response> Connection::send(Call call) {
  call.request.url.insert(0, BERTH_TRY(endpoint(call.service, call.region)));
  call.request.headers.push_back({"amz-sdk-invocation-id", random_token()});
  call.request.repeatable = call.effect == Effect::reads;

  bool may_be_done = false;
  for (int failures = 1;; ++failures) {
    BERTH_TRY(await_search_turn(call));
    Attempt last = attempt(call);
    if (last.outcome) return std::move(last.outcome);
    const Failure& failure = last.outcome.error();

    may_be_done = may_be_done || (last.may_have_acted && call.effect != Effect::reads);
    if (call.search && failure.kind == Kind::throttled) {
      const std::scoped_lock lock(mutex_);
      budget(call.region).note_throttled(*call.search, now());
    }
    const milliseconds delay = aws::Backoff{}.delay(failures);
    const bool again = last.retry != aws::Retry::kNever && failures < attempts_allowed(call, failure) &&
                       !(may_be_done && call.effect == Effect::buys_again) && now() + delay < call.deadline;
    if (!again) {
      // A server that recognises repeats would have replayed a success, so its refusal is the answer.
      const bool conclusive =
          call.effect == Effect::recognised && failure.kind == Kind::refused && !last.may_have_acted;
      return may_be_done && !conclusive ? outcome_unknown(call, failure) : failure;
    }
    std::this_thread::sleep_for(delay);
  }
}

Outcome<json::Value> Connection::read_json(Call call, std::string_view api, const json::Object& body) {
  call.request = {.method = "POST",
                  .url = "/",
                  .headers = {{"Content-Type", "application/x-amz-json-1.1"},
                              {"X-Amz-Target", fmt::format("{}.{}", api, call.action)}},
                  .body = json::compact(body)};
  Result<json::Value> reply = json::parse(BERTH_TRY(send(call)).body);
  if (!reply) return garbled(call, reply.error().message);
  return *std::move(reply);
}

Outcome<> Connection::sign(http::Request& request, const Call& call) const {
  const Result<aws::Credentials> credentials = session_.credentials();
  if (!credentials) return Failure{Kind::denied, "", credentials.error().message};
  const Result<> signature = aws::sign(request, *credentials, call.region, call.service, os::wall_time());
  if (!signature) return Failure{Kind::refused, "", signature.error().message};
  return {};
}

Connection::Attempt Connection::attempt(const Call& call) {
  http::Request request = call.request;
  if (const Outcome<> signature = sign(request, call); !signature) return {signature.error()};

  const Instant started = now();
  const auto left = std::chrono::ceil<milliseconds>(call.deadline - started);
  if (left <= milliseconds(0)) return {Failure{Kind::timed_out, "", "no time was left for " + call.action}};
  request.timeout =
      call.is_slow || call.effect == Effect::buys_again ? left : std::min(left, kLongestAttempt);

  http::Completion reply = transport_->exchange(std::move(request));
  if (options_.trace) {
    options_.trace(fmt::format("{} {}: {} in {} ms", call.region, call.action,
                               reply ? fmt::format("HTTP {}", reply->status) : reply.error().message,
                               std::chrono::floor<milliseconds>(now() - started).count()));
  }
  if (!reply)
    return {failure_of(reply.error()), aws::classify(reply.error()), reply.error().may_have_been_sent};

  if (http::find_header(reply->headers, "Server") == "berth" ||
      http::find_header(reply->headers, "x-berth-server")) {
    server_ = Server::berth;
  } else if (Server unknown = Server::unknown; reply->ok() && call.service == "ec2") {
    server_.compare_exchange_strong(unknown, Server::other);
  }
  if (reply->ok()) return {*std::move(reply)};
  auto [failure, retry] = verdict_on(*reply, call.service, call.action, session_, server_ == Server::berth);
  // Only a refusal in the server's own words shows that nothing was done. A proxy's page shows nothing.
  const bool turned_down = failure.kind == Kind::throttled || failure.no_capacity() ||
                           (retry == aws::Retry::kNever && !failure.code.empty() && reply->status < 500);
  return {std::move(failure), retry, !turned_down};
}

SearchBudget& Connection::budget(const std::string& region) {
  return budgets_.try_emplace(region, options_.block_search_burst, options_.block_searches_per_second, now())
      .first->second;
}

Outcome<> Connection::await_search_turn(const Call& call) {
  while (call.search && server_ != Server::berth) {
    std::unique_lock lock(mutex_);
    const std::optional<Instant> turn = budget(call.region).take(*call.search, now());
    lock.unlock();
    if (!turn) break;
    if (*call.search == SearchPriority::if_spare || *turn >= call.deadline) {
      return Failure{Kind::throttled, "",
                     "the allowance of block searches is spent; it refills within a minute"};
    }
    std::this_thread::sleep_until(*turn);
  }
  return {};
}

std::string random_token() {
  const std::string hex = to_hex(crypto::random_bytes(16));
  return fmt::format("{}-{}-4{}-a{}-{}", hex.substr(0, 8), hex.substr(8, 4), hex.substr(13, 3),
                     hex.substr(17, 3), hex.substr(20));
}

Failure garbled(const Call& call, std::string_view why) {
  const Failure failure{Kind::unreachable, "",
                        fmt::format("the reply to {} made no sense: {}", call.action, why)};
  return call.effect == Effect::reads ? failure : outcome_unknown(call, failure);
}

}  // namespace berth::client
