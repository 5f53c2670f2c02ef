#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <type_traits>

#include "base/os/wakeup.h"
#include "server/reads/workers.h"
#include "server/sso/settings.h"
#include "service/identity/users.h"

namespace berth::service {
class Service;
}

namespace berth::server::sso {

// The threads that wait for the identity provider, so that neither the listener nor the writer ever does. One
// of them confirms every login again before its access runs out. Thread-safe.
class SingleSignOn {
 public:
  // Each has threads of its own, so that strangers cannot hold up those who have a login.
  enum class Lane : std::uint8_t { strangers, logins, settings };

  explicit SingleSignOn(service::Service& service);
  SingleSignOn(const SingleSignOn&) = delete;
  SingleSignOn& operator=(const SingleSignOn&) = delete;
  ~SingleSignOn() { stop(); }

  // Gives up what is being asked of the provider, and waits for every task.
  void stop();

  // False if too many tasks are waiting.
  bool start(Lane lane, std::function<void()> task);

  void note_new_settings();

  // It keeps what it has learnt for as long as the settings stay the same.
  std::shared_ptr<oidc::Provider> provider_for(const Settings& settings);

  // The rest block, and so are for tasks.

  // Runs a job on the writer, and waits until that is durable. The audit trail names `user`, or else nobody.
  template <typename Job, typename Outcome = std::invoke_result_t<Job, Work&>>
  Outcome on_writer(std::string_view action, const Job& job, const service::UserId& user = {}) {
    std::optional<Outcome> outcome;
    BERTH_TRY(await_writer(action, user, [&](Work& work) { return outcome.emplace(job(work)).has_value(); }));
    return *std::move(outcome);
  }

  // Asks the provider about a login, if that is due. Fails only if its access is as it was.
  ApiResult<> confirm(const std::string& login_id);

  // Whether a provider answers to these settings.
  ApiResult<> try_out(const Settings& settings);

 private:
  ApiResult<> await_writer(std::string_view action, const service::UserId& user,
                           const std::function<bool(Work&)>& job);
  void keep_confirming(const std::stop_token& stop);
  ApiResult<std::chrono::milliseconds> confirm_all(const std::stop_token& stop);

  service::Service& service_;
  std::stop_source stopping_;
  std::mutex mutex_;
  os::Wakeup new_settings_;
  std::shared_ptr<oidc::Provider> provider_;
  // A provider may take a refresh token's second use for theft, so a login is refreshed by one thread at a
  // time.
  std::array<std::mutex, 64> refreshing_;
  Workers workers_;
  std::jthread confirmer_;
};

// Never says that someone lacks access when the provider has not said so.
rest::ApiError error_for(const oidc::Failure& failure);

template <typename T>
ApiResult<T> answered(oidc::Asked<T> asked) {
  if (!asked) return tl::unexpected(error_for(asked.error()));
  if constexpr (std::is_void_v<T>) {
    return {};
  } else {
    return *std::move(asked);
  }
}

}  // namespace berth::server::sso
