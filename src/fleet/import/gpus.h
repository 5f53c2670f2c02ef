#pragma once

#include <string>
#include <string_view>

#include "base/core/instance_type.h"
#include "fleet/import/words.h"

// GPUs as inventories describe them.
namespace berth::fleet {

// One spelling for a model, so that "NVIDIA A100 80GB" and "nvidia-a100-80gb" are the same hardware.
Accelerator name_accelerator(std::string_view text);

struct GpuCell {
  std::string_view count;
  std::string_view model;
};

// The parts of "8x H100", "8 H100", "H100 x8" or "gpu:h100:8". Any other text is all count.
GpuCell split_gpu_cell(std::string_view cell);

// The first word of `text` that is shaped like a GPU's, such as "a100" or "rtx", or else empty.
std::string gpu_word(std::string_view text);

// "4x A100 + 2x V100", "A100/V100".
bool names_two_models(std::string_view text);

// Whether any text speaks of MIG, time-slicing, MPS or virtual GPUs.
bool mentions_slices(const Words& words);

// Whether what is said of slices may be only that there could be some, or that there are none.
bool hedges(const Words& words);

// Whether a model is a part of a GPU or a share in one: "A100 1g.5gb", "T4-SHARED", "A10-4Q".
bool is_slice(std::string_view model);

// Whether a size of Azure's has a sixth to a half of a GPU.
bool is_sliced_size(std::string_view instance_type);

}  // namespace berth::fleet
