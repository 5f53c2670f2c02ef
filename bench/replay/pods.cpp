// What share of a fleet's GPUs is allocated when more pods arrive than fit.

#include <algorithm>
#include <functional>

#include "base/core/invariant.h"
#include "bookings.h"
#include "fleet/file/fleet_file.h"
#include "replays.h"
#include "trace.h"

namespace berth::replay {
namespace {

using ledger::PodShape;

constexpr int kOversubscriptionPercent = 130;

std::vector<PodShape> nodes_of(const Fleet& fleet) {
  std::vector<PodShape> nodes;
  for (const Island& island : fleet.islands) {
    const InstanceType& type = fleet.instance_types.at(island.instance_type);
    nodes.insert(nodes.end(), island.nodes.size(),
                 {"", type.accelerator.count, type.vcpus * std::int64_t{1000}, type.memory_mib});
  }
  return nodes;
}

// Each pod goes to the node whose room then scores lowest.
int pack_best_fit(std::vector<PodShape> rooms, const std::vector<PodShape>& pods,
                  const std::function<std::int64_t(const PodShape&)>& score) {
  int allocated = 0;
  for (const PodShape& pod : pods) {
    PodShape* best = nullptr;
    for (PodShape& room : rooms) {
      if (room.gpus < pod.gpus || room.millicpus < pod.millicpus || room.memory_mib < pod.memory_mib)
        continue;
      if (best == nullptr || score(room) < score(*best)) best = &room;
    }
    if (best == nullptr) continue;
    *best = {"", best->gpus - pod.gpus, best->millicpus - pod.millicpus, best->memory_mib - pod.memory_mib};
    allocated += pod.gpus;
  }
  return allocated;
}

int pack_through_ledger(const Fleet& fleet, const std::vector<PodShape>& pods) {
  ledger::Ledger ledger(fleet, {.now = Shop::start_of(0)});
  const std::string account = ledger.execute(ledger::CreateAccount{"customer"}).value();

  ledger::ReportClusterNodes report{"cluster"};
  for (const Island& island : fleet.islands) {
    for (const std::string& node : island.nodes) report.nodes.push_back({node});
  }
  invariant(ledger.execute(ledger::RegisterCluster{"cluster", account}) && ledger.execute(report),
            "a new cluster was refused");
  int allocated = 0;
  int number = 0;
  for (const PodShape& pod : pods) {
    const std::string name = std::to_string(++number);
    if (ledger.execute(ledger::ClaimSlot{"cluster", {name, "default", name}, pod})) allocated += pod.gpus;
    ledger.take_changes();
  }
  return allocated;
}

}  // namespace

Result<> pack_pods(Seeds seeds, const std::string& fleet_file, const std::string& pod_file) {
  const Fleet fleet = BERTH_TRY(load_fleet(fleet_file));
  std::vector<Row> trace =
      BERTH_TRY(read_trace(pod_file, {"num_gpu", "cpu_milli", "memory_mib", "gpu_milli"}));
  std::erase_if(trace, [](const Row& pod) { return pod[0] == 0 || pod[3] != 1000; });
  if (trace.empty()) return fail("{} has no pod that takes whole GPUs", pod_file);
  const std::vector<PodShape> nodes = nodes_of(fleet);
  int gpus = 0;
  for (const PodShape& node : nodes) gpus += node.gpus;

  double by_ledger = 0;
  double by_gpus = 0;
  double by_both = 0;
  for (int seed = seeds.first; seed < seeds.first + seeds.count; ++seed) {
    std::mt19937_64 random(seed);
    std::vector<PodShape> pods;
    for (int asked = 0; asked * 100 < gpus * kOversubscriptionPercent; asked += pods.back().gpus) {
      const Row& pod = trace[random() % trace.size()];
      pods.push_back({"", static_cast<int>(pod[0]), pod[1], pod[2]});
    }
    by_ledger += pack_through_ledger(fleet, pods);
    by_gpus += pack_best_fit(nodes, pods, [](const PodShape& room) { return room.gpus; });
    // A GPU weighs as much as the 16 vCPUs that go with one on the largest nodes.
    by_both +=
        pack_best_fit(nodes, pods, [](const PodShape& room) { return room.gpus * 16'000 + room.millicpus; });
  }
  const double percent = 100.0 / gpus / seeds.count;
  fmt::print("| Berth | {:.2f}% |\n| Best fit by GPUs | {:.2f}% |\n| Best fit by GPUs and CPUs | {:.2f}% |\n",
             by_ledger * percent, by_gpus * percent, by_both * percent);
  return {};
}

}  // namespace berth::replay
