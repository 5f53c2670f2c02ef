#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cli/framework/command.h"

// Data goes to stdout; everything else goes to stderr.
namespace berth::cli {

// Writes to stdout at once, as it is. If the reader has gone the process ends quietly; after any other
// failure it says so and exits with Exit::failed.
void print(std::string_view text);

// Each writes one message to stderr, with control characters other than line breaks neutralised.
void note(std::string_view message);
void warn(std::string_view message);

// Prints an error and gives the status back: `return stop(Exit::not_obtained, "...")`.
Exit stop(Exit status, std::string_view message);

// Shows a line on stderr, if that is a terminal, until the next output replaces it.
void show_progress(std::string_view message);

// Someone else's text, made safe for one line of a terminal: control characters become escapes like \x1b.
std::string printable(std::string_view text);

// Bold, if stdout is a terminal and neither NO_COLOR nor --no-color forbids it.
std::string bold(std::string_view text);
void disable_color();

// How many columns stdout has. Nothing if it is not a terminal.
std::optional<std::size_t> terminal_width();

// The line that the user types, trimmed. Nothing if there is no terminal, or its input has ended.
std::optional<std::string> ask(std::string_view question);

// --yes, which confirm() reads.
Option yes_option();
Option
ignored_yes_option();  // for a change that asks nothing, so that a script can pass --yes to every change

// Succeeds if --yes was given or the user answers yes. Fails if they decline, or if there is no terminal
// to ask on. Show the cost with note() first, so that it is shown under --yes too.
Result<> confirm(const Arguments& arguments, std::string_view question);

}  // namespace berth::cli
