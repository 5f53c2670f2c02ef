#pragma once

#include <string>
#include <vector>

#include "buyer/finder/blocks.h"
#include "cli/shared/finder.h"
#include "client/training_plans.h"

// SageMaker's training plans, as `capacity-blocks` lists them after its blocks. They are listed only on
// request: they need a permission of their own, and scripts hand what that command lists to `berth buy`.
namespace berth::cli {

Options training_plan_options();

bool wants_training_plans(const Arguments& arguments);

// Takes SageMaker's names for types, such as ml.p5.48xlarge, as EC2's.
void accept_sagemaker_names(std::vector<std::string>& types);

struct ListedPlans {
  bool were_wanted = false;
  std::vector<client::TrainingPlanOffering> items;  // in the order of --sort
  std::string when_empty;                           // empty if no region answered
  Exit status = Exit::done;
};

// Those for the same question as the blocks, if the arguments want any. `hours` is the length before it was
// rounded for blocks. Says on stderr what could not be asked.
ListedPlans list_training_plans(const Arguments& arguments, const Finder& finder,
                                const buyer::FoundBlocks& blocks, int hours);

// Prints the blocks and then the plans: as two tables, or in any other format as one list.
void print_with_training_plans(const Arguments& arguments, json::Array blocks, Layout layout,
                               const ListedPlans& plans);

}  // namespace berth::cli
