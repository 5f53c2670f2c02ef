#include "aws/profiles.h"

#include <set>
#include <utility>

#include "core/saved_text.h"
#include "core/text.h"
#include "os/file.h"
#include "os/process.h"

namespace berth::aws {
namespace {

constexpr std::size_t kLargestFile = std::size_t{16} << 20;
constexpr auto kNone = std::string_view::npos;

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
    if (sections_.empty()) return fail("a setting comes before any section; put [default] above it");
    Fields& settings = sections_.back().settings;

    const std::size_t indent = line.find_first_not_of(" \t");
    const bool indented = !last_key_.empty() && indent > last_indent_;
    if (indented && last_key_ == "credential_process") {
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
    if (!names_.insert(name).second) return fail("the section {} comes twice; merge the two", quote(name));
    sections_.push_back({name});
    last_key_.clear();
    return {};
  }

  std::vector<Section> sections_;
  std::set<std::string> names_;
  std::string last_key_;
  std::size_t last_indent_ = 0;
};

Result<std::vector<Section>> read_ini(const std::string& path) {
  if (!os::exists(path)) return std::vector<Section>();
  return parse_ini(BERTH_TRY(os::read_file(path, kLargestFile)), path);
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
    return os::expand_home(environment(variable).value_or(usual), environment);
  };
  Profiles profiles{path("AWS_CONFIG_FILE", "~/.aws/config"),
                    path("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials")};
  for (auto& [name, settings] : BERTH_TRY(read_ini(profiles.config_path))) {
    const auto words =
        os::split_words(name == "default" ? "profile default" : name).value_or(std::vector<std::string>());
    if (words.size() != 2) continue;
    if (words[0] == "profile") {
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
