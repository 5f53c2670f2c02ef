#include "service/measuring/use_poller.h"

#include <algorithm>
#include <chrono>
#include <exception>
#include <functional>
#include <utility>

#include "base/core/text.h"
#include "base/os/log.h"
#include "service/history/use_history.h"

namespace berth::service {

void UsePoller::prepare(Memory& memory) {
  if (round_.revision != memory.measuring.revision) start_over(memory);
  if (inquiry_ && inquiry_->answer) {
    const std::shared_ptr<Inquiry> done = std::exchange(inquiry_, nullptr);
    if (done->revision == round_.revision) take_answer(memory, done->span, std::move(done->answer).value());
  }
  if (!round_.unjudged.empty()) report_a_turn(memory);
}

void UsePoller::start_over(const Memory& memory) {
  const std::shared_ptr<Inquiry> under_way = inquiry_;
  abandon();
  inquiry_ = under_way;
  round_.revision = memory.measuring.revision;
  if (memory.measuring.settings) round_.ask_at = {};
  if (!memory.head.sandbox) round_.next_start = memory.ledger.state().now();
}

// It follows on from the last, if it can. None crosses midnight, since the sums are by day.
Span UsePoller::next_span(Time now, Duration interval) const {
  const Time end = now - kLag * interval;
  const bool follows = round_.next_start < end && end - round_.next_start <= kLongestSpan * interval;
  const Time start = follows ? round_.next_start : end - interval;
  return {start, std::min<Time>(end, std::chrono::floor<std::chrono::days>(start) + kDay)};
}

void UsePoller::proceed(const Memory& memory) {
  const std::optional<PrometheusSettings>& settings = memory.measuring.settings;
  if (!settings || inquiry_ || !round_.unjudged.empty() || memory.clock.uptime() < round_.ask_at) return;
  round_.ask_at = memory.clock.uptime() + settings->interval;
  const Time now = memory.time.now();
  UseQuestion question{.settings = *settings, .span = next_span(now, settings->interval), .asked_at = now};
  for (const ledger::IslandState& island : memory.ledger.state().islands())
    question.fleet.push_back({island.spec->nodes, island.node_gpus()});
  inquiry_ = std::make_shared<Inquiry>(Inquiry{round_.revision, question.span});
  http::Request request = request_for(question);
  auto digest = [kept = inquiry_, question = std::move(question)](const http::Completion& outcome) {
    return [kept, answer = std::make_shared<Result<UseAnswer>>(read_answer(question, outcome))] {
      kept->answer = std::move(*answer);
    };
  };
  memory.effects.fetch(std::move(request), settings->ca_pem, std::move(digest));
}

// After a failure the next span makes up for this one, since Prometheus may have gone on scraping.
void UsePoller::take_answer(Memory& memory, Span span, Result<UseAnswer> answer) {
  if (!answer) return publish(memory, {.error = answer.error().message});
  if (answer->newest_sample > memory.time.now() + kLargestSkew) {
    return publish(memory, {.error = fmt::format("Prometheus's clock is more than {} ahead of this server's",
                                                 format_duration(kLargestSkew))});
  }
  publish(memory, std::move(answer->coverage));
  if (span.start < round_.next_start) return;
  round_.next_start = span.end;
  if (answer->readings.empty()) return;
  memory.measuring.measured_until = span.end;
  round_.report = {span, std::make_shared<const ledger::GpuReadings>(std::move(answer->readings))};
  round_.unjudged = ledger::measurable_ids(memory.ledger.state());
  std::ranges::reverse(round_.unjudged);
}

// The log hears only of what has changed.
void UsePoller::publish(Memory& memory, Coverage coverage) {
  const Coverage& before = memory.measuring.coverage;
  if (coverage.error.empty() && !before.error.empty()) log::info("use is measured again");
  if (!coverage.error.empty() && coverage.error != before.error)
    log::error("use cannot be measured, so nothing counts as idle", {{"error", coverage.error}});
  for (const auto& [problem, names] : coverage.problems) {
    if (before.problems.contains(problem)) continue;
    log::warning("some GPUs are not measured",
                 {{"problem", problem}, {"count", names.count}, {"examples", join(names.first, " ")}});
  }
  for (const ledger::IslandState& island : memory.ledger.state().islands())
    coverage.gpus += island.size() * island.node_gpus();
  statistics_.prometheus_failing = coverage.error.empty() ? 0 : 1;
  statistics_.gpus_measured = coverage.measured_gpus;
  statistics_.gpus_unmeasured = std::max(0, coverage.gpus - coverage.measured_gpus);
  memory.measuring.asked_at = memory.time.now();
  memory.measuring.coverage = std::move(coverage);
}

// What misses its turn has a gap in its measurements, which never counts against it.
void UsePoller::report_a_turn(Memory& memory) {
  std::vector<std::string>& ids = round_.report.ids;
  for (ids.clear(); ids.size() < kRecordsPerTurn && !round_.unjudged.empty(); round_.unjudged.pop_back())
    ids.push_back(std::move(round_.unjudged.back()));
  const Request request;
  Work work(memory, request);
  try {
    if (const auto use = work.execute(round_.report)) {
      note_pool_use(work, round_.report.span.start, *use);
    } else {
      log::warning("measured use was refused", {{"error", use.error().message}});
      round_.unjudged.clear();
    }
  } catch (const std::exception& bug) {
    ++statistics_.internal_errors;
    log::error("a report of measured use failed", {{"error", bug.what()}});
  }
  if (work.failed_read()) log::error("cannot sum measured use", {{"error", work.failed_read()->message}});
  memory.save_changes();
}

void UsePoller::abandon() {
  round_ = {};
  inquiry_.reset();
  statistics_.prometheus_failing = 0;
  statistics_.gpus_measured = 0;
  statistics_.gpus_unmeasured = 0;
}

Milliseconds UsePoller::next_due() const {
  if (inquiry_) return inquiry_->answer ? Milliseconds() : kNever;
  return round_.unjudged.empty() ? round_.ask_at : Milliseconds();
}

}  // namespace berth::service
