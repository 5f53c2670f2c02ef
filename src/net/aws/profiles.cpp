#include "net/aws/profiles.h"

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <utility>

#include "base/core/encoding.h"
#include "base/core/text.h"
#include "base/os/file.h"
#include "base/os/process.h"

namespace berth::aws {
namespace {

constexpr std::size_t kLargestFile = std::size_t{16} << 20;
constexpr auto kNone = std::string_view::npos;
// In capitals it is no profile: every section of the same file inherits its settings.
constexpr std::string_view kInherited = "DEFAULT";

// A command keeps every character. Elsewhere, people write comments after values and quotes round them.
std::string_view clean_value(std::string_view key, std::string_view value) {
  if (key == "credential_process") return trim(value);
  const bool is_path = key == "ca_bundle" || key == "web_identity_token_file";
  for (const std::string_view mark : {" #", "\t#", " ;", "\t;"}) {
    if (!is_path) value = value.substr(0, value.find(mark));
  }
  value = trim(value);
  const bool quoted =
      value.size() >= 2 && value.front() == value.back() && (value[0] == '"' || value[0] == '\'');
  return quoted ? value.substr(1, value.size() - 2) : value;
}

class IniReader {
 public:
  Result<> read(std::string_view line) {
    const std::string_view text = trim(line);
    if (text.empty() || text.front() == '#' || text.front() == ';') return {};
    if (text.front() == '[') return begin_section(text);
    if (current_ == nullptr) return fail("a setting comes before any section; put [default] above it");
    Fields& settings = *current_;

    const std::size_t indent = line.find_first_not_of(" \t");
    const bool indented = !last_key_.empty() && indent > last_indent_;
    const bool continues = indented && (last_key_ == "credential_process" ||
                                        (!settings[last_key_].empty() && text.find('=') == kNone));
    if (continues) {
      settings[last_key_].append(" ").append(text);
      return {};
    }
    const auto equals = text.find_first_of("=:");
    if (equals == kNone || equals == 0) return fail("expected 'name = value' or '[section]'");
    std::string key = to_lower(trim(text.substr(0, equals)));
    const std::string_view value = clean_value(key, text.substr(equals + 1));
    if (indented && settings[last_key_].empty()) {
      key = fmt::format("{}.{}", last_key_, key);
    } else {
      last_key_ = key;
      last_indent_ = indent;
    }
    // Choosing one of two keys could spend another account's money.
    const auto [entry, is_new] = settings.try_emplace(std::move(key), value);
    if (!is_new && entry->second != value)
      return fail("this setting is already in the section; remove one of them");
    return {};
  }

  std::vector<Section> finish() { return std::move(sections_); }

 private:
  Result<> begin_section(std::string_view text) {
    const auto end = text.find(']');
    if (end == kNone) return fail("the section's name lacks its closing ]");
    const std::string name(trim(text.substr(1, end - 1)));
    const auto [known, is_new] = positions_.try_emplace(name, sections_.size());
    if (!is_new && name != kInherited) return fail("the section {} comes twice; merge the two", quote(name));
    if (is_new) sections_.push_back({name});
    current_ = &sections_[known->second].settings;
    last_key_.clear();
    return {};
  }

  std::vector<Section> sections_;
  std::map<std::string, std::size_t> positions_;
  Fields* current_ = nullptr;
  std::string last_key_;
  std::size_t last_indent_ = 0;
};

// Gives every section the settings of [DEFAULT] that it lacks. "ec2" and its "ec2.key"s go together.
Result<> inherit(std::vector<Section>& sections, std::string_view path) {
  constexpr std::size_t kMostInherited = 1'000'000;
  const auto found = std::ranges::find(sections, kInherited, &Section::name);
  if (found == sections.end()) return {};
  const Fields defaults = std::move(found->settings);
  sections.erase(found);
  std::size_t bytes = 0;
  for (const auto& [key, value] : defaults) bytes += key.size() + value.size();
  if (defaults.size() * sections.size() > kMostInherited || bytes * sections.size() > 4 * kLargestFile)
    return fail("{}: [DEFAULT] is too large to copy into {} sections", path, sections.size());
  for (Section& section : sections) {
    Fields inherited = defaults;
    std::erase_if(inherited, [&](const auto& setting) {
      return section.settings.contains(setting.first.substr(0, setting.first.find('.')));
    });
    section.settings.merge(inherited);
  }
  return {};
}

Result<std::vector<Section>> read_ini(const std::string& path) {
  // Docker leaves a folder where it was told to mount a file that does not exist.
  std::error_code ignored;
  if (!os::exists(path) || std::filesystem::is_directory(path, ignored)) return std::vector<Section>();
  std::vector<Section> sections = BERTH_TRY(parse_ini(BERTH_TRY(os::read_file(path, kLargestFile)), path));
  BERTH_TRY(inherit(sections, path));
  return sections;
}

// Replaces $NAME and ${NAME}, which no shell has done for a path set in a unit file or a Dockerfile. A
// variable that is not set stays as it is written.
std::string expand_variables(std::string_view path, const os::Environment& environment) {
  const auto in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  std::string expanded;
  for (std::size_t dollar = path.find('$'); dollar != kNone; dollar = path.find('$')) {
    expanded += path.substr(0, dollar);
    path.remove_prefix(dollar);
    const bool braced = path.starts_with("${") && path.find('}') != kNone;
    const std::string_view name =
        braced ? path.substr(2, path.find('}') - 2)
               : std::string_view(path.begin() + 1, std::find_if_not(path.begin() + 1, path.end(), in_name));
    const std::string_view written = path.substr(0, name.size() + (braced ? 3 : 1));
    expanded += environment(name).value_or(std::string(written));
    path.remove_prefix(written.size());
  }
  return expanded.append(path);
}

}  // namespace

Result<std::vector<Section>> parse_ini(std::string_view bytes, std::string_view file_name) {
  const auto text = decode_text(bytes);
  if (!text) return fail("{}: {}", file_name, text.error().message);
  IniReader reader;
  int number = 0;
  for (const std::string_view line : split(*text, '\n')) {
    ++number;
    if (const auto read = reader.read(line); !read)
      return fail("{}:{}: {}", file_name, number, read.error().message);
  }
  return reader.finish();
}

std::optional<std::string> Profile::get(std::string_view key) const {
  const auto value = field(in_credentials, key);
  return value ? value : field(in_config, key);
}

Result<Profiles> Profiles::load(const os::Environment& environment) {
  const auto path = [&](std::string_view variable, const char* usual) {
    return os::expand_home(expand_variables(environment(variable).value_or(usual), environment), environment);
  };
  Profiles profiles{path("AWS_CONFIG_FILE", "~/.aws/config"),
                    path("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials")};
  for (auto& [name, settings] : BERTH_TRY(read_ini(profiles.config_path))) {
    const auto words =
        os::split_words(name == "default" ? "profile default" : name).value_or(std::vector<std::string>());
    if (words.size() != 2) continue;
    if (words[0].starts_with("profile")) {
      profiles.by_name[words[1]].in_config = std::move(settings);
    } else if (words[0] == "services") {
      profiles.services[words[1]] = std::move(settings);
    }
  }
  for (auto& [name, settings] : BERTH_TRY(read_ini(profiles.credentials_path))) {
    profiles.by_name[name].in_credentials = std::move(settings);
  }
  for (auto& [name, profile] : profiles.by_name) profile.name = name;
  return profiles;
}

Result<Profile> Profiles::find(std::string_view name) const {
  if (const auto found = by_name.find(name); found != by_name.end()) return found->second;
  std::vector<std::string> names;
  names.reserve(by_name.size());
  for (const auto& [known, profile] : by_name) names.push_back(known);
  const auto closest = closest_match(name, names);
  return fail("there is no profile {}: {} has no [profile NAME] section for it, and {} no [NAME] section{}",
              quote(name), config_path, credentials_path,
              closest ? fmt::format("; did you mean {}?", quote(*closest)) : "");
}

}  // namespace berth::aws
