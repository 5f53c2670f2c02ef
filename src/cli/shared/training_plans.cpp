#include "cli/shared/training_plans.h"

#include <algorithm>
#include <utility>

#include "base/core/text.h"
#include "cli/output/ec2_json.h"
#include "cli/output/terminal.h"
#include "cli/shared/shell_word.h"

namespace berth::cli {
namespace {

using client::TrainingPlanOffering;

constexpr std::size_t kPlansInTable = 10;

// The name follows from the offering, so that a second run asks for a name that is taken.
std::string plan_purchase_command(const Arguments& arguments, const TrainingPlanOffering& plan) {
  constexpr std::size_t kLettersOfId = 16;
  const std::string name = "berth-" + plan.id.substr(plan.id.size() - std::min(plan.id.size(), kLettersOfId));
  return fmt::format(
      "aws sagemaker create-training-plan --region {} --training-plan-name {} --training-plan-offering-id "
      "{}{}",
      shell_word(plan.region), shell_word(name), shell_word(plan.id), repeat_connection_options(arguments));
}

json::Object plan_piece_json(const TrainingPlanOffering::Piece& piece) {
  return {{"availability_zone", piece.zone},
          {"instance_count", piece.count},
          {"start_date", format_time(piece.start)},
          {"end_date", format_time(piece.end)}};
}

// A block's fields, in their order, and then its own.
json::Object training_plan_json(const Arguments& arguments, const TrainingPlanOffering& plan) {
  const TrainingPlanOffering::Piece& first = plan.pieces.front();
  json::Array pieces;
  std::vector<std::string> zones;
  for (const TrainingPlanOffering::Piece& piece : plan.pieces) {
    pieces.push_back(plan_piece_json(piece));
    if (std::ranges::count(zones, piece.zone) == 0) zones.push_back(piece.zone);
  }
  return fields_of({{"offering_id", plan.id},
                    {"instance_type", first.type},
                    {"instance_count", first.count},
                    {"availability_zone", join(zones, ";")},
                    {"region", plan.region},
                    {"start_date", format_time(plan.start())},
                    {"end_date", format_time(plan.end())},
                    {"duration_hours", plan.length() / kHour},
                    {"upfront_fee", plan.upfront_fee},
                    {"currency_code", plan.currency},
                    {"price_per_gpu_hour", unless_empty(as_real(plan.price_per_gpu_hour.value_or(Money())))},
                    {"usable_in", "sagemaker"},
                    {"target_resources", json::Array(plan.targets.begin(), plan.targets.end())},
                    {"piece_count", pieces.size()},
                    {"pieces", pieces},
                    {"purchase_command", plan_purchase_command(arguments, plan)}});
}

// A row for each piece, so that a gap cannot be missed.
void add_plan_rows(json::Array& rows, std::size_t number, const TrainingPlanOffering& plan) {
  for (const TrainingPlanOffering::Piece& piece : plan.pieces) {
    json::Object row = plan_piece_json(piece);
    row["plan"] = plan.pieces.size() == 1
                      ? fmt::format("{}", number)
                      : fmt::format("{}, piece {}", number, &piece - plan.pieces.data() + 1);
    row["instance_type"] = piece.type;
    row["hours"] = (piece.end - piece.start) / kHour;
    if (&piece == plan.pieces.data()) {
      row["targets"] = join(plan.targets, ", ");
      row["fee"] = plan.currency == "USD" ? dollars(plan.fee) : plan.upfront_fee + " " + plan.currency;
      if (plan.price_per_gpu_hour) row["per_gpu_hour"] = dollars(*plan.price_per_gpu_hour);
    }
    rows.push_back(std::move(row));
  }
}

void print_plan_table(const Arguments& arguments, const std::vector<TrainingPlanOffering>& plans) {
  const std::size_t shown = arguments.flag("--all") ? plans.size() : std::min(plans.size(), kPlansInTable);
  json::Array rows;
  std::string commands;
  for (std::size_t i = 0; i < shown; ++i) {
    add_plan_rows(rows, i + 1, plans[i]);
    // With its number before it, a line does nothing if the whole list is pasted.
    commands += fmt::format("{}. {}\n", i + 1, printable(plan_purchase_command(arguments, plans[i])));
  }
  print("\n" + bold("Training plans, usable only in SageMaker") + "\n");
  print_records(Format::table, rows,
                {.table = {{"plan"},
                           {"targets", "FOR"},
                           {"instance_type", "TYPE"},
                           {"availability_zone", "ZONE"},
                           {"instance_count", "COUNT"},
                           {"start_date", "START"},
                           {"end_date", "END"},
                           {"hours"},
                           {"fee"},
                           {"per_gpu_hour", "PER GPU-HOUR"}}});
  print("\nTo buy one, run its command. It pays the fee at once, without asking.\n" + commands);
  if (shown < plans.size())
    note(fmt::format("{} more training plans; --all shows them.", plans.size() - shown));
}

client::TrainingPlanQuery plan_query(const Arguments& arguments, const buyer::FoundBlocks& blocks,
                                     int hours) {
  const buyer::BlockRequest& request = blocks.request;
  client::TrainingPlanQuery query{.regions = request.regions,
                                  .targets = arguments.list("--target-resources"),
                                  .hours = hours,
                                  .earliest_start = request.earliest_start,
                                  .latest_start = request.last_start,
                                  .latest_end = request.latest_end,
                                  .zones = request.zones,
                                  .max_price_per_gpu_hour = request.max_price};
  if (query.targets.empty()) query.targets = {"training-job", "hyperpod-cluster"};
  for (const auto& [type, shape] : blocks.shapes)
    query.sizes.push_back({type, shape.count, shape.gpus_each()});
  return query;
}

void sort_plans(std::vector<TrainingPlanOffering>& plans, std::string_view key) {
  if (key == "start") std::ranges::stable_sort(plans, {}, &TrainingPlanOffering::start);
  if (key != "per-gpu-hour") return;
  std::ranges::stable_sort(plans, {}, [](const TrainingPlanOffering& plan) {
    return std::pair(!plan.price_per_gpu_hour, plan.price_per_gpu_hour);
  });
}

}  // namespace

Options training_plan_options() {
  return {{.name = "--training-plans", .help = "Also list SageMaker's training plans, which only it can use"},
          {.name = "--target-resources",
           .value = "USES",
           .help = "List training plans for these, in place of the first two",
           .choices = "training-job|hyperpod-cluster|endpoint|studio-apps",
           .repeat = Repeat::list}};
}

bool wants_training_plans(const Arguments& arguments) {
  return arguments.flag("--training-plans") || arguments.has("--target-resources");
}

void accept_sagemaker_names(std::vector<std::string>& types) {
  constexpr std::string_view kPrefix = "ml.";
  for (std::string& type : std::exchange(types, {})) {
    if (type.starts_with(kPrefix) && type != kPrefix) type.erase(0, kPrefix.size());
    if (std::ranges::count(types, type) == 0) types.push_back(type);
  }
}

ListedPlans list_training_plans(const Arguments& arguments, const Finder& finder,
                                const buyer::FoundBlocks& blocks, int hours) {
  if (!wants_training_plans(arguments)) return {};
  const client::TrainingPlanQuery query = plan_query(arguments, blocks, hours);
  show_progress("Asking SageMaker for training plans...");
  const auto found = client::find_training_plans(finder.client, query);
  const Exit incomplete = arguments.flag("--strict") ? Exit::incomplete : Exit::done;
  if (!found) {
    warn("training plans were not searched: " + found.error().message);
    return {.were_wanted = true,
            .status = found.error().kind == client::Failure::Kind::unsupported ? Exit::done : incomplete};
  }
  ListedPlans listed{.were_wanted = true, .items = found->items};
  sort_plans(listed.items, arguments.text("--sort"));

  std::vector<client::RegionStatus> gaps = found->regions;
  std::erase_if(gaps, [](const client::RegionStatus& status) { return !status.is_gap(); });
  if (!gaps.empty()) {
    warn(fmt::format("the list of training plans is incomplete: {} of {} could not be asked\n  {}",
                     gaps.size(), count_of(std::ssize(found->regions), "region"),
                     join(describe_failures(gaps), "\n  ")));
    listed.status = incomplete;
  }
  std::vector<std::string> answered;
  for (const client::RegionStatus& status : found->regions) {
    if (!status.failure) answered.push_back(status.region);
  }
  if (answered.empty() && gaps.empty())
    note("No region sells such a training plan:\n  " + join(describe_failures(found->regions), "\n  "));
  if (answered.empty() && listed.items.empty()) return listed;

  for (const client::TrainingPlanQuery::Size& size : query.sizes) {
    if (const int count = client::training_plan_count(size); count != size.count)
      note(fmt::format("Training plans come in powers of two: searched for {} x ml.{}.", count, size.type));
  }
  listed.when_empty = nothing_found("No training plan offerings", found->regions);
  if (found->misfits > 0) {
    listed.when_empty = "No training plan that SageMaker showed fits, but others may.";
    note(fmt::format(
        "Left out {} in other zones, on other dates or at a higher price. To see others, narrow the dates.",
        count_of(found->misfits, "training plan")));
  }
  if (!answered.empty()) {
    note(fmt::format("Training plans are a sample: up to three for each type and use, in {}.",
                     join(answered, ", ")));
  }
  return listed;
}

void print_with_training_plans(const Arguments& arguments, json::Array blocks, Layout layout,
                               const ListedPlans& plans) {
  const Format format = output_format(arguments);
  if (format == Format::table || !plans.were_wanted) {
    print_records(format, blocks, layout);
    if (!plans.items.empty()) return print_plan_table(arguments, plans.items);
    if (!plans.when_empty.empty()) print("\n" + plans.when_empty + "\n");
    return;
  }
  json::Array records = std::move(blocks);
  for (json::Value& block : records) block.as_object()["usable_in"] = "ec2";
  for (const TrainingPlanOffering& plan : plans.items) records.push_back(training_plan_json(arguments, plan));
  layout.csv.insert(layout.csv.end(), {"usable_in", "target_resources", "piece_count", "purchase_command"});
  print_records(format, records, layout);
}

}  // namespace berth::cli
