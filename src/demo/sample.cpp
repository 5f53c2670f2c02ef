#include "demo/sample.h"

#include <array>

namespace berth::demo {
namespace {

using enum api::Form;

// The names are AWS's, so that buying there can be rehearsed. UTC needs no time zone database. The nodes have
// no addresses, so that `berth ssh` never dials a stranger.
constexpr std::string_view kFleetFile = R"(# The sample fleet of `berth demo`. Its prices are samples.
prices:
  p5.48xlarge: 55.00
  p5en.48xlarge: 63.00
  p4d.24xlarge: 22.00
  g6e.12xlarge: 10.00

islands:
  - {name: h100-east-a, region: us-east-1, zone: us-east-1a, instance_type: p5.48xlarge, nodes: "ha[01-50]", spares: 2}
  - {name: h100-east-b, region: us-east-1, zone: us-east-1b, instance_type: p5.48xlarge, nodes: "hb[01-24]"}
  - {name: h100-west, region: us-west-2, zone: us-west-2a, instance_type: p5.48xlarge, nodes: "hw[01-20]"}
  - {name: h200-east, region: us-east-1, zone: us-east-1b, instance_type: p5en.48xlarge, nodes: "hn[01-20]", sizes: [1, 2, 4]}
  - {name: lab-a100, region: us-east-1, zone: us-east-1a, instance_type: p4d.24xlarge, nodes: "la[01-12]"}
  - {name: lab-l40s, region: us-east-1, zone: us-east-1a, instance_type: g6e.12xlarge, nodes: "ll[1-4]", sizes: [1, 2]}

policy:
  block_step: 1h
  warn_before: 15m
  terminate_before: 5m
  turnaround: 5m
  free_cancellation: 0m
  give_back_refund: 0.5
  term_discounts: {12: 0.25, 36: 0.4}
)";

constexpr Pool kEastA{"p5.48xlarge", "us-east-1a"};
constexpr Pool kEastB{"p5.48xlarge", "us-east-1b"};
constexpr Pool kWest{"p5.48xlarge", "us-west-2a"};
constexpr Pool kH200{"p5en.48xlarge", "us-east-1b"};
constexpr Pool kTwoH200s{"p5en.48xlarge-2g", "us-east-1b"};
constexpr Pool kFourH200s{"p5en.48xlarge-4g", "us-east-1b"};
constexpr Pool kA100{"p4d.24xlarge", "us-east-1a"};
constexpr Pool kL40s{"g6e.12xlarge", "us-east-1a"};
constexpr Pool kOneL40s{"g6e.12xlarge-1g", "us-east-1a"};
constexpr Pool kTwoL40s{"g6e.12xlarge-2g", "us-east-1a"};

// The newcomer and their team have room for several six-figure orders in any week.
constexpr std::array kTeams{
    Team{"vision", 2'000'000, 400}, Team{"speech", 2'000'000},     Team{"robotics", 1'500'000},
    Team{"language", 2'500'000},    Team{"teaching", 20'000, 200},
};

constexpr std::array kPeople{
    Person{"vision/lead", api::Role::admin, 40'000},
    Person{kNewcomer, api::Role::member, 100'000},
    Person{"vision/engineer", api::Role::member, 20'000},
    Person{"vision/student"},
    Person{"vision/intern", api::Role::member, 60},
    Person{"vision/finance", api::Role::viewer},
    Person{"speech/researcher"},
    Person{"speech/engineer"},
    Person{"robotics/researcher"},
    Person{"language/researcher"},
    Person{"teaching/lecturer", api::Role::admin, 2'000},
    Person{"teaching/student"},
    Person{"operator/auditor", api::Role::viewer},
};

// Eight nodes of h100-east-a are never sold, so that a reservation with no end date fits there, and lab-l40s
// has room tomorrow afternoon. The newcomer's own bookings are all over, so that `berth ls` and `berth ssh`
// find only what they book next.
constexpr auto kHoldings = std::to_array<Holding>({
    // Form, who, name, pool, count, launched, start, length.
    {subscriptions, "speech/engineer", "transcription", kEastA, 8, 8, kOpening},
    {reservations, "vision/engineer", "inference", kEastA, 8, 5, kOpening},
    {reservations, "language/researcher", "serving", kEastB, 4, 4, kOpening},

    {blocks, "language/researcher", "base-model", kEastA, 24, 24, kOpening, day(13)},
    {blocks, "robotics/researcher", "simulation", kWest, 16, 14, kOpening, day(20)},
    {blocks, "vision/lead", "video-model", kH200, 16, 16, day(-31), day(14)},
    {blocks, "speech/researcher", "voices", kA100, 10, 8, day(-31), day(21)},
    {blocks, "speech/researcher", "multilingual", kEastB, 16, 16, day(-26), day(14)},
    {blocks, kNewcomer, "segmentation", kEastA, 20, 18, day(-20), day(12)},
    {blocks, "language/researcher", "long-context", kH200, 12, 12, day(-14), day(9)},
    {blocks, "robotics/researcher", "grasping", kWest, 12, 12, day(-14), day(18)},
    {blocks, "speech/researcher", "distillation", kEastB, 14, 12, day(-10), day(15)},
    {blocks, "language/researcher", "pretraining", kEastA, 24, 24, day(-6), day(12)},
    {blocks, "speech/researcher", "alignment", kH200, 12, 12, day(-3, 9), day(5, 15)},
    {blocks, "robotics/researcher", "navigation", kA100, 4, 4, day(-6), day(14)},
    {blocks, "vision/lead", "detector", kA100, 8, 4, day(-6), day(14), true, "robotics/researcher"},
    {blocks, kOperator, "burn-in", kWest, 4, 4, day(-1, 9), day(3)},

    // The A100s are sold out, so the first of these borrows the detector's idle slots.
    {on_demand, "speech/engineer", "augmentation", kA100, 2, 2, day(-2, 9)},
    {on_demand, "robotics/researcher", "rollouts", kEastA, 4, 4, day(-2, 9)},

    {blocks, "robotics/researcher", "world-model", kEastA, 16, 0, day(7), day(7)},
    {blocks, "speech/researcher", "dubbing", kEastA, 8, 0, day(9), day(10)},
    {blocks, "vision/lead", "video-model-2", kEastA, 24, 0, day(20), day(7)},
    {blocks, "vision/lead", "captioning", kEastB, 12, 0, day(6), day(5)},
    {blocks, "language/researcher", "reasoning", kEastB, 20, 0, day(15), day(10)},
    {blocks, "speech/researcher", "translation", kWest, 18, 0, day(5), day(6)},
    {blocks, "robotics/researcher", "locomotion", kWest, 8, 0, day(18), day(14)},
    {blocks, "language/researcher", "mixture", kH200, 16, 0, day(4), day(8)},
    {blocks, "robotics/researcher", "manipulation", kH200, 10, 0, day(16), day(7)},
    {blocks, "speech/researcher", "keywords", kA100, 6, 0, day(8), day(12)},
    {blocks, "language/researcher", "tokenizer", kA100, 10, 0, day(21), day(9)},
    {blocks, "teaching/lecturer", "projects", kL40s, 2, 0, day(7), day(10)},
    {blocks, "robotics/researcher", "rendering", kL40s, 3, 0, day(19), day(6)},

    {blocks, "vision/student", "thesis", kTwoL40s, 1, 1, day(-10), day(0, 20)},
    {blocks, "teaching/lecturer", "lab-class", kL40s, 4, 4, day(-3, 9), day(0, 4)},
    {blocks, "vision/student", "thesis", kTwoH200s, 1, 1, day(-2, 9), day(0, 9)},
    {blocks, kNewcomer, "debugging", kTwoL40s, 1, 1, day(-1, 9), day(0, 6)},
    {blocks, "vision/intern", "baseline", kOneL40s, 1, 1, day(-1, 9), day(0, 11)},
    {blocks, "vision/engineer", "notebook", kTwoH200s, 1, 1, day(0, 8), day(0, 9)},
    {blocks, "vision/student", "thesis", kTwoL40s, 1, 1, day(0, 8), day(0, 12)},
    {blocks, "teaching/student", "homework", kOneL40s, 1, 1, day(0, 8), day(0, 6)},
    {blocks, "speech/engineer", "profiling", kL40s, 1, 1, day(0, 8), day(0, 10)},
    {blocks, "vision/intern", "baseline", kTwoL40s, 1, 0, day(0, 13), day(0, 10)},
    {blocks, "vision/student", "ablation", kFourH200s, 1, 0, day(1, 6), day(0, 7)},
    {blocks, "teaching/student", "homework", kTwoL40s, 1, 0, day(1, 9), day(0, 7)},
    {blocks, "robotics/researcher", "rendering", kL40s, 2, 0, day(1, 17), day(0, 14)},
    {blocks, "teaching/lecturer", "lab-class", kL40s, 4, 0, day(2, 9), day(0, 4)},
    {blocks, "vision/engineer", "sweep", kFourH200s, 1, 0, day(2, 12), day(0, 8)},
    {blocks, "vision/engineer", "benchmark", kTwoH200s, 1, 0, day(3, 9), day(0, 5)},
    {blocks, "vision/engineer", "evaluation", kTwoL40s, 1, 0, day(3, 10), day(0, 6)},
    {blocks, "speech/engineer", "profiling", kL40s, 2, 0, day(3, 14), day(0, 20)},
    {blocks, "vision/intern", "baseline", kOneL40s, 1, 0, day(4, 9), day(0, 8)},
    {blocks, "vision/student", "thesis", kTwoH200s, 1, 0, day(5, 8), day(0, 10)},
});

constexpr std::array kWishes{
    Wish{"language/researcher", "fine-tuning", kA100, 8, day(-2, 9), day(1), day(6), day(3)},
    Wish{"speech/engineer", "denoising", kA100, 2, day(-1, 9), day(1), day(5), day(1)},
    Wish{"vision/engineer", "figures", kTwoL40s, 1, day(0, 8), day(2, 9), day(2, 11), day(0, 2)},
};

constexpr std::array kBreakdowns{
    Breakdown{"hw20", "A fan failed", day(-20), day(6)},
    Breakdown{"ha50", "Xid 79: a GPU has fallen off the bus", day(-1, 9), day(7)},
};

constexpr std::array kUpkeep{
    Upkeep{"h100-east-b", "New firmware for the switches", 8, day(11), day(4)},
};

}  // namespace

Sample sample() {
  return {kFleetFile, kTeams, kPeople, kHoldings, kWishes, kBreakdowns, kUpkeep};
}

}  // namespace berth::demo
