#include "base/os/process.h"
#include "fuzz/fuzz.h"
#include "net/aws/profiles.h"

void berth::fuzz(std::string_view input) {
  const auto sections = aws::parse_ini(input, "config");
  if (!sections) return check_message(sections.error().message);
  for (const auto& [name, settings] : *sections) {
    // Sections' names and credential_process are split as a shell would.
    for (const std::string& text : {name, aws::field(settings, "credential_process").value_or("")}) {
      if (const auto words = os::split_words(text); !words) check_message(words.error().message);
    }
    for (const auto& [key, value] : settings) {
      invariant(is_utf8(value) && value.find_first_of("\r\n") == std::string::npos, "a value is one line");
    }
  }
}
