#include "fleet/import/hardware.h"

#include <algorithm>

#include "fleet/import/amounts.h"
#include "fleet/import/gpus.h"

namespace berth::fleet {
namespace {

constexpr std::size_t kLongestModel = 40;  // leaves room in a type's name for what tells two apart
constexpr std::int64_t kMostLikelyGpuMib = std::int64_t{300} * 1024;
constexpr std::int64_t kUsualGpus = 8;
constexpr std::int64_t kMostLikelyGpus = 16;
constexpr std::string_view kUsualGpuGib = "11 12 16 24 32 40 48 80 94 96 141";

const InstanceType* ec2_type(const RowReader& row) {
  return find_builtin_instance_type(to_lower(row[Property::instance_type]));
}

// "Model" is as often the server's.
bool may_be_servers(const RowReader& row) {
  return !row[Property::model].empty() && is_listed(squeezed(row.heading(Property::model)), "model product");
}

// Nothing if it is refused.
std::optional<std::int64_t> read_amount(RowReader& row, Property property, Measure measure,
                                        std::string_view text) {
  if (text.empty() || text == "0") return 0;
  const auto parsed = parse_amount(text, measure, row.unit(property));
  if (parsed) return *parsed;
  row.refuse("under {}, {}; mend it, or choose another column with --column {}=HEADER",
             quote(row.heading(property)), parsed.error().message, field_name(property));
  return std::nullopt;
}

// A node can be sold without these, so prose in their place is only reported.
std::int64_t optional_amount(RowReader& row, Property property, Measure measure) {
  const std::string_view text = row[property];
  if (text.empty() || is_amount(text, measure)) return read_amount(row, property, measure, text).value_or(0);
  row.warn(fmt::format("no plain amount under {}, so none is listed", quote(row.heading(property))),
           quote(text));
  return 0;
}

void read_size(RowReader& row, InstanceType& type) {
  Accelerator& gpu = type.accelerator;
  gpu.memory_mib = optional_amount(row, Property::gpu_memory, Measure::device_memory);
  type.vcpus = static_cast<int>(optional_amount(row, Property::vcpus, Measure::vcpus));
  type.memory_mib = optional_amount(row, Property::memory, Measure::memory);
  const auto is_missing = [&](Property property) { return row[property].empty() || row[property] == "0"; };
  if (is_missing(Property::vcpus) || is_missing(Property::memory)) {
    row.warn("no vCPUs or no memory, so none is listed (see --column)");
  }
  if (type.vcpus > 0 && type.vcpus <= std::max(gpu.count, 2)) {
    row.warn("so few vCPUs that they may be sockets (see --column)", quote(row[Property::vcpus]));
  }
  if (gpu.count > 1 && gpu.memory_mib > kMostLikelyGpuMib) {
    row.warn("GPU memory that was read as each GPU's, but may be their sum",
             quote(row[Property::gpu_memory]));
  }
  if (gpu.count > 1 && !row.has(Property::gpu_memory) && type.memory_mib > 0 && type.memory_mib % 1024 == 0 &&
      is_listed(std::to_string(type.memory_mib / 1024), kUsualGpuGib) &&
      has_word(row.heading(Property::memory), "mem memory")) {
    row.warn("memory that was read as the node's, but may be a GPU's (see --column)",
             quote(row[Property::memory]));
  }
  const std::string architecture = squeezed(row[Property::architecture]);
  if (is_listed(architecture, "arm64 aarch64")) {
    type.architecture = "arm64";
  } else if (!architecture.empty() && !is_listed(architecture, "x8664 amd64 x64 x86")) {
    row.warn("an architecture that is neither x86_64 nor arm64, so listed as x86_64",
             quote(row[Property::architecture]));
  }
}

// Of each node.
std::optional<std::int64_t> gpu_count(RowReader& row, std::string_view text, std::size_t nodes) {
  const auto count = read_amount(row, Property::gpus, Measure::devices, text);
  if (count.value_or(0) == 0 || nodes == 1) return count;
  const std::string& heading = row.heading(Property::gpus);
  const Words words(heading);
  if (words.has("node gres")) return count;
  const auto shares = static_cast<std::int64_t>(nodes);
  if (!words.has("total*")) {
    if (*count > kUsualGpus && *count % shares == 0) {
      row.warn("GPUs that were read as each node's, but may be the row's sum (if so, head them 'Total GPUs')",
               quote(row[Property::gpus]));
    }
    return count;
  }
  if (*count % shares != 0) {
    row.refuse(
        "under {}, {} GPUs cannot be shared evenly by {} nodes; if each has that many, rename the column",
        quote(heading), *count, nodes);
    return std::nullopt;
  }
  row.warn(fmt::format("{} read as the sum for the row, and shared evenly", quote(heading)));
  return *count / shares;
}

// The model beside the count, or else the one in a column of its own, which may repeat the count.
std::string_view gpu_model(RowReader& row, const GpuCell& gpus, std::int64_t count) {
  std::string_view own = row[Property::model];
  if (!gpus.model.empty()) {
    const std::string word = gpu_word(own);
    if (!word.empty() && !may_be_servers(row) && squeezed(gpus.model).find(word) == std::string::npos) {
      row.warn("one GPU model beside the count and another in its own column, so given the first",
               quote(own));
    }
    return gpus.model;
  }
  if (const GpuCell parts = split_gpu_cell(own); !parts.model.empty() && parts.count.size() < 3) {
    if (parse_integer(parts.count) != count) {
      row.refuse("{} does not agree with the count of {}; mend one", quote(own), count_of(count, "GPU"));
    }
    own = parts.model;
  }
  if (may_be_servers(row) && gpu_word(own).empty()) {
    row.warn("a model that was read as the GPU's, but may be the server's (see --column)", quote(own));
  }
  return own;
}

Accelerator read_accelerator(RowReader& row, const GpuCell& gpus, std::int64_t count) {
  const std::string_view model = gpu_model(row, gpus, count);
  if (has_word(model,
               "or gpus cards each per total broken faulty dead down planned tbd unknown various mixed")) {
    row.warn("a remark that was read as part of the GPU's model", quote(model));
  }
  if (count > kMostLikelyGpus)
    row.warn("so many GPUs that they may be slices, yet sold as whole", std::to_string(count));
  Accelerator gpu = name_accelerator(model);
  gpu.count = static_cast<int>(count);
  if (gpu.model.empty()) {
    row.warn("no GPU model, so given the model 'GPU' (see --column)");
    gpu.model = "GPU";
  } else if (gpu.model.size() > kLongestModel) {
    row.refuse("the model {} is longer than {} characters; shorten it", quote(model), kLongestModel);
  }
  return gpu;
}

// Whether one instance type can describe GPUs that are called this. If not, the row is left out.
bool is_one_whole_model(RowReader& row, std::string_view text) {
  if (text.empty() || is_digits(text)) return true;
  if (is_slice(text)) {
    row.warn("shared or sliced GPUs, so left out", quote(text));
  } else if (names_two_models(text)) {
    row.warn("more than one model of GPU, so left out", quote(text));
  } else {
    return true;
  }
  return false;
}

}  // namespace

bool hints_at_gpus(const RowReader& row) {
  const std::string_view count = row[Property::gpus];
  if (ec2_type(row) != nullptr) return true;
  if (!count.empty()) return !is_listed(to_lower(count), "0 no");
  return may_be_servers(row) ? !gpu_word(row[Property::model]).empty() : !row[Property::model].empty();
}

std::optional<InstanceType> read_hardware(RowReader& row, std::size_t nodes) {
  if (!is_one_whole_model(row, row[Property::gpus]) || !is_one_whole_model(row, row[Property::model])) {
    return std::nullopt;
  }
  if (is_sliced_size(row[Property::instance_type])) {
    row.warn("shared or sliced GPUs, so left out", quote(row[Property::instance_type]));
    return std::nullopt;
  }
  const GpuCell gpus = split_gpu_cell(row[Property::gpus]);
  const auto count = gpu_count(row, gpus.count, nodes);
  if (const InstanceType* known = ec2_type(row); known != nullptr && count) {
    const int real = std::max(known->accelerator.count, 1);
    if (known->accelerator.count == 0)
      row.warn("a part of one GPU, sold as EC2's type for it at the price of one");
    if (*count > real)
      row.warn("more GPUs than its EC2 type has, so taken to be shares of those", known->name);
    if (*count == 0 || *count >= real) return *known;
    row.warn("fewer GPUs than its EC2 type has, so given a type of its own", known->name);
  }
  if (gpus.count.empty()) {
    row.refuse("the number of {} GPUs is missing; fill it in, with 0 for none", quote(row[Property::model]));
    return std::nullopt;
  }
  if (count == 0) {
    row.warn("no GPUs, so left out");
    return std::nullopt;
  }
  InstanceType type;
  if (count) type.accelerator = read_accelerator(row, gpus, *count);
  read_size(row, type);
  return count ? std::optional(type) : std::nullopt;
}

}  // namespace berth::fleet
