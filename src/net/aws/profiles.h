#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/result.h"
#include "base/os/environment.h"
#include "net/aws/fields.h"

// AWS's config and credentials files. Private to this folder.
namespace berth::aws {

struct Section {
  std::string name;
  // Keys are in lower case. One that is indented below "ec2 =" is called "ec2.key".
  Fields settings;
};

// Errors give the file and line, never the line's text, which may be a secret.
Result<std::vector<Section>> parse_ini(std::string_view bytes, std::string_view file_name);

struct Profile {
  std::string name;
  Fields in_config;
  Fields in_credentials;

  // The credentials file wins.
  std::optional<std::string> get(std::string_view key) const;
};

struct Profiles {
  // A file that does not exist counts as empty.
  static Result<Profiles> load(const os::Environment& environment);

  // The error names the files and suggests a profile.
  Result<Profile> find(std::string_view name) const;

  std::string config_path;
  std::string credentials_path;
  std::map<std::string, Profile, std::less<>> by_name;
  std::map<std::string, Fields, std::less<>> services;  // The [services NAME] sections.
};

}  // namespace berth::aws
