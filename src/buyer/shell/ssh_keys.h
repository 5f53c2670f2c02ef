#pragma once

#include <string>
#include <vector>

#include "base/core/result.h"
#include "client/machines.h"

// The user's own SSH keys, and the key pairs under which an account knows them.
namespace berth::buyer {

struct SshKey {
  std::string public_key;  // the algorithm and the key, with no comment
  std::string file;        // for ssh: the private key, or else the public one, which an agent can answer for

  // Follows from the key alone, so that whoever imports it picks the same.
  std::string default_name() const;
  bool matches(const client::KeyPair& pair) const;
};

// The key in `identity`, which is either half's file. With none, those that ssh tries by default, best first.
// Never empty: the error says how to make one.
Result<std::vector<SshKey>> find_ssh_keys(const std::string& identity);

// Gives the name of a key pair that holds the key, and imports one if need be. An empty `name` accepts any.
client::Outcome<std::string> ensure_key_pair(const client::Region& region, const SshKey& key,
                                             const std::string& name = "");

}  // namespace berth::buyer
