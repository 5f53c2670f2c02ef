#pragma once

#include <string>
#include <vector>

#include "api/instances.h"
#include "base/core/result.h"

namespace berth::buyer {

// Where ssh should connect. The server's words are held to plain names, so that none of them can become an
// option, a line of configuration, or part of a ProxyCommand that a shell would read.
class SshTarget {
 public:
  // An empty `identity_file` leaves the choice of key to ssh.
  static Result<SshTarget> of(const api::Instance& machine, const std::string& identity_file);

  // The whole command line. `options` are the user's own, as NAME=VALUE.
  std::vector<std::string> command(const std::vector<std::string>& options,
                                   const std::vector<std::string>& remote_command) const;

  // For ssh's configuration. It answers to `berth`, and to the ids of the machine and its booking.
  std::string stanza(const std::vector<std::string>& options) const;

 private:
  SshTarget() = default;

  std::vector<std::string> ids_;
  std::string address_;
  std::string login_;
  std::optional<int> port_;
  std::string identity_file_;
};

}  // namespace berth::buyer
