#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/core/time.h"

// What Slurm says of itself. A time that is unlimited or unknown is kForever, and such a length kUnlimited.
namespace berth::slurm {

inline constexpr Duration kUnlimited = kForever.time_since_epoch();

using Names = std::set<std::string>;

struct Config {
  std::string version;  // 22.05.8
  std::string slurm_user;
  Time time{};  // By slurmctld's clock.
  Duration kill_wait{};
  Duration over_time_limit{};
  Duration reservation_overrun{};
  Duration min_job_age{};        // How long an ended job is still listed. Zero for ever.
  Duration scheduling_period{};  // The longest that a job which could start goes unnoticed.
  int return_to_service = 0;
  bool has_accounting = false;  // By slurmdbd.
  bool has_epilog = false;
  Names enforced;       // AccountingStorageEnforce: associations, limits, qos and so on.
  Names private_data;   // jobs, reservations and so on.
  Names preempt_modes;  // OFF, GANG, SUSPEND and so on.
};

struct Partition {
  std::string name;
  Names nodes;
  bool is_default = false;
  bool up = true;
  Duration max_time = kUnlimited;
  std::optional<Duration> default_time;     // Without one, a job that names no limit gets max_time.
  std::optional<Duration> over_time_limit;  // Without one, the cluster's.
  Names preempt_modes;
  std::string qos;    // The partition's own, if any.
  Names allowed_qos;  // Empty for all.
  Names denied_qos;
  bool open_to_all = true;  // No list of groups or accounts, and not for root only.
};

struct Node {
  std::string name;
  std::string state;  // In capitals: IDLE, MIXED, ALLOCATED, DOWN, ERROR, FUTURE or UNKNOWN.
  Names flags;        // DRAIN, FAIL, COMPLETING, NOT_RESPONDING, POWERED_DOWN, INVALID_REG and so on.
  std::string gres;   // gpu:h100:8(S:0-1)
  std::string reason;

  bool is(const std::string& word) const { return state == word || flags.contains(word); }
};

struct Reservation {
  std::string name;
  Time start{};
  Time end{};
  Names nodes;
  Names users;
  Names groups;
  Names accounts;
  Names flags;  // In capitals. Slurm adds some of its own, such as SPEC_NODES.
  std::string partition;

  bool operator==(const Reservation&) const = default;
};

using JobId = std::int64_t;

struct Job {
  // A job that is starting or stopped is running. One that has been requeued is completing, then pending.
  enum class State : std::uint8_t { pending, running, suspended, completing, ended };

  JobId id = 0;       // Each task of an array has its own once it has started. The rest share one.
  std::string label;  // As squeue shows it: 7, for an array 7_3 or 7_[4-9], for a heterogeneous job 7+1.
  State state = State::pending;
  std::string user;
  Names partitions;              // A pending job may ask for several.
  Names reservations;            // Likewise.
  Names nodes;                   // That it holds. While it is completing, those that it has not left.
  std::int64_t least_nodes = 0;  // That it needs. Zero if that is not known.
  Time start = kForever;         // Of a pending job, Slurm's guess.
  Time end = kForever;           // By its limit, or when it ended. A suspended job's moves when it resumes.
  Duration limit = kUnlimited;
  Duration time_used{};
  std::optional<Duration> least_time;  // --time-min
  std::optional<Time> deadline;
  bool batch = false;
  bool requeueable = false;
  bool held = false;

  bool holds_nodes() const { return state != State::pending && state != State::ended; }
  bool operator==(const Job&) const = default;
};

struct Qos {
  std::string name;
  bool overrides_max_time = false;  // The flag PartitionTimeLimit.
  Duration max_wall = kUnlimited;
};

}  // namespace berth::slurm
