#include "ledger/placement/host.h"

#include <algorithm>

namespace berth::ledger {

int Resources::fits(const Resources& each) const {
  if (gpus < each.gpus || millicpus < each.millicpus || memory_mib < each.memory_mib) return 0;
  std::int64_t count = gpus / each.gpus;
  if (each.millicpus > 0) count = std::min(count, millicpus / each.millicpus);
  if (each.memory_mib > 0) count = std::min(count, memory_mib / each.memory_mib);
  return static_cast<int>(count);
}

void Resources::take(const Resources& each, int count) {
  gpus -= each.gpus * count;
  millicpus -= each.millicpus * count;
  memory_mib -= each.memory_mib * count;
}

Resources Resources::least(const Resources& other) const {
  return {std::min(gpus, other.gpus), std::min(millicpus, other.millicpus),
          std::min(memory_mib, other.memory_mib)};
}

std::int64_t Resources::stranded(const Resources& usual) const {
  const auto served_by = [&](std::int64_t left, std::int64_t asked) {
    const std::int64_t each = asked / usual.gpus;
    return each > 0 ? left / each : gpus;
  };
  return gpus -
         std::min({gpus, served_by(millicpus, usual.millicpus), served_by(memory_mib, usual.memory_mib)});
}

const ClusterName& HostState::cluster() const {
  static const ClusterName kNoCluster;
  if (instance != nullptr) return instance->cluster();
  return slots.empty() ? kNoCluster : slots.begin()->second->cluster;
}

void HostState::add(Span span, const Resources& each, int count) {
  gpus.add(span, static_cast<int>(each.gpus * count));
  millicpus.add(span, static_cast<int>(each.millicpus * count));
  memory_mib.add(span, static_cast<int>(each.memory_mib * count));
}

Resources HostState::left_of(Resources node, Span span) const {
  node.take(Resources{gpus.peak(span), millicpus.peak(span), memory_mib.peak(span)});
  return node;
}

std::vector<Span> HostState::gaps(Span span) const {
  std::vector<Span> found;
  for (const Piece& piece : gpus.pieces(span)) {
    if (piece.load == 0) found.push_back(piece.span);
  }
  return found;
}

Time HostState::held_until(Time from) const {
  while (from != kForever && gpus.load_at(from) > 0) from = gpus.next_change(from);
  return from;
}

}  // namespace berth::ledger
