#pragma once

#include <fmt/format.h>
#include <string>
#include <tl/expected.hpp>
#include <utility>

namespace berth {

// A failure that a person can act on: the message names the cause and, where there is one, the fix.
struct Error {
  std::string message;
};

// A value or the reason why there is none. Ignoring one is a compile error.
template <typename T = void, typename E = Error>
class [[nodiscard]] Result : public tl::expected<T, E> {
 public:
  using tl::expected<T, E>::expected;
};

template <typename... Args>
tl::unexpected<Error> fail(fmt::format_string<Args...> format, Args&&... args) {
  return tl::unexpected(Error{fmt::format(format, std::forward<Args>(args)...)});
}

namespace detail {
template <typename T, typename E>
T unwrap(Result<T, E>&& result) {
  if constexpr (!std::is_void_v<T>) return *std::move(result);
}
}  // namespace detail

}  // namespace berth

// Gives the value of a Result, or returns its error from the enclosing function.
#define BERTH_TRY(...) BERTH_TRY_AS(BERTH_JOIN(berth_result_, __COUNTER__), __VA_ARGS__)
#define BERTH_JOIN(a, b) BERTH_JOIN_EXPANDED(a, b)
#define BERTH_JOIN_EXPANDED(a, b) a##b
// NOLINTBEGIN(bugprone-macro-parentheses): `name` is declared, not evaluated.
#define BERTH_TRY_AS(name, ...)                                \
  ({                                                           \
    auto name = (__VA_ARGS__);                                 \
    if (!name) return tl::unexpected(std::move(name).error()); \
    ::berth::detail::unwrap(std::move(name));                  \
  })
// NOLINTEND(bugprone-macro-parentheses)
