#pragma once

// Which nodes a pod could use. A pod is pinned to its slot for good, so a wrong choice would strand it.

#include "controllers/kube/decide/cluster_view.h"

namespace berth::kube {

// By lasting things alone: labels, the operator's taints and the kind of GPU.
bool suits(const Pod& pod, const Node& node, const Labels& labels);
bool suits(const Pod& pod, const FencedNode& fenced);

// Whether a slot on the node would count every GPU that the pod could get there.
bool stays_in_slot(const Pod& pod, const Node& node);

// Whether it has a taint, other than the fence, that keeps the pod off for now.
bool repels(const Node& node, const Pod& pod);

// Whether the pod's choice of nodes depends on the pods around it.
bool minds_neighbours(const Pod& pod);

// Drops the nodes on which the pod would clash with a neighbour, or could crowd out another account's slots.
void drop_clashes(const ClusterView& view, const Pod& pod, std::vector<const FencedNode*>& nodes);

// Whether what is really on the node leaves room for the pod, so that the scheduler need preempt nothing.
bool has_room(const FencedNode& fenced, const Pod& pod);

}  // namespace berth::kube
