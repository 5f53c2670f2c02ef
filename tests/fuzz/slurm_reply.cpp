#include "controllers/slurm/cluster/replies.h"
#include "fuzz/fuzz.h"

namespace {

template <typename Item, typename Holds>
void check_list(const berth::Result<std::vector<Item>>& list, Holds holds) {
  if (!list) return berth::check_message(list.error().message);
  berth::invariant(std::ranges::all_of(*list, holds), "what is read has a name, and times that can be added");
}

bool is_bounded(berth::Duration length) {
  return length >= berth::Duration() && length <= berth::slurm::kUnlimited;
}

}  // namespace

void berth::fuzz(std::string_view input) {
  using namespace slurm;
  if (const Result<Config> config = read_config(input); !config) check_message(config.error().message);
  check_list(read_partitions(input),
             [](const Partition& it) { return !it.name.empty() && is_bounded(it.max_time); });
  check_list(read_nodes(input), [](const Node& it) { return !it.name.empty() && !it.state.empty(); });
  check_list(read_reservations(input),
             [](const Reservation& it) { return !it.name.empty() && it.end <= kForever; });
  check_list(read_jobs(input, "|"), [](const Job& it) {
    return is_bounded(it.limit) && is_bounded(it.time_used) && it.end <= kForever;
  });
  check_list(read_qos(input), [](const Qos& it) { return is_bounded(it.max_wall); });
}
