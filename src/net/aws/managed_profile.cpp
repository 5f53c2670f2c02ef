#include "net/aws/managed_profile.h"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <system_error>
#include <utility>

#include "base/core/text.h"
#include "base/os/file.h"
#include "base/os/process.h"
#include "net/aws/profiles.h"

namespace berth::aws {
namespace {

constexpr std::size_t kLargestConfig = std::size_t{16} << 20;

bool is_plain(unsigned char letter) {
  return std::isalnum(letter) != 0 ||
         std::string_view("._-@+").find(static_cast<char>(letter)) != std::string_view::npos;
}

// Some tools split the line themselves and others give it to a shell, and some INI readers strip quotes and
// comments first. A backslash means the same to all of them.
std::string command_line(const std::vector<std::string>& words) {
  std::string line;
  for (const std::string& word : words) {
    if (!line.empty()) line += ' ';
    for (const unsigned char letter : word) {
      if (!is_plain(letter) && letter != '/' && letter < 0x80) line += '\\';
      line += static_cast<char>(letter);
    }
  }
  return line;
}

std::vector<std::string> words_of(std::string_view text) {
  return os::split_words(text).value_or(std::vector<std::string>());
}

bool is_heading_of(std::string_view line, const std::string& profile) {
  const std::vector<std::string> words = words_of(line.substr(1, line.find(']') - 1));
  return words == std::vector<std::string>{"profile", profile} ||
         (profile == "default" && words == std::vector{profile});
}

// The settings go straight under the heading, in place of any lines that set them before.
std::string with_settings(std::string_view text, const std::string& profile, const Fields& settings) {
  const std::string_view end = text.find("\r\n") == std::string_view::npos ? "\n" : "\r\n";
  std::string lines;
  for (const auto& [key, value] : settings) lines += fmt::format("{} = {}{}", key, value, end);

  std::string edited;
  bool inside = false;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = rest.substr(0, std::min(rest.find('\n'), rest.size() - 1) + 1);
    rest.remove_prefix(line.size());
    const bool is_heading = trim(line).starts_with('[');
    if (is_heading) inside = is_heading_of(trim(line), profile);
    const bool is_indented = line.starts_with(' ') || line.starts_with('\t');
    const std::string key = to_lower(trim(line.substr(0, line.find_first_of("=:"))));
    if (!inside || is_indented || !settings.contains(key)) edited += line;
    if (inside && is_heading) edited += std::exchange(lines, "");
  }
  if (lines.empty()) return edited;
  if (!edited.empty() && !edited.ends_with('\n')) edited += end;
  return fmt::format("{}{}[{}{}]{}{}", edited, edited.empty() ? "" : end,
                     profile == "default" ? "" : "profile ", profile, end, lines);
}

}  // namespace

Result<ManagedProfile> ManagedProfile::open(const std::string& name, std::string_view subcommand,
                                            const os::Environment& environment) {
  if (name.empty() || name.size() > 64 || !std::ranges::all_of(name, is_plain))
    return fail("a profile's name is 1 to 64 letters, digits and . _ - @ +, not {}", quote(name));
  const Profiles profiles = BERTH_TRY(Profiles::load(environment));
  ManagedProfile managed;
  managed.name_ = name;
  std::error_code error;
  managed.path_ =
      std::filesystem::weakly_canonical(std::filesystem::absolute(profiles.config_path, error), error);
  if (error) return fail("cannot find {}: {}", profiles.config_path, error.message());
  if (os::exists(managed.path_) && !std::filesystem::is_regular_file(managed.path_, error))
    return fail("the AWS config {} is not a file, so it cannot hold a profile", managed.path_);

  const auto existing = profiles.by_name.find(name);
  if (existing == profiles.by_name.end()) return managed;
  const Profile& profile = existing->second;
  const std::vector<std::string> command = words_of(profile.get("credential_process").value_or(""));
  if (!profile.in_credentials.empty() || command.size() < 2 || command[1] != subcommand) {
    return fail("{} has a profile {} that `berth login` did not write; name another with --profile",
                profile.in_credentials.empty() ? profiles.config_path : profiles.credentials_path,
                quote(name));
  }
  managed.settings_ = profile.in_config;
  return managed;
}

Result<> ManagedProfile::write(Fields settings, const std::vector<std::string>& command) const {
  settings["credential_process"] = command_line(command);
  for (const auto& [key, value] : settings) {
    if (value.find_first_of("\r\n") != std::string::npos)
      return fail("the profile's {} must be one line", key);
  }
  const bool is_new = !os::exists(path_);
  const std::string text = is_new ? "" : BERTH_TRY(os::read_file(path_, kLargestConfig));
  const std::string edited = with_settings(text, name_, settings);
  if (text.find('\0') != std::string::npos || !parse_ini(edited, path_))
    return fail("cannot edit {} safely: save it as UTF-8, or remove the profile {} from it", path_,
                quote(name_));

  std::error_code ignored;
  const auto mode = static_cast<unsigned>(std::filesystem::status(path_, ignored).permissions());
  BERTH_TRY(os::make_directories(std::filesystem::path(path_).parent_path()));
  return os::write_file(path_, edited, is_new ? os::kPrivateFile : mode);
}

}  // namespace berth::aws
