#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "fleet/import/machines.h"
#include "fleet/import/slurm/settings.h"

namespace berth::fleet {

// The switches or blocks of a topology.conf, or of the output of `scontrol show topology`.
class Topology {
 public:
  bool empty() const { return switches_.empty(); }

  Parsed<> read(const std::string& path, const FileReader& read, Findings& findings);

  // Passes over statements of other kinds.
  void add(const Statement& statement, Findings& findings);

  // Makes an island of the machines under each switch that is `level` steps above their own.
  void place(std::vector<Machine>& machines, int level, Findings& findings) const;

 private:
  struct Switch {
    std::vector<std::string> nodes;     // of a leaf or a block
    std::vector<std::string> switches;  // of any other
  };

  Result<> add_switch(const Statement& statement);

  std::map<std::string, Switch> switches_;
  std::size_t members_ = 0;
  std::string path_;  // empty if they were in the inventory
};

}  // namespace berth::fleet
