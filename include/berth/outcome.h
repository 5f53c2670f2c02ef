#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

namespace berth {
struct Error;
}

namespace berth::client {

// Why a call gave no answer. Unless the kind is `outcome_unknown`, it changed nothing.
struct Failure {
  enum class Kind : std::uint8_t {
    refused,          // understood and turned down: no capacity, a bad parameter, an unknown id
    denied,           // no credentials, bad ones, or no permission
    unsupported,      // this region or server does not offer it
    throttled,        // still asked to slow down after retries
    timed_out,        // the deadline passed
    unreachable,      // no connection, a server fault, or a reply that made no sense
    outcome_unknown,  // a change was sent and may have been made: look before trying again
  };

  Kind kind = Kind::refused;
  std::string code;     // the server's, such as "InsufficientInstanceCapacity"; empty if it gave none
  std::string message;  // for people; never holds a secret

  // Whether it was refused for want of free capacity, so that another time or zone may do.
  bool no_capacity() const;

  operator Error() const;  // NOLINT(google-explicit-constructor): lets the berth program pass it on
};

// "denied", "timed out", ...
std::string_view to_string(Failure::Kind kind);

// A value or a Failure, in the manner of std::expected. Reading the one that is not there throws
// std::bad_variant_access.
template <typename T = std::monostate>
class [[nodiscard]] Outcome {
 public:
  using value_type = T;

  // NOLINTBEGIN(google-explicit-constructor): a function returns either as it is.
  Outcome() = default;
  Outcome(T value) : state_(std::move(value)) {}
  Outcome(Failure failure) : state_(std::move(failure)) {}
  template <template <typename> typename Unexpected>
  Outcome(Unexpected<Failure> failure) : state_(std::move(failure).value()) {}
  // NOLINTEND(google-explicit-constructor)

  explicit operator bool() const { return state_.index() == 0; }

  T& operator*() & { return std::get<0>(state_); }
  const T& operator*() const& { return std::get<0>(state_); }
  T&& operator*() && { return std::get<0>(std::move(state_)); }
  T* operator->() { return &**this; }
  const T* operator->() const { return &**this; }

  const Failure& error() const& { return std::get<1>(state_); }
  Failure&& error() && { return std::get<1>(std::move(state_)); }

 private:
  std::variant<T, Failure> state_;
};

}  // namespace berth::client
