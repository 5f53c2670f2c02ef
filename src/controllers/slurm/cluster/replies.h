#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "controllers/slurm/cluster/objects.h"

// Reads what Slurm's commands print, with times as seconds since 1970.
namespace berth::slurm {

// Slurm's own "infinite" is one year. A reservation with no end ends here instead, on 1 January 2090.
inline constexpr Time kEndOfEndless{Duration{3'786'912'000}};

// 5, 5:30, 1:05:30, 2-01:05:30 or UNLIMITED.
Result<Duration> read_length(std::string_view text);

Result<Config> read_config(std::string_view text);                          // scontrol show config
Result<std::vector<Partition>> read_partitions(std::string_view text);      // scontrol show partitions
Result<std::vector<Node>> read_nodes(std::string_view text);                // scontrol show nodes
Result<std::vector<Reservation>> read_reservations(std::string_view text);  // scontrol show reservations

// squeue escapes nothing, so each field is closed by a `mark` that no one's text holds.
std::string job_format(std::string_view mark);
Result<std::vector<Job>> read_jobs(std::string_view text, std::string_view mark);

// For sacctmgr --parsable.
inline constexpr std::string_view kQosFormat = "format=Name,Flags,MaxWall";
Result<std::vector<Qos>> read_qos(std::string_view text);

}  // namespace berth::slurm
