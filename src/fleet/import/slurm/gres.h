#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>

#include "base/core/result.h"

namespace berth::fleet {

// A node's generic resources, as in "gpu:a100:4(S:0-1),shard:a100:32".
struct Gres {
  std::map<std::string, std::int64_t> gpus;  // by type, which may be empty; none has a count of 0
  bool lacks_count = false;                  // of GPUs, which Slurm takes for 1
  bool has_slices = false;                   // some "GPUs" are parts of one, as with MIG
  bool has_shares = false;                   // mps or shard, which count shares in the same GPUs
  std::set<std::string> others;              // the names of the rest
};

Result<Gres> parse_gres(std::string_view text);

}  // namespace berth::fleet
