#include "service/measuring/readings.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <iterator>
#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <utility>

#include "base/core/text.h"
#include "base/crypto/crypto.h"
#include "base/json/json.h"
#include "net/http/url.h"

namespace berth::service {
namespace {

constexpr std::size_t kLargestUseAnswer = std::size_t{256} << 20;
constexpr std::size_t kMostExamples = 10;
constexpr std::size_t kLongestExample = 100;
constexpr double kFullyBusy = 100;
constexpr double kMostPlausible = 101;  // DCGM writes a huge number for "blank"
constexpr double kLatestScrape = 1.5;   // in steps: any later, and one was missed

struct Sample {
  double at = 0;  // Unix seconds
  double percent = 0;
};

struct Series {
  std::string pod;
  std::vector<Sample> samples;  // oldest first, and never empty
};

// One metric of one GPU or MIG instance. It goes on in a new series whenever a label changes, as its pod's
// do.
using Track = std::vector<Series>;
using TracksByInstance = std::map<std::string, Track>;
using TracksByMetric = std::map<std::string, TracksByInstance>;

struct NodeSeries {
  int gpus = 0;
  std::map<int, TracksByMetric> by_gpu;
  std::string fault;
};

double unix_seconds(Time time) {
  return static_cast<double>(time.time_since_epoch().count());
}

void note_problem(Coverage& coverage, const std::string& problem, const std::string& name) {
  Coverage::Names& names = coverage.problems[problem];
  ++names.count;
  if (names.first.size() < kMostExamples)
    names.first.push_back(name.size() > kLongestExample ? quote(name) : name);
}

Result<json::Value> read_envelope(const http::Completion& outcome) {
  if (!outcome && outcome.error().kind == http::TransportError::Kind::kTooLarge)
    return fail("Prometheus's answer is over {} MiB; narrow the query", kLargestUseAnswer >> 20);
  if (!outcome) return fail("cannot ask Prometheus: {}", outcome.error().message);
  json::Value document = json::parse(outcome->body).value_or(json::Value());
  const json::View answer(document);
  if (answer["status"].text() == "error")
    return fail("Prometheus refused the query: {}", quote(answer["error"].text()));
  if (!outcome->ok() && outcome->status != 404)
    return fail("Prometheus answered with status {}", outcome->status);
  if (answer["status"].text() != "success" || answer["data"]["resultType"].text() != "matrix")
    return fail("the answer is not from Prometheus's query API; check the URL");
  if (const json::Array& warnings = answer["warnings"].items(); !warnings.empty())
    return fail("Prometheus warns that its answer may be partial: {}", quote(json::View(warnings[0]).text()));
  return document;
}

// Prometheus renames the exporter's labels where its own would clash with them.
std::string pod_in(json::View labels) {
  const auto exporters = [&](const std::string& name) {
    const std::string renamed = labels["exported_" + name].text();
    return renamed.empty() ? labels[name].text() : renamed;
  };
  const std::string pod = exporters("pod");
  return pod.empty() ? pod : exporters("namespace") + "/" + pod;
}

// What cannot be read becomes NaN.
std::vector<Sample> samples_in(json::View series) {
  const std::string metric = series["metric"]["__name__"].text();
  const double scale = metric.starts_with("DCGM_FI_PROF_") || metric.ends_with("_ratio") ? kFullyBusy : 1;
  std::vector<Sample> samples;
  for (const json::View point : series["values"].items()) {
    const json::Array& pair = point.items();
    const std::string text = pair.size() == 2 ? json::View(pair[1]).text() : "";
    samples.push_back(
        {pair.empty() ? 0 : json::View(pair[0]).real(), parse_real(text).value_or(std::nan("")) * scale});
  }
  std::ranges::sort(samples, {}, &Sample::at);
  return samples;
}

void file_series(NodeSeries& node, const std::string& gpu_label, json::View labels,
                 std::vector<Sample> samples) {
  const std::optional<std::int64_t> gpu = parse_integer(labels[gpu_label].text());
  if (!gpu || *gpu < 0 || *gpu >= node.gpus) {
    node.fault = fmt::format("a series whose label {} names none of the node's GPUs", gpu_label);
    return;
  }
  TracksByMetric& tracks = node.by_gpu[static_cast<int>(*gpu)];
  const std::string metric = labels["__name__"].text();
  const std::string instance = labels["GPU_I_ID"].text();
  // Under MIG this one is 0 however hard the instance works.
  if (!instance.empty() && metric == "DCGM_FI_DEV_GPU_UTIL") return;
  tracks[metric][instance].push_back({pod_in(labels), std::move(samples)});
}

// The usual time between two scrapes.
double step_of(const Track& track, double interval) {
  std::vector<double> steps;
  for (const auto& [pod, samples] : track) {
    for (std::size_t at = 1; at < samples.size(); ++at) steps.push_back(samples[at].at - samples[at - 1].at);
  }
  if (steps.empty()) return interval;
  const auto median = steps.begin() + (std::ssize(steps) - 1) / 2;
  std::ranges::nth_element(steps, median);
  return *median;
}

// Series that take turns are a step apart. Those that are not may be of two machines with one name.
Result<std::vector<Sample>> joined(const Track& track, double step) {
  std::vector<Sample> samples;
  for (const Series& series : track)
    samples.insert(samples.end(), series.samples.begin(), series.samples.end());
  if (track.size() == 1) return samples;
  std::ranges::sort(samples, {}, &Sample::at);
  const auto too_close = [&](Sample one, Sample next) { return next.at - one.at <= step / kLatestScrape; };
  if (std::ranges::adjacent_find(samples, too_close) != samples.end())
    return fail("two series for one GPU at once; narrow the query");
  return samples;
}

struct TrackReading {
  double percent = 0;
  bool worked = false;
};

Result<TrackReading> read_track(const UseQuestion& question, const Track& track) {
  const double start = unix_seconds(question.span.start);
  const double end = unix_seconds(question.span.end);
  const auto interval = static_cast<double>(question.settings.interval.count());
  const double step = step_of(track, interval);
  const std::vector<Sample> samples = BERTH_TRY(joined(track, step));
  if (step > kLatestScrape * interval) return fail("samples are further apart than the interval");
  // The latest scrape may still be under way.
  if (samples.back().at < std::max(end, unix_seconds(question.asked_at - kLargestSkew) - 2 * step))
    return fail("samples have stopped, or Prometheus's clock is behind");
  auto sample = std::ranges::upper_bound(samples, start, {}, &Sample::at);
  if (sample == samples.begin()) return fail("samples have only just begun");
  TrackReading reading;
  int counted = 0;
  for (; sample != samples.end(); ++sample) {
    const double before = std::prev(sample)->at;
    if (sample->at - before > kLatestScrape * std::min(step, interval)) return fail("a scrape was missed");
    if (std::isnan(sample->percent) || sample->percent < 0 || sample->percent > kMostPlausible)
      return fail("a value that is NaN or no percentage");
    reading.worked = reading.worked || sample->percent > 0;
    if (before >= end) continue;
    reading.percent += sample->percent;
    ++counted;
  }
  reading.percent /= counted;
  return reading;
}

// The metric that finds it busiest is believed.
Result<ledger::GpuReading> read_gpu(const UseQuestion& question, const TracksByMetric& metrics) {
  if (metrics.empty()) return fail("MIG instances with no DCGM_FI_PROF_GR_ENGINE_ACTIVE");
  ledger::GpuReading reading;
  std::set<std::string> pods;
  for (const auto& [metric, instances] : metrics) {
    double percent = 0;
    for (const auto& [instance, track] : instances) {
      const TrackReading part = BERTH_TRY(read_track(question, track));
      percent += part.percent / static_cast<double>(instances.size());
      reading.worked = reading.worked || part.worked;
      for (const Series& series : track) {
        if (series.samples.back().at > unix_seconds(question.span.start)) pods.insert(series.pod);
      }
    }
    reading.busy_percent = std::max(reading.busy_percent, static_cast<int>(std::lround(percent)));
  }
  if (pods.size() == 1) reading.pod = *pods.begin();
  return reading;
}

Result<std::map<int, ledger::GpuReading>> read_node(const UseQuestion& question, const NodeSeries& node) {
  if (!node.fault.empty()) return fail("{}", node.fault);
  if (node.by_gpu.empty()) return fail("no series");
  if (std::ssize(node.by_gpu) < node.gpus) return fail("no series for some of the node's GPUs");
  std::map<int, ledger::GpuReading> readings;
  for (const auto& [gpu, metrics] : node.by_gpu) readings[gpu] = BERTH_TRY(read_gpu(question, metrics));
  return readings;
}

std::map<std::string, NodeSeries> series_by_node(const UseQuestion& question, const json::Array& result,
                                                 UseAnswer& answer) {
  const PrometheusSettings& settings = question.settings;
  std::map<std::string, NodeSeries> nodes;
  for (const UseQuestion::Nodes& alike : question.fleet) {
    for (const std::string& name : alike.names) nodes[name].gpus = alike.gpus;
  }
  const std::string suffix = "." + settings.domain;
  std::set<std::string> strangers;
  std::set<std::string> nameless_targets;
  double newest = 0;
  for (const json::View series : result) {
    const json::View labels = series["metric"];
    std::string name = labels[settings.node_label].text();
    if (!settings.domain.empty() && name.ends_with(suffix)) name.resize(name.size() - suffix.size());
    const auto node = nodes.find(name);
    if (name.empty()) {
      nameless_targets.insert(labels["instance"].text());
    } else if (node == nodes.end()) {
      strangers.insert(std::move(name));
    } else if (std::vector<Sample> samples = samples_in(series); !samples.empty()) {
      newest = std::max(newest, samples.back().at);
      file_series(node->second, settings.gpu_label, labels, std::move(samples));
    }
  }
  answer.newest_sample = Time(Duration(std::llround(std::min(newest, unix_seconds(kForever)))));
  for (const std::string& name : strangers)
    note_problem(answer.coverage, fmt::format("a {} that is no node's name", settings.node_label), name);
  for (const std::string& target : nameless_targets)
    note_problem(answer.coverage, fmt::format("a target with no label {}", settings.node_label), target);
  return nodes;
}

}  // namespace

// It names no time, so that samples from a clock that is ahead are seen, and not left in the future.
http::Request request_for(const UseQuestion& question) {
  const PrometheusSettings& settings = question.settings;
  const Duration range = question.asked_at - question.span.start + 2 * settings.interval + kLargestSkew;
  const std::string query = fmt::format("{}[{}s]", settings.query, range.count());
  http::Request request{.url = settings.url + "/api/v1/query?" + http::encode_form({{"query", query}}),
                        .max_response_bytes = kLargestUseAnswer};
  if (!settings.token.empty()) request.headers.push_back({"Authorization", "Bearer " + settings.token});
  if (!settings.user.empty()) {
    request.headers.push_back(
        {"Authorization", "Basic " + crypto::base64_encode(settings.user + ":" + settings.password)});
  }
  return request;
}

Result<UseAnswer> read_answer(const UseQuestion& question, const http::Completion& outcome) {
  const json::Value document = BERTH_TRY(read_envelope(outcome));
  const json::Array& result = json::View(document)["data"]["result"].items();
  UseAnswer answer;
  for (const auto& [name, node] : series_by_node(question, result, answer)) {
    if (node.gpus == 0) continue;
    auto readings = read_node(question, node);
    if (readings) {
      answer.coverage.measured_gpus += node.gpus;
      answer.readings.emplace(name, *std::move(readings));
    } else {
      note_problem(answer.coverage, readings.error().message, name);
    }
  }
  if (answer.readings.empty())
    answer.coverage.error =
        result.empty() ? "the query finds no recent samples" : "no node could be measured";
  return answer;
}

}  // namespace berth::service
