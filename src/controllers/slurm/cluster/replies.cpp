#include "controllers/slurm/cluster/replies.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <map>

#include "base/core/text.h"
#include "fleet/names.h"
#include "fleet/scontrol.h"

namespace berth::slurm {
namespace {

constexpr std::size_t kMostHostsInReply = 2'000'000;

constexpr std::array kJobColumns{"JobID",        "JobArrayID", "State",     "UserName",  "Partition",
                                 "Reservation",  "NodeList",   "StartTime", "EndTime",   "TimeLimit",
                                 "TimeUsed",     "MinTime",    "Deadline",  "BatchFlag", "Requeue",
                                 "PriorityLong", "NumNodes"};

std::string_view unless_null(std::string_view text) {
  return text == "(null)" ? std::string_view{} : text;
}

Names names_in(std::string_view list, char separator = ',') {
  Names names;
  for (const std::string_view name : split(unless_null(list), separator)) {
    if (!name.empty()) names.emplace(name);
  }
  return names;
}

Result<std::int64_t> read_count(std::string_view text) {
  const std::optional<std::int64_t> number = parse_integer(text);
  if (!number || *number < 0 || *number > kUnlimited.count()) return fail("{} is not a number", quote(text));
  return *number;
}

Result<Time> read_instant(std::string_view text) {
  const std::string word = to_lower(text);
  if (word == "n/a" || word == "none" || word == "unknown") return kForever;
  const Result<std::int64_t> seconds = read_count(text);
  if (!seconds) return fail("{} is not a time", quote(text));
  const Time time{Duration{*seconds}};
  return time >= kEndOfEndless ? kForever : time;
}

// "30 sec", "5 min", or a number of minutes alone.
Result<Duration> read_setting(std::string_view text) {
  if (text == "UNLIMITED") return kUnlimited;
  const Duration unit = text.ends_with(" sec") ? kSecond : kMinute;
  if (text.ends_with(" sec") || text.ends_with(" min")) text.remove_suffix(4);
  return std::min(BERTH_TRY(read_count(text)) * unit, kUnlimited);
}

// The shorter of the main scheduler's and the backfill scheduler's. Either is turned off by -1.
Duration scheduling_period(std::string_view type, std::string_view parameters) {
  const auto period = [&](std::string_view key, std::int64_t seconds) {
    for (const std::string_view item : split(parameters, ',')) {
      if (to_lower(item).starts_with(key)) seconds = parse_integer(item.substr(key.size())).value_or(seconds);
    }
    return seconds < 0 ? kUnlimited : Duration(seconds);
  };
  return std::min(period("sched_interval=", 60),
                  type == "sched/backfill" ? period("bf_interval=", 30) : kUnlimited);
}

// Expands the lists of one reply, to a limit for them all.
class HostReader {
 public:
  Result<Names> read(std::string_view list) {
    std::vector<std::string> hosts = BERTH_TRY(fleet::expand_hostlist(unless_null(list), room_));
    room_ -= hosts.size();
    return Names(std::make_move_iterator(hosts.begin()), std::make_move_iterator(hosts.end()));
  }

 private:
  std::size_t room_ = kMostHostsInReply;
};

template <typename Item>
Result<std::vector<Item>> read_records(std::string_view text, std::string_view first_key,
                                       Result<Item> (*read_one)(const fleet::ScontrolRecord&, HostReader&)) {
  if (trim(text).empty()) return fail("it is empty");
  std::vector<Item> items;
  std::set<std::string_view> seen;
  HostReader hosts;
  for (const fleet::ScontrolRecord& record : BERTH_TRY(fleet::read_scontrol(text, first_key))) {
    if (!seen.insert(record.name()).second) return fail("{} is listed twice", quote(record.name()));
    items.push_back(BERTH_TRY(read_one(record, hosts)));
  }
  return items;
}

Result<Partition> read_partition(const fleet::ScontrolRecord& record, HostReader& hosts) {
  Partition partition{.name = std::string(record.name()),
                      .nodes = BERTH_TRY(hosts.read(BERTH_TRY(record.get("Nodes")))),
                      .is_default = BERTH_TRY(record.get("Default")) == "YES",
                      .up = BERTH_TRY(record.get("State")) == "UP",
                      .max_time = BERTH_TRY(read_length(BERTH_TRY(record.get("MaxTime")))),
                      .preempt_modes = names_in(BERTH_TRY(record.get("PreemptMode"))),
                      .denied_qos = names_in(BERTH_TRY(record.get_or_empty("DenyQos")))};
  if (const auto text = BERTH_TRY(record.get("DefaultTime")); text != "NONE") {
    partition.default_time = BERTH_TRY(read_length(text));
  }
  if (const auto text = BERTH_TRY(record.get("OverTimeLimit")); text != "NONE") {
    partition.over_time_limit = BERTH_TRY(read_setting(text));
  }
  if (const auto text = BERTH_TRY(record.get("QoS")); text != "N/A") partition.qos = text;
  if (const auto text = BERTH_TRY(record.get_or_empty("AllowQos")); text != "ALL") {
    partition.allowed_qos = names_in(text);
  }
  partition.open_to_all = BERTH_TRY(record.get("AllowGroups")) == "ALL" &&
                          BERTH_TRY(record.get_or_empty("AllowAccounts")) == "ALL" &&
                          !record.has("DenyAccounts") && BERTH_TRY(record.get("RootOnly")) == "NO";
  return partition;
}

Result<Node> read_node(const fleet::ScontrolRecord& record, HostReader& /*hosts*/) {
  const std::string_view states = BERTH_TRY(record.get("State"));
  const std::string_view reason = BERTH_TRY(record.get_or_empty("Reason"));
  Node node{.name = std::string(record.name()),
            .state = std::string(states.substr(0, states.find('+'))),
            .flags = names_in(states, '+'),
            .gres = std::string(BERTH_TRY(record.get("Gres"))),
            // Slurm adds who gave it and when, as in [root@1798797997].
            .reason = std::string(reason.substr(0, reason.rfind(" [", reason.rfind('@'))))};
  if (node.flags.erase(node.state) == 0) return fail("{} has no state", quote(node.name));
  return node;
}

Result<Reservation> read_reservation(const fleet::ScontrolRecord& record, HostReader& hosts) {
  return Reservation{.name = std::string(record.name()),
                     .start = BERTH_TRY(read_instant(BERTH_TRY(record.get("StartTime")))),
                     .end = BERTH_TRY(read_instant(BERTH_TRY(record.get("EndTime")))),
                     .nodes = BERTH_TRY(hosts.read(BERTH_TRY(record.get("Nodes")))),
                     .users = names_in(BERTH_TRY(record.get("Users"))),
                     .groups = names_in(BERTH_TRY(record.get("Groups"))),
                     .accounts = names_in(BERTH_TRY(record.get("Accounts"))),
                     .flags = names_in(BERTH_TRY(record.get("Flags"))),
                     .partition = std::string(BERTH_TRY(record.get("PartitionName")))};
}

template <std::size_t Columns>
using MarkedRow = std::array<std::string_view, Columns>;

template <std::size_t Columns>
Result<std::vector<MarkedRow<Columns>>> read_marked_rows(std::string_view text, std::string_view mark) {
  std::vector<MarkedRow<Columns>> rows;
  while (!text.empty()) {
    for (std::string_view& field : rows.emplace_back()) {
      const std::size_t end = text.find(mark);
      if (end == std::string_view::npos) return fail("row {} has too few fields", rows.size());
      field = trim(text.substr(0, end));
      text.remove_prefix(end + mark.size());
    }
    if (!text.starts_with('\n')) return fail("row {} does not end after {} fields", rows.size(), Columns);
    text.remove_prefix(1);
  }
  return rows;
}

Result<Job::State> read_job_state(std::string_view word) {
  using enum Job::State;
  static const std::map<std::string_view, Job::State> kStates{
      {"PENDING", pending},      {"REQUEUED", pending},      {"REQUEUE_FED", pending},
      {"REQUEUE_HOLD", pending}, {"SPECIAL_EXIT", pending},  {"RESV_DEL_HOLD", pending},
      {"EXPEDITING", pending},   {"RUNNING", running},       {"CONFIGURING", running},
      {"RESIZING", running},     {"SIGNALING", running},     {"STOPPED", running},
      {"SUSPENDED", suspended},  {"COMPLETING", completing}, {"STAGE_OUT", ended},
      {"COMPLETED", ended},      {"CANCELLED", ended},       {"FAILED", ended},
      {"TIMEOUT", ended},        {"NODE_FAIL", ended},       {"PREEMPTED", ended},
      {"BOOT_FAIL", ended},      {"DEADLINE", ended},        {"OUT_OF_MEMORY", ended},
      {"REVOKED", ended}};
  const auto found = kStates.find(word);
  if (found == kStates.end()) return fail("{} is not a state that Berth knows", quote(word));
  return found->second;
}

// squeue prints INVALID for a length that is over a year or, by a clock that is behind, below zero.
Result<Duration> read_job_length(std::string_view text, Duration otherwise) {
  if (text == "INVALID" || text == "NOT_SET" || text == "N/A") return otherwise;
  return read_length(text);
}

// A user can put a job's start or deadline, and so its end, further off than any number holds.
Time read_chosen_instant(std::string_view text) {
  return read_instant(text).value_or(kForever);
}

Result<Job> read_job(const MarkedRow<kJobColumns.size()>& row, HostReader& hosts) {
  const auto& [id, label, state, user, partitions, reservations, nodes, start, end, limit, used, least,
               deadline, batch, requeue, priority, node_count] = row;
  Job job{.id = BERTH_TRY(read_count(id)),
          .label = std::string(label),
          .state = BERTH_TRY(read_job_state(state)),
          .user = std::string(user),
          .partitions = names_in(partitions),
          .reservations = names_in(reservations),
          .least_nodes = read_count(node_count.substr(0, node_count.find('-'))).value_or(0),
          .start = read_chosen_instant(start),
          .end = read_chosen_instant(end),
          .limit = BERTH_TRY(read_job_length(limit, kUnlimited)),
          .time_used = BERTH_TRY(read_job_length(used, {})),
          .batch = BERTH_TRY(read_count(batch)) != 0,
          .requeueable = BERTH_TRY(read_count(requeue)) != 0};
  if (job.state == Job::State::running || job.state == Job::State::suspended) BERTH_TRY(read_instant(start));
  if (job.holds_nodes()) job.nodes = BERTH_TRY(hosts.read(nodes));
  if (const Duration length = BERTH_TRY(read_job_length(least, {})); length > Duration())
    job.least_time = length;
  if (deadline != "N/A") job.deadline = read_chosen_instant(deadline);
  job.requeueable = job.requeueable && job.batch;
  job.held = job.state == Job::State::pending && BERTH_TRY(read_count(priority)) == 0;
  return job;
}

}  // namespace

Result<Duration> read_length(std::string_view text) {
  if (text == "UNLIMITED") return kUnlimited;
  const std::size_t dash = text.find('-');
  const bool has_days = dash != std::string_view::npos;
  std::vector<std::string_view> parts = split(has_days ? text.substr(dash + 1) : text, ':');
  if (parts.size() == 1 && !has_days) parts.emplace_back("0");
  if (parts.size() == 2 && !has_days) parts.insert(parts.begin(), "0");
  parts.insert(parts.begin(), has_days ? text.substr(0, dash) : "0");

  constexpr std::array kUnits{kDay, kHour, kMinute, kSecond};
  Duration length{};
  for (std::size_t index = 0; index < kUnits.size(); ++index) {
    const auto count = read_count(parts.size() == kUnits.size() ? parts[index] : "");
    if (!count) return fail("{} is not a length of time", quote(text));
    length += *count * kUnits.at(index);
  }
  return std::min(length, kUnlimited);
}

Result<Config> read_config(std::string_view text) {
  constexpr std::string_view kHeading = "Configuration data as of ";
  if (!text.starts_with(kHeading)) return fail("it starts with {}", quote(text));
  const std::vector<std::string_view> lines = split(text, '\n');
  std::map<std::string_view, std::string_view> settings;
  for (const std::string_view line : lines) {
    const std::size_t equals = line.find('=');
    if (equals == std::string_view::npos) continue;
    settings.emplace(trim(line.substr(0, equals)), unless_null(trim(line.substr(equals + 1))));
  }
  const auto get = [&](std::string_view key) -> Result<std::string_view> {
    const auto found = settings.find(key);
    if (found == settings.end()) return fail("it has no {}", key);
    return found->second;
  };
  const auto words = [&](std::string_view key) -> Result<Names> {
    const std::string_view list = BERTH_TRY(get(key));
    return list == "none" ? Names{} : names_in(list);
  };
  const std::string_view user = BERTH_TRY(get("SlurmUser"));
  return Config{
      .version = std::string(BERTH_TRY(get("SLURM_VERSION"))),
      .slurm_user = std::string(user.substr(0, user.rfind('('))),
      .time = BERTH_TRY(read_instant(trim(lines.front().substr(kHeading.size())))),
      .kill_wait = BERTH_TRY(read_setting(BERTH_TRY(get("KillWait")))),
      .over_time_limit = BERTH_TRY(read_setting(BERTH_TRY(get("OverTimeLimit")))),
      .reservation_overrun = BERTH_TRY(read_setting(BERTH_TRY(get("ResvOverRun")))),
      .min_job_age = BERTH_TRY(read_setting(BERTH_TRY(get("MinJobAge")))),
      .scheduling_period =
          scheduling_period(BERTH_TRY(get("SchedulerType")), get("SchedulerParameters").value_or("")),
      .return_to_service = static_cast<int>(BERTH_TRY(read_count(BERTH_TRY(get("ReturnToService"))))),
      .has_accounting = BERTH_TRY(get("AccountingStorageType")).ends_with("slurmdbd"),
      // Later versions number them, and print none if there is none.
      .has_epilog = !get("Epilog").value_or("").empty() || !get("Epilog[0]").value_or("").empty(),
      .enforced = BERTH_TRY(words("AccountingStorageEnforce")),
      .private_data = BERTH_TRY(words("PrivateData")),
      .preempt_modes = BERTH_TRY(words("PreemptMode"))};
}

Result<std::vector<Partition>> read_partitions(std::string_view text) {
  if (trim(text) == "No partitions in the system") return std::vector<Partition>{};
  return read_records(text, "PartitionName", read_partition);
}

Result<std::vector<Reservation>> read_reservations(std::string_view text) {
  return read_records(text, "ReservationName", read_reservation);
}

Result<std::vector<Node>> read_nodes(std::string_view text) {
  if (trim(text) == "No nodes in the system") return std::vector<Node>{};
  return read_records(text, "NodeName", read_node);
}

std::string job_format(std::string_view mark) {
  std::vector<std::string> parts;
  parts.reserve(kJobColumns.size());
  for (const char* column : kJobColumns) parts.push_back(fmt::format("{}:{}", column, mark));
  return join(parts, ",");
}

Result<std::vector<Job>> read_jobs(std::string_view text, std::string_view mark) {
  std::vector<Job> jobs;
  HostReader hosts;
  for (const auto& row : BERTH_TRY(read_marked_rows<kJobColumns.size()>(text, mark))) {
    Result<Job> job = read_job(row, hosts);
    if (!job) return fail("in job {}, {}", quote(row.front()), job.error().message);
    jobs.push_back(*std::move(job));
  }
  return jobs;
}

Result<std::vector<Qos>> read_qos(std::string_view text) {
  std::vector<Qos> all;
  for (const auto& [name, flags, wall] : BERTH_TRY(read_marked_rows<3>(text, "|"))) {
    all.push_back({.name = std::string(name),
                   .overrides_max_time = names_in(flags).contains("PartitionTimeLimit"),
                   .max_wall = wall.empty() ? kUnlimited : BERTH_TRY(read_length(wall))});
  }
  return all;
}

}  // namespace berth::slurm
