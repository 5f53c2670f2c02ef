#pragma once

#include <string>
#include <vector>

#include "base/core/instance_type.h"
#include "fleet/import/table.h"

namespace berth::fleet {

// One node with accelerators, as an inventory describes it.
struct Machine {
  std::string name;
  std::string address;    // empty if the inventory gives none that can be used
  InstanceType hardware;  // it has a name only if it is one of EC2's types

  // As slugs; empty where the inventory does not say.
  std::string region;
  std::string zone;
  std::string island;

  // In lower case. A rack's name may come again at another site, or in another room.
  std::string site;
  std::string room;
};

// Every row gives machines, is named in a warning, or is refused.
std::vector<Machine> read_machines(const Table& table, Findings& findings);

}  // namespace berth::fleet
