#pragma once

#include <vector>

#include "controllers/common/finding.h"
#include "controllers/slurm/install/survey.h"

namespace berth::slurm {

using controllers::Finding;

// What is in the way of fencing the islands in scope, worst first.
std::vector<Finding> check_cluster(const Survey& survey, const Scope& scope);

}  // namespace berth::slurm
