#include <set>

#include "cli/output/terminal.h"
#include "cli/shared/finder.h"
#include "client/hardware.h"
#include "client/survey.h"

namespace berth::cli {
namespace {

std::string part_asked_for(const Arguments& arguments, const std::string& type) {
  if (arguments.flag("--family")) return client::family_of(type);
  if (!arguments.flag("--sizes")) return type;
  const auto dot = type.find('.');
  return dot == std::string::npos ? "" : type.substr(dot + 1);
}

Result<Exit> list(const Arguments& arguments) {
  const Finder finder = BERTH_TRY(open_finder(arguments));
  const std::vector<std::string> regions =
      arguments.flag("--all-regions") ? finder.regions : BERTH_TRY(regions_or_default(finder));
  const auto found = BERTH_TRY(client::survey<client::Hardware>(
      finder.client, regions, [](const client::Region& region) { return region.instance_types(); }));
  const Exit status = BERTH_TRY(report_regions(arguments, found.regions));

  std::set<std::string> parts;
  for (const client::Hardware& type : found.items)
    parts.insert(part_asked_for(arguments, type.instance_type));
  parts.erase("");
  const json::Array names(parts.begin(), parts.end());
  const Format format = output_format(arguments);
  if (format == Format::json || format == Format::yaml) {
    print_records(format, names);
    return status;
  }
  std::string lines;
  for (const std::string& name : parts)
    lines += format == Format::csv ? csv_row(json::Array(1, json::Value(name))) : printable(name) + "\n";
  print(lines);
  return status;
}

}  // namespace

Commands list_commands() {
  return {{
      .name = "list",
      .summary = "Print only the names of instance types, families or sizes",
      .description =
          "Asks us-east-1 unless --regions or --all-regions is given; on a Berth server, every region.",
      .options = Options{{.name = "--family", .help = "List families, such as p5en"},
                         {.name = "--sizes", .help = "List sizes, such as 48xlarge"}} +
                 finder_options(),
      .examples = {{"The families that Oregon sells", "berth list --family --region us-west-2"}},
      .run = list,
  }};
}

}  // namespace berth::cli
