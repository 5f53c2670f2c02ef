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

// A cluster, as its own commands give it. Each call runs one. A list is whole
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
  Result<Names> users() const;                              // Those with an association, in any cluster.
  Result<bool> is_operator(const std::string& user) const;  // Or an administrator.

  // Slurm may grant less than was asked and report success, so read the result back. A start that has passed
  // becomes now. An end of kForever is read back as that.
  Result<> create_reservation(const Reservation& wanted) const;
  // Sends only what differs. Flags are added, never removed.
  Result<> update_reservation(const Reservation& present, const Reservation& wanted) const;
  // One that has gone already is no error. Slurm refuses while a job runs in it.
  Result<> delete_reservation(const std::string& name) const;

  // These touch no other task of the job's array. A job that has ended already is no error.
  Result<> cancel_job(const Job& job) const;
  Result<> requeue_job(const Job& job) const;
  Result<> signal_job(const Job& job, const std::string& signal) const;  // To its script, if it has one.
  Result<> set_job_limit(const Job& job, Duration limit) const;  // In whole minutes, and at least one.
  Result<> set_job_deadline(const Job& job, Time deadline) const;
  Result<> set_job_reservation(const Job& job, const std::string& name) const;  // Empty for none.
  Result<> hold_job(const Job& job) const;                                      // Its owner may release it.
  Result<> release_job(const Job& job) const;

 private:
  Result<std::string> read(std::vector<std::string> argv) const;
  Result<> change_job(std::vector<std::string> argv) const;

  Runner runner_;
};

// Whether this host knows the name. Slurm refuses a whole reservation for one that it does not know.
bool user_exists(const std::string& name);
bool group_exists(const std::string& name);

// Who runs this program.
Result<std::string> own_user();

}  // namespace berth::slurm
