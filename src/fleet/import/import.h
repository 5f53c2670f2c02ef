#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/core/fleet.h"
#include "base/core/result.h"

// Fleets from inventories: delimited text, the output of `kubectl get nodes`, or Slurm's files.
namespace berth {

inline constexpr int kHighestSwitchLevel = 16;

struct ImportOptions {
  std::vector<std::string> columns;         // FIELD=HEADER, or FIELD=LABEL for Kubernetes
  std::string region;                       // for every node; empty takes the inventory's, or a default
  std::string zone;                         // likewise
  std::vector<std::string> prices_per_gpu;  // USD or MODEL=USD, for an hour
  std::string topology;                     // the path of Slurm's topology.conf, which gives the islands
  int switch_level = 0;                     // of the switches in it that make islands; leaves are 0

  // For that file, and those that a slurm.conf includes. If it is empty, none can be read.
  std::function<Result<std::string>(const std::string& path)> read_file;
};

struct Imported {
  Fleet fleet;
  std::string file;                   // the fleet, as a fleet file that is known to load
  std::vector<std::string> notes;     // how the inventory was read
  std::vector<std::string> warnings;  // every row that was left out, and every guess
};

// The order of the rows makes no difference. An error has a line for each problem, which begins
// "FILE:LINE: ", and then the notes and warnings.
Result<Imported> parse_inventory(std::string_view bytes, std::string_view file_name,
                                 const ImportOptions& options);

// The same for the file at `path`, or for standard input if that is "-". Other files are read from the disk.
Result<Imported> import_fleet(const std::string& path, ImportOptions options);

}  // namespace berth
