#include "fleet/import/gpus.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/core/text.h"
#include "fleet/import/words.h"
#include "fleet/names.h"

namespace berth::fleet {
namespace {

constexpr std::array<std::string_view, 4> kTimesSigns{"x", "X", "×", "*"};

// "8x H100", "8 H100"
std::optional<GpuCell> count_before_model(std::string_view cell) {
  const std::size_t end = std::min(cell.find_first_not_of("0123456789 "), cell.size());
  const std::string_view count = trim(cell.substr(0, end));
  const std::string_view rest = cell.substr(end);
  if (count.empty()) return std::nullopt;
  for (const std::string_view times : kTimesSigns) {
    if (!rest.starts_with(times)) continue;
    const std::string_view model = trim(rest.substr(times.size()));
    // "2x4" is a sum, but "2x 4090" has a model.
    if (is_digits(model) && model.size() < 3) return std::nullopt;
    return GpuCell{count, model};
  }
  if (cell[end - 1] == ' ' && !gpu_word(rest).empty()) return GpuCell{count, rest};
  return std::nullopt;
}

// "H100 x8", "H100 (x8)"
std::optional<GpuCell> count_after_model(std::string_view cell) {
  if (cell.ends_with(')')) cell.remove_suffix(1);
  const std::string_view count = cell.substr(cell.find_last_not_of("0123456789") + 1);
  std::string_view model = trim(cell.substr(0, cell.size() - count.size()));
  const auto* times = std::ranges::find_if(kTimesSigns, [&](auto sign) { return model.ends_with(sign); });
  if (count.empty() || times == kTimesSigns.end()) return std::nullopt;
  model.remove_suffix(times->size());
  // Not the end of "RTX 4", nor the lanes in "PCIe 4.0 x16".
  if (slug(*times) == "x" && !model.ends_with(' ') && !model.ends_with('(')) return std::nullopt;
  const bool is_model = !gpu_word(model).empty() || (is_digits(trim(model)) && trim(model).size() == 4);
  if (!is_model || (count == "16" && has_word(model, "pci*"))) return std::nullopt;
  return GpuCell{count, model};
}

// "gpu:8", "gpu:h100:8(S:0-1)"
std::optional<GpuCell> as_generic_resource(std::string_view cell) {
  if (!cell.starts_with("gpu:") || cell.find(',') != std::string_view::npos) return std::nullopt;
  const auto parts = split(cell.substr(0, cell.find('(')), ':');
  if (parts.size() > 3 || !is_digits(parts.back())) return std::nullopt;
  return GpuCell{parts.back(), parts.size() == 3 ? parts[1] : ""};
}

std::optional<GpuCell> count_and_model(std::string_view cell) {
  for (const auto read : {count_before_model, count_after_model, as_generic_resource}) {
    if (const auto parts = read(cell)) return parts;
  }
  return std::nullopt;
}

bool is_number_with(std::string_view word, std::string_view suffix) {
  return word.ends_with(suffix) && is_digits(word.substr(0, word.size() - suffix.size()));
}

// Sites name MIG's slices as they please: by their share of the processors, or by less memory than the GPU
// has.
bool is_small_for_its_model(const Words& model) {
  const auto has = [&](std::string_view models, std::string_view sizes) {
    return model.has(models) && model.has(sizes);
  };
  return has("a30 a100 a800 h100 h800 h200 b200", "1g 2g 3g 4g 7g") || has("a30", "6gb 12gb") ||
         has("a100 a800", "5gb 10gb 20gb") || has("h100 h800", "10gb 12gb 20gb 24gb 40gb 47gb") ||
         has("h200", "18gb 35gb 71gb");
}

}  // namespace

Accelerator name_accelerator(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 5> kMakers{{{"nvidia-", "NVIDIA"},
                                                                                  {"tesla-", "NVIDIA"},
                                                                                  {"amd-", "AMD"},
                                                                                  {"intel-", "Intel"},
                                                                                  {"habana-", "Habana"}}};
  Accelerator accelerator{.kind = AcceleratorKind::gpu, .manufacturer = "NVIDIA", .model = slug(text)};
  std::string& model = accelerator.model;
  for (const auto& [prefix, maker] : kMakers) {
    if (!model.starts_with(prefix)) continue;
    model.erase(0, prefix.size());
    accelerator.manufacturer = maker;
  }
  if (model.starts_with("mi") || model.starts_with("instinct") || model.starts_with("radeon")) {
    accelerator.manufacturer = "AMD";
  }
  if (model.starts_with("gaudi")) accelerator.manufacturer = "Habana";
  for (char& letter : model) {
    if (letter >= 'a') letter = static_cast<char>(letter - 'a' + 'A');
  }
  return accelerator;
}

GpuCell split_gpu_cell(std::string_view cell) {
  const auto parts = count_and_model(cell);
  if (!parts) return {.count = cell};
  // "2 x 4 A100" has two counts, but "2x 4090 RTX" has one.
  const auto inner = count_and_model(parts->model);
  return inner && inner->count.size() < 3 ? GpuCell{.count = cell} : *parts;
}

std::string gpu_word(std::string_view text) {
  const std::string words = slug(text);
  for (const std::string_view word : split(words, '-')) {
    const std::string_view letters = word.substr(0, word.find_first_of("0123456789"));
    if (is_listed(letters, "rtx gtx titan gaudi radeon") ||
        (letters != word && is_listed(letters, "a b h k l m p t v gb gh gv mi"))) {
      return std::string(word);
    }
  }
  return {};
}

bool names_two_models(std::string_view text) {
  std::string parted = to_lower(text);
  for (const std::string_view joint : {"+", "/", ";", "&", "\n", "<br", " and ", " or "}) {
    parted = replaced(parted, joint, ",");
  }
  // A second count, as in "A100 2x V100".
  const std::string words = slug(text);
  for (const std::string_view word : split(words, '-')) {
    if (is_number_with(word, "x") && !words.starts_with(word) && !words.ends_with(word)) return true;
  }
  return std::ranges::count_if(split(parted, ','), [](auto part) { return !gpu_word(part).empty(); }) > 1;
}

bool mentions_slices(const Words& words) {
  const auto is_profile = [](std::string_view compute, std::string_view memory) {
    return compute.size() == 2 && is_number_with(compute, "g") && is_number_with(memory, "gb");
  };
  const auto is_joined_profile = [&](std::string_view word) {
    return word.size() > 2 && is_profile(word.substr(0, 2), word.substr(2));
  };
  const auto list = words.each();
  return std::ranges::adjacent_find(list, is_profile) != list.end() ||
         std::ranges::any_of(list, is_joined_profile) ||
         words.has("mig mps vgpu* time-slic* timeslic* time-shar* timeshar*");
}

bool hedges(const Words& words) {
  return words.has(
      "no non not never without off disabled capab* support* can could may ready planned optional allowed "
      "available");
}

bool is_slice(std::string_view model) {
  const Words words(model);
  // A virtual GPU's name ends in its GiB and the letter of its series. "MI 300A" is a whole one.
  const std::string_view last = words.each().back();
  const bool is_virtual = is_number_with(last, "q") || is_number_with(last, "c") ||
                          (last.size() < 4 && (is_number_with(last, "a") || is_number_with(last, "b")));
  return is_virtual || mentions_slices(words) || is_small_for_its_model(words) ||
         words.has("shared slice* shard* grid");
}

bool is_sliced_size(std::string_view instance_type) {
  return has_word(instance_type, "nv4as nv8as nv16as nv4ads nv6ads nv8ads nv12ads nv18ads");
}

}  // namespace berth::fleet
