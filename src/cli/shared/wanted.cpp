#include "cli/shared/wanted.h"

#include <algorithm>

#include "base/core/text.h"
#include "cli/output/terminal.h"

namespace berth::cli {
namespace {

constexpr std::size_t kMostNames = 8;
constexpr std::size_t kLongestModel = 24;
constexpr int kMostGpus = 100'000;

Result<std::vector<std::string>> read_names(const Arguments& arguments, std::string_view option,
                                            std::string_view example) {
  std::vector<std::string> names;
  for (const std::string& given : arguments.list(option)) {
    for (const std::string_view part : split(given, ',')) {
      const std::string name(trim(part));
      if (name.empty() || name.find_first_of("*?\\") != std::string::npos)
        return fail("{} needs whole names such as {}, not {}", option, example, quote(name));
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    }
  }
  if (names.empty() || names.size() > kMostNames)
    return fail("{} needs from 1 to {} names", option, kMostNames);
  return names;
}

// In lower case, since an order is recognised by them, and short, since they go into a tag.
Result<std::vector<std::string>> read_accelerators(const Arguments& arguments) {
  std::vector<std::string> models;
  for (const std::string& name : BERTH_TRY(read_names(arguments, "--accelerator", "H100"))) {
    if (name.size() > kLongestModel)
      return fail("--accelerator needs a model such as H100, not {}", quote(name));
    if (std::ranges::count(models, to_lower(name)) == 0) models.push_back(to_lower(name));
  }
  return models;
}

}  // namespace

Options wanted_options() {
  return {{.name = "--gpus", .value = "N", .help = "How many GPUs, in one zone"},
          {.name = "--accelerator",
           .value = "MODELS",
           .help = "With --gpus, the models that would do, such as H100,H200",
           .repeat = Repeat::list},
          {.name = "--instance-type",
           .value = "TYPES",
           .help = "Or the type, such as p5.48xlarge, and any that would do as well",
           .repeat = Repeat::list},
          {.name = "--count", .value = "N", .help = "How many instances, in place of --gpus"}};
}

bool names_wanted(const Arguments& arguments) {
  return std::ranges::any_of(wanted_options(),
                             [&](const Option& option) { return arguments.has(option.name); });
}

Result<buyer::Wanted> read_wanted(const Arguments& arguments, buyer::Wanted wanted, int highest_count) {
  if (arguments.has("--gpus") && arguments.has("--count")) return fail("give --gpus or --count, not both");
  if (arguments.has("--accelerator") && arguments.has("--instance-type"))
    return fail("give --accelerator or --instance-type, not both");
  if (arguments.has("--instance-type")) {
    wanted.instance_types = BERTH_TRY(read_names(arguments, "--instance-type", "p5.48xlarge"));
    wanted.accelerators.clear();
  }
  if (arguments.has("--accelerator")) {
    wanted.accelerators = BERTH_TRY(read_accelerators(arguments));
    wanted.instance_types.clear();
  }
  if (arguments.has("--count"))
    wanted = {wanted.instance_types, BERTH_TRY(arguments.integer("--count", 1, highest_count)), 0,
              wanted.accelerators};
  if (arguments.has("--gpus"))
    wanted = {wanted.instance_types, 0, BERTH_TRY(arguments.integer("--gpus", 1, kMostGpus)),
              wanted.accelerators};
  if (wanted.gpus > 0) return wanted;
  if (!wanted.accelerators.empty()) return fail("--accelerator goes with --gpus");
  if (wanted.instance_types.empty()) return fail("--gpus or --instance-type is required");
  if (wanted.count == 0) return fail("--count or --gpus is required");
  return wanted;
}

Options limit_options() {
  return {
      {.name = "--start-after", .value = "TIME", .help = "Start no earlier than this"},
      {.name = "--end-by",
       .value = "TIME",
       .help = "End no later than this; a date alone is the midnight that begins it"},
      {.name = "--zones", .value = "ZONES", .help = "Only in these, by name or id", .repeat = Repeat::list},
      {.name = "--max-price-per-gpu-hour", .value = "USD", .help = "The most to pay for one GPU for an hour"},
      {.name = "--thorough", .help = "Search every start date, which on AWS can take minutes"}};
}

Result<std::optional<Money>> read_max_price(const Arguments& arguments) {
  if (!arguments.has("--max-price-per-gpu-hour")) return std::optional<Money>();
  return std::optional(BERTH_TRY(arguments.money("--max-price-per-gpu-hour")));
}

void note_narrow_dates(const providers::Capabilities& seller, std::optional<Time> first_start,
                       Time last_start) {
  constexpr Duration kAwsStart = 11 * kHour + 30 * kMinute;
  if (seller.operator_sets_catalog || !first_start ||
      std::chrono::ceil<std::chrono::days>(*first_start - kAwsStart) + kAwsStart <= last_start)
    return;
  note("AWS's blocks start and end at 11:30 UTC, and these dates leave no room for that. Allow a day more.");
}

}  // namespace berth::cli
