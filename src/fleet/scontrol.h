#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "base/core/result.h"

namespace berth::fleet {

// A node, partition, reservation or switch as `scontrol show` prints it. It points into the text.
struct ScontrolRecord {
  std::size_t line = 0;  // where it starts
  std::vector<std::pair<std::string_view, std::string_view>> fields;

  // The value of the first field, which is never empty.
  std::string_view name() const { return fields.front().second; }

  bool has(std::string_view key) const;

  // A field's value, empty where Slurm prints "(null)". Fails if the key is absent, or is there twice, as
  // when somebody's text looks like a field.
  Result<std::string_view> get(std::string_view key) const;

  // The same, but empty if the key is absent.
  Result<std::string_view> get_or_empty(std::string_view key) const;
};

// Reads KEY=VALUE records, of one line each or of many. Each starts a line with `first_key`, such as
// "NodeName". A value may hold spaces. Nothing in a Reason, Comment or Extra is taken for a field that Slurm
// prints earlier. "No reservations in the system" gives no records. Not for jobs, whose fields hold users'
// own text.
Result<std::vector<ScontrolRecord>> read_scontrol(std::string_view text, std::string_view first_key);

}  // namespace berth::fleet
