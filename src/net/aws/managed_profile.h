#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/core/result.h"
#include "base/os/environment.h"
#include "net/aws/fields.h"

namespace berth::aws {

// A profile in the user's AWS config whose keys come from `PROGRAM SUBCOMMAND ...`. The subcommand is how it
// is told from the user's own profiles.
class ManagedProfile {
 public:
  // Fails if the name is taken by any other profile, or the config cannot be edited safely.
  static Result<ManagedProfile> open(const std::string& name, std::string_view subcommand,
                                     const os::Environment& environment = os::env);

  const std::string& name() const { return name_; }
  const std::string& config_path() const { return path_; }  // with links resolved
  const Fields& settings() const { return settings_; }      // none, if it is new

  // Sets these and credential_process. Every other line of the file stays as it is, and so does its mode.
  Result<> write(Fields settings, const std::vector<std::string>& command) const;

 private:
  std::string name_;
  std::string path_;
  Fields settings_;
};

}  // namespace berth::aws
