#pragma once

#include <vector>

#include "cli/framework/command.h"
#include "controllers/common/finding.h"

namespace berth::cli {

// Prints what the check of a cluster found, and fails if any of it is a blocker.
Exit report_findings(const Arguments& arguments, const std::vector<controllers::Finding>& findings);

}  // namespace berth::cli
