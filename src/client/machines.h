#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "berth/client.h"

// EC2's calls for getting into instances and ending them. The installed library leaves them out.
namespace berth::client {

enum class InstanceAction : std::uint8_t { start, stop, terminate };

// Gives the instance's new state, or after a dry run nothing. `max_sublet_rate` is for a start, and is as in
// Launch.
Outcome<std::string> change_instance(const Region& region, InstanceAction action, const std::string& id,
                                     bool dry_run = false, const std::string& max_sublet_rate = {});

struct KeyPair {
  std::string name;
  std::string public_key;  // a line of OpenSSH's, perhaps with a comment
};
Outcome<std::vector<KeyPair>> list_key_pairs(const Region& region);
Outcome<> import_key_pair(const Region& region, const KeyPair& pair);

// The ids of the images for one platform. Only a Berth server has few enough to list.
Outcome<std::vector<std::string>> list_images(const Region& region, const std::string& platform);

}  // namespace berth::client
