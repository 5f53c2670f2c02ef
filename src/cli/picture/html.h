#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

#include "cli/output/terminal.h"

namespace berth::cli {

// A piece of a page. Markup can come only from a constant, so nobody's text can become markup:
// Html("<b>{}</b>", text) escapes every argument that is not itself Html. An attribute needs double quotes.
class Html {
  template <typename>
  using Escaped = std::string;

 public:
  struct Constant {
    consteval Constant(const char* text) : markup(text) {}
    std::string_view markup;
  };

  Html() = default;
  explicit Html(Constant constant) : markup_(constant.markup) {}

  template <typename First, typename... Rest>
  Html(fmt::format_string<std::string, Escaped<Rest>...> pattern, const First& first, const Rest&... rest)
      : markup_(fmt::format(pattern, escape(first), escape(rest)...)) {}

  Html& operator+=(const Html& more) {
    markup_ += more.markup_;
    return *this;
  }

  const std::string& markup() const { return markup_; }

 private:
  static std::string escape(const Html& html) { return html.markup_; }

  template <typename Value>
  static std::string escape(const Value& value) {
    std::string out;
    for (const char letter : printable(fmt::format("{}", value))) {
      const bool is_markup = std::string_view("&<>\"").find(letter) != std::string_view::npos;
      out += is_markup ? fmt::format("&#{};", int{letter}) : std::string(1, letter);
    }
    return out;
  }

  std::string markup_;
};

}  // namespace berth::cli
