#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/core/result.h"

// Names reach XML, URLs, Kubernetes labels and node drivers' commands, so they hold only characters
// that mean nothing special in any of them.
namespace berth::fleet {

inline constexpr std::size_t kLongestName = 63;       // a Kubernetes label's value
inline constexpr std::size_t kLongestNodeName = 253;  // a DNS name

// Letters, digits, '.', '_' and '-', with a letter or digit at each end.
Result<> check_name(std::string_view name, std::size_t longest = kLongestName);

// For regions and zones, which clients put in host names: lower-case letters, digits and '-'.
Result<> check_place_name(std::string_view name);

// Any text as a place name, or empty if it has no letters or digits: "Rack 7/B" gives "rack-7-b".
std::string slug(std::string_view text);

// The node names that a pattern stands for, in order: "gpu[01-03,07]", "r[1-2]n[1-8]", "ada,grace".
// Refuses more than `room` names before making any more.
Result<std::vector<std::string>> expand_nodes(std::string_view pattern, std::size_t room);

// The same for addresses: "10.0.1.[1-12]".
Result<std::vector<std::string>> expand_addresses(std::string_view pattern, std::size_t room);

// Patterns that expand to exactly `names`, in the same order.
std::vector<std::string> fold_nodes(const std::vector<std::string>& names);

// The hosts in one of Slurm's lists, which is such a pattern, but may be empty and name hosts as Slurm
// allows.
Result<std::vector<std::string>> expand_hostlist(std::string_view list, std::size_t room);

// One list that Slurm's commands take for `names`, in natural order: "ada,gpu[01-03,07]".
std::string fold_hostlist(std::vector<std::string> names);

// Orders names by their last number as a number, so that n2 comes before n10.
bool in_natural_order(std::string_view left, std::string_view right);

}  // namespace berth::fleet
