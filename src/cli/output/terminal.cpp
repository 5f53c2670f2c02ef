#include "cli/output/terminal.h"

#include <sys/ioctl.h>
#include <unistd.h>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "base/core/text.h"
#include "base/core/unicode.h"
#include "cli/output/table.h"

namespace berth::cli {
namespace {

std::atomic<bool> color_disabled = false;
std::atomic<bool> progress_shown = false;

bool is_capable_terminal(int descriptor) {
  const char* term = std::getenv("TERM");
  return isatty(descriptor) != 0 && (term == nullptr || std::string_view(term) != "dumb");
}

std::optional<std::size_t> width_of_terminal(int descriptor) {
  constexpr std::size_t kUsualWidth = 80;  // for one that does not say, such as a serial console
  winsize size{};
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-vararg): there is no other way to ask.
  if (ioctl(descriptor, TIOCGWINSZ, &size) != 0) return std::nullopt;
  return size.ws_col > 0 ? size.ws_col : kUsualWidth;
}

// A file or a pipe gets each line whole, for grep's sake.
std::string line_for_stderr(std::string_view line) {
  const std::optional<std::size_t> width = width_of_terminal(STDERR_FILENO);
  return width ? wrap_message(printable(line), *width) : printable(line);
}

void write_stderr(std::string_view text) {
  const std::string whole = (progress_shown.exchange(false) ? "\r\x1b[K" : "") + std::string(text);
  static_cast<void>(std::fwrite(whole.data(), 1, whole.size(), stderr));
}

}  // namespace

void print(std::string_view text) {
  if (progress_shown) write_stderr("");
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) return;
  if (errno == EPIPE) std::_Exit(static_cast<int>(Exit::done));
  const std::string cause = std::strerror(errno);
  std::_Exit(static_cast<int>(stop(Exit::failed, "cannot write the output: " + cause)));
}

void note(std::string_view message) {
  std::string text;
  for (const std::string_view line : split(message, '\n')) text += line_for_stderr(line) + "\n";
  write_stderr(text);
}

void warn(std::string_view message) {
  note(fmt::format("warning: {}", message));
}

Exit stop(Exit status, std::string_view message) {
  note(fmt::format("error: {}", message));
  return status;
}

void show_progress(std::string_view message) {
  if (!is_capable_terminal(STDERR_FILENO)) return;
  write_stderr(printable(message));
  progress_shown = true;
}

std::string printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const Character character = take_character(text);
    if (!is_control(character.code)) {
      out += character.bytes;
    } else if (character.code <= 0xFF) {
      out += fmt::format("\\x{:02x}", character.code);
    } else {
      out += fmt::format("\\u{:04x}", character.code);
    }
  }
  return out;
}

std::string bold(std::string_view text) {
  const char* no_color = std::getenv("NO_COLOR");
  const bool plain = color_disabled || (no_color != nullptr && *no_color != '\0');
  return plain || !is_capable_terminal(STDOUT_FILENO) ? std::string(text)
                                                      : fmt::format("\x1b[1m{}\x1b[0m", text);
}

void disable_color() {
  color_disabled = true;
}

std::optional<std::size_t> terminal_width() {
  return width_of_terminal(STDOUT_FILENO);
}

std::optional<std::string> ask(std::string_view question) {
  if (isatty(STDIN_FILENO) == 0) return std::nullopt;
  write_stderr(line_for_stderr(question) + " ");
  std::array<char, 256> line{};
  if (std::fgets(line.data(), line.size(), stdin) == nullptr) return std::nullopt;
  return std::string(trim(line.data()));
}

Option yes_option() {
  return {.name = "--yes", .help = "Go ahead without asking", .alias = "-y"};
}

Option ignored_yes_option() {
  return {.name = "--yes", .alias = "-y", .hidden = true};
}

Result<> confirm(const Arguments& arguments, std::string_view question) {
  if (arguments.flag("--yes")) return {};
  if (isatty(STDIN_FILENO) == 0) {
    return fail("nothing was done: there is no terminal to confirm on. Add --yes to go ahead.");
  }
  const std::string answer = to_lower(ask(fmt::format("{} [y/N]", question)).value_or(""));
  if (answer == "y" || answer == "yes") return {};
  return fail("not confirmed; nothing was done");
}

}  // namespace berth::cli
