#include "base/os/log.h"

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <mutex>
#include <utility>

#include "base/core/time.h"
#include "base/core/unicode.h"

namespace berth::log {
namespace {

constexpr std::array<std::string_view, 4> kLevelNames{"debug", "info", "warning", "error"};

struct Logger {
  std::atomic<Level> level = Level::kInfo;
  std::atomic<Format> format = Format::kLogfmt;
  std::mutex mutex;
  std::function<void(std::string_view)> sink;
};

Logger& logger() {
  static Logger instance;
  return instance;
}

std::string timestamp() {
  const auto now = std::chrono::floor<std::chrono::milliseconds>(std::chrono::system_clock::now());
  const Time second = std::chrono::floor<Duration>(now);
  std::string text = format_time(second);
  return text.insert(text.size() - 1, fmt::format(".{:03}", (now - second).count()));
}

bool is_bare_word(std::string_view text) {
  const auto plain = [](char c) { return c > ' ' && c <= '~' && c != '"' && c != '=' && c != '\\'; };
  return !text.empty() && std::ranges::all_of(text, plain);
}

void append_field(std::string& line, Format format, const Field& field) {
  const bool json = format == Format::kJson;
  if (json) {
    line += line.empty() ? '{' : ',';
    append_json_string(line, field.key);
    line += ':';
  } else {
    line.append(line.empty() ? "" : " ").append(field.key).append("=");
  }
  if (field.is_text && (json || !is_bare_word(field.value))) {
    append_json_string(line, field.value);
  } else {
    line += field.value;
  }
}

}  // namespace

void configure(Options options) {
  const std::scoped_lock lock(logger().mutex);
  logger().level = options.level;
  logger().format = options.format;
  logger().sink = std::move(options.sink);
}

std::optional<Level> parse_level(std::string_view name) {
  const auto* const found = std::ranges::find(kLevelNames, name);
  if (found == kLevelNames.end()) return std::nullopt;
  return static_cast<Level>(found - kLevelNames.begin());
}

bool enabled(Level level) {
  return level >= logger().level;
}

void write(Level level, std::string_view message, Fields fields) {
  if (!enabled(level)) return;
  const Format format = logger().format;
  std::string line;
  append_field(line, format, {"time", timestamp()});
  append_field(line, format, {"level", kLevelNames.at(static_cast<std::size_t>(level))});
  append_field(line, format, {"msg", message});
  for (const Field& field : fields) append_field(line, format, field);
  line += format == Format::kJson ? "}\n" : "\n";

  const std::scoped_lock lock(logger().mutex);
  if (logger().sink) {
    logger().sink(line);
  } else {
    static_cast<void>(std::fwrite(line.data(), 1, line.size(), stderr));
  }
}

void debug(std::string_view message, Fields fields) {
  write(Level::kDebug, message, fields);
}

void info(std::string_view message, Fields fields) {
  write(Level::kInfo, message, fields);
}

void warning(std::string_view message, Fields fields) {
  write(Level::kWarning, message, fields);
}

void error(std::string_view message, Fields fields) {
  write(Level::kError, message, fields);
}

}  // namespace berth::log
