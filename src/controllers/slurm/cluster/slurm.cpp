#include "controllers/slurm/cluster/slurm.h"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>
#include <algorithm>
#include <array>
#include <cerrno>
#include <iterator>

#include "base/core/text.h"
#include "base/crypto/crypto.h"
#include "base/os/clock.h"
#include "controllers/slurm/cluster/replies.h"
#include "fleet/names.h"

// NOLINTNEXTLINE(readability-redundant-declaration): only glibc declares it.
extern char** environ;

namespace berth::slurm {
namespace {

using Words = std::vector<std::string>;

// Longer than Slurm's commands go on trying by default, so that they can say what is wrong.
constexpr std::chrono::seconds kCommandTimeout{45};
constexpr std::size_t kMostReplyBytes = std::size_t{256} << 20;
constexpr std::size_t kLongestComplaint = 300;
constexpr std::int64_t kMostListedTasks = 10'000;

// Variables that would filter a reply or redirect a command. Even an empty one does, so they must be unset.
constexpr std::array kMeddlingVariables{"SCANCEL_", "SCONTROL_", "SQUEUE_", "SLURM_CLUSTERS=", "SLURM_DEBUG"};

constexpr std::array kJobHasEnded{"Invalid job id specified", "Job has already finished",
                                  "already completing or completed"};

os::Command command_for(Words argv) {
  return {.argv = std::move(argv),
          .environment = {{"TZ", "UTC0"},
                          {"LC_ALL", "C"},
                          {"SLURM_TIME_FORMAT", "%s"},
                          {"SLURM_BITSTR_LEN", "0"}},
          .timeout = kCommandTimeout,
          .max_output_bytes = kMostReplyBytes};
}

// Slurm's last line has the cause. scontrol puts some on stdout.
std::string complaint_in(const os::Exit& exit) {
  const std::string_view text = trim(trim(exit.err).empty() ? exit.out : exit.err);
  std::string line(text.substr(text.rfind('\n') + 1, kLongestComplaint));
  std::ranges::replace_if(line, [](char c) { return c < ' ' || c > '~'; }, '?');
  return line;
}

tl::unexpected<Error> failure_of(const std::string& program, const os::Exit& exit) {
  const std::string complaint = exit.cause == os::Exit::Cause::kExited ? complaint_in(exit) : "";
  return fail("{} {}{}{}", program, exit.describe(), complaint.empty() ? "" : ": ", complaint);
}

bool complains_of(const os::Exit& exit, std::string_view text) {
  return exit.cause == os::Exit::Cause::kExited && complaint_in(exit).find(text) != std::string::npos;
}

template <typename T>
Result<T> understood(std::string_view what, Result<T> result) {
  if (!result) return fail("cannot understand Slurm's {}: {}", what, result.error().message);
  return result;
}

Words accounting_query(Words what) {
  what.insert(what.begin(), {"sacctmgr", "--noheader", "--parsable2", "show"});
  return what;
}

Names lines_of(std::string_view text) {
  Names lines;
  for (const std::string_view line : split(text, '\n')) {
    if (!line.empty()) lines.emplace(line);
  }
  return lines;
}

std::string time_for_slurm(Time time) {
  std::string text = format_time(std::min(time, kEndOfEndless));
  text.pop_back();
  return text;
}

// In a list, a leading '-' would admit everyone else, and a comma someone else.
Result<std::string> list_for_slurm(const Names& names) {
  const auto is_special = [](char c) { return c == ',' || c == '"' || c == '\'' || (c >= 0 && c < ' '); };
  for (const std::string& name : names) {
    if (name.empty() || name.front() == '-' || name.front() == '+' || std::ranges::any_of(name, is_special)) {
      return fail("Slurm would not take {} for one name", quote(name));
    }
  }
  return join({names.begin(), names.end()}, ",");
}

// What turns `present` into `wanted`, but for the flags.
Result<Words> reservation_settings(const Reservation& present, const Reservation& wanted, Time now) {
  if (wanted.nodes.empty()) return fail("{} names no nodes, so Slurm would choose its own", wanted.name);
  Words words;
  // Slurm refuses a start that is minutes ago, and any start for a reservation that has begun.
  if (wanted.start != present.start && std::max(wanted.start, present.start) > now) {
    words.push_back("StartTime=" + (wanted.start > now ? time_for_slurm(wanted.start) : "now"));
  }
  // Some versions keep the length, not the end, when only the start is given.
  if (wanted.end != present.end || !words.empty()) words.push_back("EndTime=" + time_for_slurm(wanted.end));
  if (wanted.nodes != present.nodes) {
    words.push_back("Nodes=" + fleet::fold_hostlist({wanted.nodes.begin(), wanted.nodes.end()}));
  }
  if (wanted.users != present.users) words.push_back("Users=" + BERTH_TRY(list_for_slurm(wanted.users)));
  if (wanted.groups != present.groups) words.push_back("Groups=" + BERTH_TRY(list_for_slurm(wanted.groups)));
  if (wanted.accounts != present.accounts) {
    words.push_back("Accounts=" + BERTH_TRY(list_for_slurm(wanted.accounts)));
  }
  if (wanted.partition != present.partition) words.push_back("PartitionName=" + wanted.partition);
  return words;
}

// One task of an array has the array's own id, which would stand for them all. squeue may show the waiting
// tasks as 7_[1-9:2%3], but the other commands take neither the step nor the limit.
Result<std::string> address_of(const Job& job) {
  if (job.label.find('_') == std::string::npos) return std::to_string(job.id);
  const std::size_t open = job.label.find('[');
  if (open == std::string::npos) return job.label;
  std::string tasks = job.label.substr(open + 1, job.label.find_first_of("%]") - open - 1);
  if (const std::size_t colon = tasks.find(':'); colon != std::string::npos) {
    const std::size_t dash = tasks.find('-');
    const auto first = parse_integer(tasks.substr(0, dash));
    const auto last = parse_integer(tasks.substr(dash + 1, colon - dash - 1));
    const auto step = parse_integer(tasks.substr(colon + 1));
    if (!first || !last || step < 1 || (*last - *first) / *step > kMostListedTasks) {
      return fail("cannot list the tasks of job {}", quote(job.label));
    }
    Words each;
    for (std::int64_t task = *first; task <= *last; task += *step) each.push_back(std::to_string(task));
    tasks = join(each, ",");
  }
  return fmt::format("{}[{}]", job.label.substr(0, open), tasks);
}

// Calls getpwnam_r() or one of its kin, with as much room as it needs.
template <typename Entry, typename Key, typename Lookup>
std::optional<std::string> look_up_name(Lookup lookup, Key key, char* Entry::* name) {
  constexpr std::size_t kMostRoom = std::size_t{64} << 20;
  for (std::vector<char> room(4096); room.size() <= kMostRoom; room.resize(room.size() * 4)) {
    Entry entry{};
    Entry* found = nullptr;
    if (lookup(key, &entry, room.data(), room.size(), &found) == ERANGE) continue;
    if (found != nullptr) return entry.*name;
    break;
  }
  return std::nullopt;
}

}  // namespace

Runner local_commands(std::stop_token stop) {
  Words prefix;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (std::ranges::none_of(kMeddlingVariables,
                             [&](const char* start) { return variable.starts_with(start); }))
      continue;
    if (prefix.empty()) prefix.emplace_back("env");
    prefix.insert(prefix.end(), {"-u", std::string(variable.substr(0, variable.find('=')))});
  }
  return [stop = std::move(stop), prefix = std::move(prefix)](os::Command command) {
    command.argv.insert(command.argv.begin(), prefix.begin(), prefix.end());
    return os::run(command, stop);
  };
}

Result<std::string> Slurm::read(Words argv) const {
  const os::Command command = command_for(std::move(argv));
  os::Exit exit = BERTH_TRY(runner_(command));
  if (!exit.succeeded()) return failure_of(command.argv.front(), exit);
  if (exit.truncated) return fail("{} printed more than {} MiB", command.argv.front(), kMostReplyBytes >> 20);
  return std::move(exit.out);
}

Result<> Slurm::change_job(Words argv) const {
  const os::Command command = command_for(std::move(argv));
  const os::Exit exit = BERTH_TRY(runner_(command));
  const auto says = [&](const char* text) { return complains_of(exit, text); };
  if (exit.succeeded() || std::ranges::any_of(kJobHasEnded, says)) return {};
  return failure_of(command.argv.front(), exit);
}

Result<Config> Slurm::config() const {
  return understood("configuration", read_config(BERTH_TRY(read({"scontrol", "show", "config"}))));
}

Result<std::vector<Partition>> Slurm::partitions() const {
  const Words argv{"scontrol", "--all", "--local", "--oneliner", "show", "partitions"};
  return understood("partitions", read_partitions(BERTH_TRY(read(argv))));
}

Result<std::vector<Reservation>> Slurm::reservations() const {
  const Words argv{"scontrol", "--oneliner", "show", "reservations"};
  return understood("reservations", read_reservations(BERTH_TRY(read(argv))));
}

Result<std::vector<Node>> Slurm::nodes() const {
  const Words argv{"scontrol", "--all", "--local", "--oneliner", "show", "nodes"};
  return understood("nodes", read_nodes(BERTH_TRY(read(argv))));
}

Result<std::vector<Job>> Slurm::jobs() const {
  const std::string mark = "|" + to_hex(crypto::random_bytes(6));
  const Words argv{
      "squeue", "--all", "--local", "--noheader", "--states=all", "--sort=i", "--Format=" + job_format(mark)};
  return understood("jobs", read_jobs(BERTH_TRY(read(argv)), mark));
}

Result<std::vector<Qos>> Slurm::qos() const {
  const Words argv{"sacctmgr", "--noheader", "--parsable", "show", "qos", std::string(kQosFormat)};
  return understood("QOS", read_qos(BERTH_TRY(read(argv))));
}

Result<Names> Slurm::accounts() const {
  return lines_of(BERTH_TRY(read(accounting_query({"accounts", "format=Account"}))));
}

Result<Names> Slurm::users() const {
  return lines_of(BERTH_TRY(read(accounting_query({"associations", "format=User"}))));
}

Result<bool> Slurm::is_operator(const std::string& user) const {
  const Names levels =
      lines_of(BERTH_TRY(read(accounting_query({"users", "names=" + user, "format=AdminLevel"}))));
  return levels.contains("Operator") || levels.contains("Administrator");
}

Result<> Slurm::create_reservation(const Reservation& wanted) const {
  Words argv = BERTH_TRY(reservation_settings({.start = kForever}, wanted, os::wall_time()));
  if (!wanted.flags.empty()) argv.push_back("Flags=" + BERTH_TRY(list_for_slurm(wanted.flags)));
  argv.insert(argv.begin(), {"scontrol", "create", "ReservationName=" + wanted.name});
  BERTH_TRY(read(std::move(argv)));
  return {};
}

Result<> Slurm::update_reservation(const Reservation& present, const Reservation& wanted) const {
  Words argv = BERTH_TRY(reservation_settings(present, wanted, os::wall_time()));
  Names added;
  std::ranges::set_difference(wanted.flags, present.flags, std::inserter(added, added.end()));
  if (!added.empty()) argv.push_back("Flags+=" + BERTH_TRY(list_for_slurm(added)));
  if (argv.empty()) return {};
  argv.insert(argv.begin(), {"scontrol", "update", "ReservationName=" + present.name});
  BERTH_TRY(read(std::move(argv)));
  return {};
}

Result<> Slurm::delete_reservation(const std::string& name) const {
  const os::Exit exit = BERTH_TRY(runner_(command_for({"scontrol", "delete", "ReservationName=" + name})));
  if (exit.succeeded() || complains_of(exit, "Requested reservation is invalid")) return {};
  return failure_of("scontrol", exit);
}

Result<> Slurm::cancel_job(const Job& job) const {
  return change_job({"scancel", BERTH_TRY(address_of(job))});
}

Result<> Slurm::requeue_job(const Job& job) const {
  // Slurm requeues a heterogeneous job only as a whole, by the id of its first part.
  const std::size_t plus = job.label.find('+');
  const std::string address =
      plus != std::string::npos ? job.label.substr(0, plus) : BERTH_TRY(address_of(job));
  // Without `incomplete`, a job that had just finished would run again.
  return change_job({"scontrol", "requeue", "incomplete", address});
}

Result<> Slurm::signal_job(const Job& job, const std::string& signal) const {
  // scancel would wait for a suspended job, or one that is starting, to run.
  if (job.state != Job::State::running) return {};
  Words argv{"scancel", "--signal=" + signal, BERTH_TRY(address_of(job))};
  if (job.batch) argv.insert(argv.begin() + 1, "--batch");
  return change_job(std::move(argv));
}

Result<> Slurm::set_job_limit(const Job& job, Duration limit) const {
  // A limit of zero is none.
  const std::string minutes =
      limit >= kUnlimited ? "UNLIMITED" : std::to_string(std::max(limit, kMinute) / kMinute);
  return change_job({"scontrol", "update", "JobId=" + BERTH_TRY(address_of(job)), "TimeLimit=" + minutes});
}

Result<> Slurm::set_job_deadline(const Job& job, Time deadline) const {
  return change_job(
      {"scontrol", "update", "JobId=" + BERTH_TRY(address_of(job)), "Deadline=" + time_for_slurm(deadline)});
}

Result<> Slurm::set_job_reservation(const Job& job, const std::string& name) const {
  return change_job({"scontrol", "update", "JobId=" + BERTH_TRY(address_of(job)), "ReservationName=" + name});
}

Result<> Slurm::hold_job(const Job& job) const {
  return change_job({"scontrol", "uhold", BERTH_TRY(address_of(job))});
}

Result<> Slurm::release_job(const Job& job) const {
  return change_job({"scontrol", "release", BERTH_TRY(address_of(job))});
}

bool user_exists(const std::string& name) {
  return look_up_name(::getpwnam_r, name.c_str(), &passwd::pw_name).has_value();
}

bool group_exists(const std::string& name) {
  return look_up_name(::getgrnam_r, name.c_str(), &group::gr_name).has_value();
}

Result<std::string> own_user() {
  const std::optional<std::string> name = look_up_name(::getpwuid_r, ::geteuid(), &passwd::pw_name);
  if (!name) return fail("this host has no name for user {}", ::geteuid());
  return *name;
}

}  // namespace berth::slurm
