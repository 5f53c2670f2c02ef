// The part of the workload that runs a Slurm queue, and books into it.

#include "model/small_fleet.h"
#include "model/workload.h"

namespace berth::model {

void Workload::add_slurm() {
  slurm_.emplace(dice_);
  deck_.insert(deck_.end(), deck_.size() / 8, &Workload::book_into_cluster);
  deck_.insert(deck_.end(), deck_.size() / 8, &Workload::associate);
  deck_.insert(deck_.end(), deck_.size() / dice_.pick({2, 2, 8}), &Workload::report_queue);
}

Workload::Maybe Workload::set_up_slurm() {
  const auto* cluster = state_->find<Cluster>(kSlurm);
  if (cluster == nullptr) return RegisterCluster{kSlurm, anyone().account, Scheduler::slurm};
  for (const std::string tenant : {"ada", "bo", "cy"}) {
    if (!cluster->grants.contains("user:" + tenant))
      return GrantNamespace{kSlurm, tenant, state_->account_named(tenant)->id};
  }
  return std::nullopt;
}

std::string Workload::any_cluster_for_nodes() {
  return slurm_ && !dice_.one_in(4) ? kSlurm : any_cluster();
}

Workload::Maybe Workload::book_into_cluster() {
  auto command = std::get<BookBlocks>(book().value());
  command.cluster = any_cluster_for_nodes();
  return command;
}

// Mistakes are made in a report of its own, since the controller takes each of the others as heard.
Workload::Maybe Workload::report_queue() {
  if (dice_.one_in(50)) {
    const ReportQueue::Member member{any_node()};
    const bool is_ignored =
        !state_->node(member.name).cluster.empty() && state_->node(member.name).cluster != kSlurm;
    return ReportQueue{is_ignored ? "east" : dice_.pick({kSlurm, "east", "south"}), {member, member}};
  }
  return slurm_->act(*state_);
}

}  // namespace berth::model
