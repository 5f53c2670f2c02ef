#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include "base/json/json.h"
#include "berth/client.h"
#include "client/search_budget.h"
#include "client/try.h"
#include "net/aws/session.h"
#include "net/http/client.h"

namespace berth::client {

// What a second copy of a request would do.
enum class Effect : std::uint8_t {
  reads,
  recognised,  // nothing: the server knows it by its token or invocation id, and repeats its answer
  settles,     // no harm, but it may be refused because the first copy worked, as with cancelling
  buys_again,
};

struct Call {
  std::string service;  // as in signatures
  std::string region;
  std::string action;     // for messages
  http::Request request;  // its url holds only the path and query
  Effect effect = Effect::reads;
  Instant deadline;
  bool is_slow = false;                  // one attempt may take until the deadline
  std::optional<SearchPriority> search;  // set if it draws on the search budget
};

// An answer that is asked for until it has come once. Thread-safe.
template <typename T>
class Remembered {
 public:
  Outcome<T> get(const std::function<Outcome<T>()>& ask) {
    if (const std::scoped_lock lock(mutex_); answer_) return *answer_;
    T answer = BERTH_TRY(ask());
    const std::scoped_lock lock(mutex_);
    return answer_.emplace(std::move(answer));
  }

 private:
  std::mutex mutex_;
  std::optional<T> answer_;
};

// One thread that drives every socket, so that requests share kept connections and one parsed CA bundle.
// Thread-safe.
class Transport {
 public:
  explicit Transport(http::ClientOptions options);

  http::Completion exchange(http::Request request);

 private:
  http::Client http_;
  std::jthread loop_;  // last, so that it stops first
};

// What a Client and its copies share: signing, retries and a Transport. Thread-safe.
class Connection {
 public:
  Connection(Options options, aws::Session session, std::shared_ptr<Transport> transport);

  // Client::open(). The new client uses the transport of `beside`, if they trust the same certificates.
  static Outcome<Client> open(Options options, const Client* beside = nullptr);

  static const std::shared_ptr<Connection>& of(const Client& client) { return client.connection_; }
  static Client as_client(std::shared_ptr<Connection> connection) { return Client(std::move(connection)); }

  // Gives a 2xx response, or says why there is none.
  Outcome<http::Response> send(Call call);

  // One read from a service that speaks AWS's JSON protocol. `api` is the first part of X-Amz-Target.
  Outcome<json::Value> read_json(Call call, std::string_view api, const json::Object& body);

  Outcome<> sign(http::Request& request, const Call& call) const;

  const Options& options() const { return options_; }
  const aws::Session& session() const { return session_; }
  Instant deadline_from_now() const { return std::chrono::steady_clock::now() + options_.timeout; }

  // Where to ask questions that any region can answer.
  std::string home_region() const;
  Outcome<std::string> endpoint(std::string_view service, std::string_view region) const;

  // Whether the server is Berth's, once a reply has shown it.
  std::optional<bool> known_to_be_berth() const;

  Remembered<Identity> identity;
  Remembered<std::vector<std::string>> regions;

 private:
  struct Attempt;
  enum class Server : std::uint8_t { unknown, berth, other };

  Attempt attempt(const Call& call);
  Outcome<> await_search_turn(const Call& call);
  SearchBudget& budget(const std::string& region);  // with mutex_ held

  const Options options_;
  const aws::Session session_;
  const std::shared_ptr<Transport> transport_;
  std::atomic<Server> server_ = Server::unknown;

  std::mutex mutex_;
  std::map<std::string, SearchBudget> budgets_;
};

// A random UUID, for invocation ids and client tokens.
std::string random_token();

// For a reply that cannot be read.
Failure garbled(const Call& call, std::string_view why);

}  // namespace berth::client
