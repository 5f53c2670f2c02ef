#pragma once

#include <string>
#include <string_view>

#include "fleet/import/slurm/settings.h"
#include "fleet/import/slurm/topology.h"
#include "fleet/import/table.h"

// Inventories that come from Slurm. Mappings name its fields.
namespace berth::fleet {

// What lies around a slurm.conf.
struct SlurmFiles {
  std::string inventory;  // its own path
  FileReader read;
  Topology topology;  // if this is empty, reading the slurm.conf fills it as Slurm would
};

// slurm.conf, or a part of it. gres.conf and topology.conf pass too, to be refused with advice.
bool is_slurm_conf(std::string_view text);
Parsed<Table> read_slurm_conf(std::string_view text, const Mappings& mappings, SlurmFiles& files,
                              Findings& findings);

// The output of `scontrol show nodes`, with or without -o. It would also pass for a slurm.conf.
bool is_scontrol_nodes(std::string_view text);
Parsed<Table> read_scontrol_nodes(std::string_view text, const Mappings& mappings, Findings& findings);

// The output of sinfo, with its header. A table that has its GPUs in a column of their own is somebody's
// spreadsheet, even if it has sinfo's headings too.
bool is_sinfo(std::string_view text, const Mappings& mappings);
Parsed<Table> read_sinfo(std::string_view text, const Mappings& mappings, Findings& findings);

// The output of sinfo or scontrol with --json, whose shape changes with each release.
bool is_slurm_json(std::string_view text);

}  // namespace berth::fleet
