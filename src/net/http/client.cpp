#include "net/http/client.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "base/core/invariant.h"
#include "net/http/transfer.h"

namespace berth::http {

using Kind = TransportError::Kind;

class Client::Loop {
 public:
  explicit Loop(ClientOptions options) : options_(std::move(options)) {}
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;

  ~Loop() {
    for (const auto& [id, exchange] : exchanges_)
      curl_multi_remove_handle(multi_, exchange.transfer->handle());
    exchanges_.clear();
    if (multi_ != nullptr) curl_multi_cleanup(multi_);
  }

  Id start(Request request, std::function<void(Completion)> done) {
    CURLM* const engine = multi();
    auto transfer = std::make_unique<Transfer>(std::move(request), options_);
    const Id id = next_id_++;
    if (const auto prepared = transfer->prepare(); !prepared) {
      const TransportError failure = transfer->failure(Kind::kInvalidRequest, prepared.error().message);
      finished_.push_back({std::move(done), tl::unexpected(failure)});
      return id;
    }
    invariant(curl_multi_add_handle(engine, transfer->handle()) == CURLM_OK,
              "no exchange is started from within on_data");
    exchanges_.emplace(id, Exchange{std::move(transfer), std::move(done)});
    return id;
  }

  Id after(std::chrono::milliseconds delay, Task task) {
    timers_.emplace(std::pair(Clock::now() + delay, next_id_), std::move(task));
    return next_id_++;
  }

  void cancel(Id id) {
    std::erase_if(timers_, [id](const auto& timer) { return timer.first.second == id; });
    if (const auto found = exchanges_.find(id); found != exchanges_.end()) {
      abandon(found, Kind::kCancelled, "the request was cancelled");
    }
  }

  void cancel_all() {
    timers_.clear();
    while (!exchanges_.empty()) cancel(exchanges_.begin()->first);
  }

  void post(Task task) {
    const std::scoped_lock lock(mutex_);
    posted_.push_back(std::move(task));
    if (multi_ != nullptr) curl_multi_wakeup(multi_);
  }

  bool idle() {
    const std::scoped_lock lock(mutex_);
    return exchanges_.empty() && timers_.empty() && finished_.empty() && posted_.empty();
  }

  // Works until `is_done`. After a stop request, `on_stop` comes before each further step.
  void run(const std::stop_token& stop, const std::function<bool()>& is_done, const Task& on_stop) {
    invariant(!std::exchange(running_, true), "a client's callback does not wait on that client");
    const std::stop_callback wake(stop, [this] { post([] {}); });
    while (!is_done()) {
      if (stop.stop_requested()) on_stop();
      if (!exchanges_.empty()) transfer_data();
      if (!call_back() && !is_done()) wait();
    }
    running_ = false;
  }

 private:
  struct Exchange {
    std::unique_ptr<Transfer> transfer;
    std::function<void(Completion)> done;
  };
  struct Finished {
    std::function<void(Completion)> done;
    Completion outcome;
  };
  using Exchanges = std::map<Id, Exchange>;

  CURLM* multi() {
    if (multi_ != nullptr) return multi_;
    static const CURLcode kInitialised = curl_global_init(CURL_GLOBAL_DEFAULT);
    const std::scoped_lock lock(mutex_);
    multi_ = curl_multi_init();
    invariant(kInitialised == CURLE_OK && multi_ != nullptr, "libcurl starts");
    // By default the pool shrinks as exchanges finish, dropping what the next round would use.
    constexpr long kKeptConnections = 128;
    curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, kKeptConnections);
    return multi_;
  }

  void end(Exchanges::iterator exchange, Completion outcome) {
    invariant(curl_multi_remove_handle(multi_, exchange->second.transfer->handle()) == CURLM_OK,
              "no exchange is cancelled from within on_data");
    finished_.push_back({std::move(exchange->second.done), std::move(outcome)});
    exchanges_.erase(exchange);
  }

  void abandon(Exchanges::iterator exchange, Kind kind, std::string_view cause) {
    end(exchange, tl::unexpected(exchange->second.transfer->failure(kind, cause)));
  }

  void transfer_data() {
    int count = 0;
    curl_multi_perform(multi_, &count);
    while (const CURLMsg* message = curl_multi_info_read(multi_, &count)) {
      const auto exchange = std::ranges::find(exchanges_, message->easy_handle, [](const auto& entry) {
        return entry.second.transfer->handle();
      });
      end(exchange, exchange->second.transfer->finish(message->data.result));
    }
    const auto now = Clock::now();
    for (auto next = exchanges_.begin(); next != exchanges_.end();) {
      const auto exchange = next++;
      if (exchange->second.transfer->idle_deadline() <= now) {
        abandon(exchange, Kind::kTimedOut, "the server was silent for too long");
      }
    }
  }

  // Calls what is due, and says whether anything was. What those calls add waits for the next step.
  bool call_back() {
    std::vector<Task> posted;
    {
      const std::scoped_lock lock(mutex_);
      posted.swap(posted_);
    }
    auto finished = std::exchange(finished_, {});
    bool called = !posted.empty() || !finished.empty();
    for (auto& [done, outcome] : finished) done(std::move(outcome));
    for (const auto& task : posted) task();
    for (const auto now = Clock::now(); !timers_.empty() && timers_.begin()->first.first < now;
         called = true) {
      timers_.extract(timers_.begin()).mapped()();
    }
    return called;
  }

  void wait() {
    const auto now = Clock::now();
    auto until = now + std::chrono::minutes(1);
    if (!timers_.empty()) until = std::min(until, timers_.begin()->first.first);
    for (const auto& [id, exchange] : exchanges_) until = std::min(until, exchange.transfer->idle_deadline());
    if (multi_ == nullptr) {
      multi();  // A post() made before now could not wake it, so look again first.
      return;
    }
    const auto pause = std::chrono::ceil<std::chrono::milliseconds>(std::max(until, now) - now);
    curl_multi_poll(multi_, nullptr, 0, static_cast<int>(pause.count()), nullptr);
  }

  ClientOptions options_;
  Id next_id_ = 1;
  bool running_ = false;
  Exchanges exchanges_;
  std::vector<Finished> finished_;
  std::map<std::pair<Clock::time_point, Id>, Task> timers_;

  std::mutex mutex_;  // Guards posted_, and multi_ against other threads.
  std::vector<Task> posted_;
  CURLM* multi_ = nullptr;
};

Client::Client(ClientOptions options) : loop_(std::make_unique<Loop>(std::move(options))) {}
Client::Client(Client&&) noexcept = default;
Client& Client::operator=(Client&&) noexcept = default;
Client::~Client() = default;

Completion Client::send(Request request, const std::stop_token& stop) {
  Completion outcome;
  bool done = false;
  const Id id = start(std::move(request), [&](Completion result) {
    outcome = std::move(result);
    done = true;
  });
  loop_->run(stop, [&] { return done; }, [&] { cancel(id); });
  return outcome;
}

Client::Id Client::start(Request request, std::function<void(Completion)> done) {
  return loop_->start(std::move(request), std::move(done));
}

Client::Id Client::after(std::chrono::milliseconds delay, Task task) {
  return loop_->after(delay, std::move(task));
}

void Client::cancel(Id id) {
  loop_->cancel(id);
}

void Client::post(Task task) {
  loop_->post(std::move(task));
}

void Client::run(const std::stop_token& stop) {
  loop_->run(stop, [&] { return loop_->idle(); }, [&] { loop_->cancel_all(); });
}

void Client::run_until_stopped(const std::stop_token& stop) {
  loop_->run(stop, [&] { return stop.stop_requested() && loop_->idle(); }, [&] { loop_->cancel_all(); });
}

Completion send(Request request, ClientOptions options, const std::stop_token& stop) {
  return Client(std::move(options)).send(std::move(request), stop);
}

}  // namespace berth::http
