#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/os/process.h"
#include "controllers/slurm/cluster/objects.h"

namespace berth::slurm {

using Runner = std::function<Result<os::Exit>(const os::Command&)>;

// Runs Slurm's commands from PATH, until a stop is requested.
Runner local_commands(std::stop_token stop = {});

// A cluster, as scontrol, squeue, scancel and sacctmgr give it. Each call runs one command. A list is whole
// or an error: nothing that was not understood is left out. A change that failed may still have been made.
class Slurm {
 public:
  explicit Slurm(Runner runner) : runner_(std::move(runner)) {}

  Result<Config> config() const;
  Result<std::vector<Partition>> partitions() const;
  Result<std::vector<Node>> nodes() const;
  Result<std::vector<Reservation>> reservations() const;
  Result<std::vector<Job>> jobs() const;  // With those that ended within Config::min_job_age.

  // These need Config::has_accounting.
  Result<std::vector<Qos>> qos() const;
  Result<Names> accounts() const;

  // Slurm may grant less than was asked and report success, so read the result back.
  Result<> create_reservation(const Reservation& wanted) const;
  // Sends only what differs, since Slurm refuses even an unchanged start once it has passed. Flags are added,
  // never removed.
  Result<> update_reservation(const Reservation& present, const Reservation& wanted) const;
  // One that has gone already is no error. Slurm refuses while a job runs in it.
  Result<> delete_reservation(const std::string& name) const;

  // A job that has ended already is no error to these.
  Result<> cancel_job(JobId id) const;
  Result<> requeue_job(JobId id) const;
  Result<> signal_job(const Job& job,
                      const std::string& signal) const;    // USR1. To its script, if it has one.
  Result<> set_job_limit(JobId id, Duration limit) const;  // Rounded down to minutes, at least one.
  Result<> set_job_reservation(JobId id, const std::string& name) const;  // Of a pending job. Empty for none.
  Result<> release_job(JobId id) const;

 private:
  Runner runner_;
};

// Whether this host knows the name. Slurm refuses a whole reservation for one that it does not know.
bool user_exists(const std::string& name);
bool group_exists(const std::string& name);

}  // namespace berth::slurm
