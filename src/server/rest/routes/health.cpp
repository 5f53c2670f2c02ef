// What load balancers and Prometheus ask, with no key. None of it names an account or holds money.

#include <array>

#include "api/session.h"
#include "ledger/model/names.h"
#include "ledger/reports/holds.h"
#include "server/reads/reads.h"
#include "server/rest/context.h"
#include "server/rest/listing.h"
#include "service/clusters/reports.h"

namespace berth::server::rest {
namespace {

using ledger::IslandState;
using service::Statistics;

// Anyone can ask, so they get only so much of the writer's queue.
constexpr int kMostScrapes = 8;

void health(const ExchangePtr& exchange, api::Empty) {
  exchange->reply(json_reply(api::Status{"ok"}));
}

void readiness(const ExchangePtr& exchange, api::Empty) {
  if (!exchange->context.service.is_ready())
    return exchange->fail({"Unavailable", "The ledger cannot be reached.", 503});
  exchange->reply(json_reply(api::Status{"ready"}));
}

struct ServiceMetric {
  std::string_view name;
  Statistics::Count Statistics::* value;
  std::string_view help;
};
constexpr auto kServiceMetrics = std::to_array<ServiceMetric>({
    {"berth_replays_total", &Statistics::replays, "Retried requests that were given their first reply."},
    {"berth_commits_total", &Statistics::commits, "Batches made durable."},
    {"berth_failed_commits_total", &Statistics::failed_commits, "Batches that the database did not confirm."},
    {"berth_internal_errors_total", &Statistics::internal_errors,
     "Requests and timers that met a bug in Berth, and were undone."},
    {"berth_events_total", &Statistics::events, "Events stored."},
    {"berth_driver_runs_total", &Statistics::driver_runs, "Runs of the node driver."},
    {"berth_driver_failures_total", &Statistics::driver_failures, "Runs of the node driver that failed."},
    {"berth_webhook_deliveries_total", &Statistics::webhook_deliveries, "Events that a webhook accepted."},
    {"berth_webhook_failures_total", &Statistics::webhook_failures, "Posts to a webhook that failed."},
    {"berth_mail_deliveries_total", &Statistics::mail_deliveries, "Messages that the SMTP server accepted."},
    {"berth_mail_failures_total", &Statistics::mail_failures, "Tries to send a message that failed."},
    {"berth_mail_dropped_total", &Statistics::mail_dropped, "Messages that were given up on."},
    {"berth_mail_pending", &Statistics::mail_pending, "Messages waiting to be sent."},
    {"berth_event_streams", &Statistics::followers, "Clients following events."},
    {"berth_clock_ahead_seconds", &Statistics::clock_ahead_seconds,
     "How far this machine's clock is ahead of the ledger's, if it is held."},
    {"berth_clock_behind_seconds", &Statistics::clock_behind_seconds,
     "How far this machine's clock is behind the ledger's, if it has gone back."},
    {"berth_disk_full", &Statistics::disk_full, "Whether changes are refused for want of room."},
    {"berth_set_aside", &Statistics::set_aside, "Records that stand still because their timers meet a bug."},
    {"berth_prometheus_failing", &Statistics::prometheus_failing,
     "Whether the last try to measure use measured nothing."},
    {"berth_gpus_measured", &Statistics::gpus_measured, "GPUs whose use that try measured."},
    {"berth_gpus_unmeasured", &Statistics::gpus_unmeasured, "GPUs that it did not."},
    {"berth_waiting_requests", &Statistics::waiting_requests, "Requests on the wait list."},
});

std::string process_metrics(const Context& context, bool writer) {
  const Statistics& counts = context.service.statistics();
  std::string text;
  const auto add = [&](std::string_view name, auto value, std::string_view help) {
    text += metric_heading(name, name.ends_with("_total") ? "counter" : "gauge", help);
    text += fmt::format("{} {}\n", name, value);
  };
  for (const ServiceMetric& metric : kServiceMetrics)
    add(metric.name, (counts.*metric.value).load(), metric.help);
  add("berth_overloads_total", counts.overloads + context.reads.overloads(),
      "Requests turned away because a queue was full.");
  add("berth_queued_requests", context.service.queued_requests(), "Requests waiting for the writer.");
  add("berth_commit_seconds_total", static_cast<double>(counts.commit_microseconds) / 1e6,
      "Time spent committing.");
  add("berth_ready", context.service.is_ready() ? 1 : 0, "Whether requests can be answered.");
  add("berth_writer", writer ? 1 : 0, "Whether this process holds the ledger, and so reports the fleet.");
  return text;
}

struct IslandMetric {
  std::string_view name;
  int (*value)(const IslandState&, Time now);
  std::string_view help;
};
constexpr auto kIslandMetrics = std::to_array<IslandMetric>({
    {"berth_nodes", [](const IslandState& island, Time) { return island.size(); }, "Nodes in the fleet."},
    {"berth_nodes_down", [](const IslandState& island, Time) { return island.down; },
     "Nodes out of service."},
    {"berth_nodes_sellable", [](const IslandState& island, Time) { return island.sellable(); },
     "Nodes less spares or failures."},
    {"berth_nodes_sold",
     [](const IslandState& island, Time now) {
       return island.calendar.load_at(now) - held_for_queues(island, now);
     },
     "Nodes that are promised or under maintenance now."},
    {"berth_nodes_leased", ledger::held_for_queues, "Nodes that are held for a Slurm queue now."},
    {"berth_nodes_occupied",
     [](const IslandState& island, Time) { return static_cast<int>(island.instances.size()); },
     "Nodes with an instance or in a cluster's use."},
});

ApiResult<std::string> island_metrics(Reader& reader) {
  struct Row {
    std::string labels;
    std::array<int, kIslandMetrics.size()> values{};
  };
  // In one turn, since a change of fleet between two could list an island twice.
  std::vector<Row> rows;
  BERTH_TRY(reader.look([&](Work& work) -> ApiResult<> {
    for (const IslandState& island : work.state().islands()) {
      if (!reader.may_go_on()) break;
      Row& row =
          rows.emplace_back(Row{fmt::format(R"(island="{}",zone="{}",instance_type="{}")", island.name(),
                                            island.spec->zone, island.spec->instance_type)});
      for (std::size_t index = 0; const IslandMetric& metric : kIslandMetrics)
        row.values.at(index++) = metric.value(island, work.state().now());
    }
    return {};
  }));
  std::string text;
  for (std::size_t index = 0; const IslandMetric& metric : kIslandMetrics) {
    text += metric_heading(metric.name, "gauge", metric.help);
    for (const Row& row : rows)
      text += fmt::format("{}{{{}}} {}\n", metric.name, row.labels, row.values.at(index));
    ++index;
  }
  return text;
}

ApiResult<std::string> reservation_metrics(Reader& reader) {
  struct Totals {
    std::int64_t reservations = 0;
    std::int64_t short_by = 0;
    std::int64_t at_risk = 0;
  };
  std::map<Form, Totals> by_form{
      {Form::reservations, {}}, {Form::blocks, {}}, {Form::pods, {}}, {Form::subscriptions, {}}};
  ledger::Serial after = 0;
  BERTH_TRY(reader.in_turns([&](Work& work, Turn<>& turn) -> ApiResult<> {
    OldestFirst live(work.state(), &ledger::Holdings::reservations, "", after);
    for (; live.front() != nullptr && turn.has_time(); live.pop()) {
      const ledger::Reservation& reservation = *live.front();
      after = reservation.serial;
      if (reservation.finished()) continue;
      Totals& totals = by_form[reservation.form()];
      ++totals.reservations;
      totals.short_by += reservation.short_by();
      totals.at_risk += reservation.at_risk();
    }
    return {};
  }));
  std::string text;
  const auto add = [&](std::string_view name, std::int64_t Totals::* value, std::string_view help) {
    text += metric_heading(name, "gauge", help);
    for (const auto& [form, totals] : by_form) {
      text += fmt::format("{}{{form=\"{}\"}} {}\n", name, ledger::name_of(form), totals.*value);
    }
  };
  add("berth_reservations", &Totals::reservations, "Reservations that are scheduled or active.");
  add("berth_slots_short", &Totals::short_by, "Promised slots that cannot be delivered now.");
  add("berth_slots_at_risk", &Totals::at_risk,
      "Promised slots that cannot be delivered later, unless nodes return.");
  return text;
}

ApiResult<std::string> cluster_metrics(Work& work) {
  constexpr std::string_view kName = "berth_cluster_silent_seconds";
  std::string text = metric_heading(
      kName, "gauge", "Time since a cluster's controller last reported, or else since the server started.");
  for (const auto& [name, cluster] : work.state().all<ledger::Cluster>())
    text += fmt::format("{}{{cluster=\"{}\"}} {}\n", kName, name,
                        service::last_report(work, name).silence.count());
  return text;
}

ApiResult<service::Reply> fleet_metrics(Reader& reader) {
  const std::string islands = BERTH_TRY(island_metrics(reader));
  const std::string clusters = BERTH_TRY(reader.look(cluster_metrics));
  return service::Reply{.body = islands + clusters + BERTH_TRY(reservation_metrics(reader))};
}

// Without a ledger the process's own metrics are still served: that is when they are needed most.
void metrics(const ExchangePtr& exchange, api::Empty) {
  Context& context = exchange->context;
  if (++context.scrapes > kMostScrapes) {
    --context.scrapes;
    return exchange->fail({"RequestLimitExceeded", "Too many scrapes are waiting.", 429});
  }
  const auto answer = [exchange, &context](const ApiResult<service::Reply>& fleet) {
    --context.scrapes;
    exchange->reply({200, "text/plain; version=0.0.4; charset=utf-8",
                     context.request_counts.format() + process_metrics(context, fleet.has_value()) +
                         (fleet ? fleet->body : "")});
  };
  if (context.service.writer_url() || !context.service.is_ready()) {
    return answer(tl::unexpected(ApiError{}));
  }
  context.reads.submit({exchange->call, "metrics", fleet_metrics, answer});
}

}  // namespace

Routes health_routes() {
  return {
      route<api::kHealth, health>(Permission::anyone),
      route<api::kReadiness, readiness>(Permission::anyone),
      route<api::kMetrics, metrics>(Permission::anyone),
  };
}

}  // namespace berth::server::rest
