#pragma once

#include <cstddef>
#include <optional>

#include "base/core/instance_type.h"
#include "fleet/import/row_reader.h"

namespace berth::fleet {

// What each of the `nodes` in a row has. Nothing if the row was refused, or left out with a warning.
std::optional<InstanceType> read_hardware(RowReader& row, std::size_t nodes);

// Whether the row so much as hints at an accelerator. One that does not may be anything, such as a switch.
bool hints_at_gpus(const RowReader& row);

}  // namespace berth::fleet
