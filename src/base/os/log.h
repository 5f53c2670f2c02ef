#pragma once

#include <concepts>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

// One line for each record, written whole, from any thread:
//
//   log::info("node failed", {{"node", name}, {"instances", 3}});
//   time=2027-01-01T11:30:00.000Z level=info msg="node failed" node=gpu-7 instances=3
//
// Values are escaped, so no input can forge a line or drive a terminal.
namespace berth::log {

enum class Level { kDebug, kInfo, kWarning, kError };
enum class Format { kLogfmt, kJson };

struct Options {
  Level level = Level::kInfo;
  Format format = Format::kLogfmt;
  // Gets each line with its newline, one call at a time. By default lines go to stderr.
  std::function<void(std::string_view line)> sink;
};

void configure(Options options);

// "debug", "info", "warning" or "error".
std::optional<Level> parse_level(std::string_view name);

bool enabled(Level level);

struct Field {
  Field(std::string_view name, std::string_view text) : key(name), value(text) {}
  template <std::integral T>
  Field(std::string_view name, T number) : key(name), value(std::to_string(number)), is_text(false) {
    if constexpr (std::same_as<T, bool>) value = number ? "true" : "false";
  }

  std::string_view key;
  std::string value;
  bool is_text = true;
};

using Fields = std::initializer_list<Field>;

void write(Level level, std::string_view message, Fields fields = {});
void debug(std::string_view message, Fields fields = {});
void info(std::string_view message, Fields fields = {});
void warning(std::string_view message, Fields fields = {});
void error(std::string_view message, Fields fields = {});

}  // namespace berth::log
