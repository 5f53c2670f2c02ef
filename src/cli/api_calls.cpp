#include "cli/api_calls.h"

#include <algorithm>

#include "base/core/text.h"
#include "cli/output/terminal.h"
#include "cli/shared/acting.h"

namespace berth::cli {
namespace {

std::string field_name(std::string_view option) {
  std::string name(option.substr(2));
  std::ranges::replace(name, '-', '_');
  return name;
}

}  // namespace

Query query_of(const Arguments& arguments, Names texts, Names switches) {
  Query query;
  for (const std::string_view option : texts) query.emplace_back(field_name(option), arguments.text(option));
  for (const std::string_view option : switches) {
    if (arguments.flag(option)) query.emplace_back(field_name(option), "true");
  }
  return query;
}

Result<Json> body_of(const Arguments& arguments, Names texts, Names integers, Names switches) {
  Json body = Json::object();
  for (const std::string_view option : texts) {
    if (arguments.has(option)) body.set(field_name(option), arguments.text(option));
  }
  for (const std::string_view option : integers) {
    if (!arguments.list(option).empty()) body.set(field_name(option), BERTH_TRY(arguments.integer(option)));
  }
  for (const std::string_view option : switches)
    body.set_unless_empty(field_name(option), arguments.flag(option));
  return body;
}

std::string path_to(std::string_view start, const Arguments& arguments, std::string_view positional,
                    std::string_view rest) {
  return fmt::format("{}{}{}", start, client::path_segment(arguments.text(positional)), rest);
}

Result<Json::Array> fetch_all(const client::ApiClient& api, std::string_view path, Query query,
                              std::string_view key) {
  Json::Array items;
  query.emplace_back("after", "");
  do {
    const Json page = BERTH_TRY(api.get(path, query));
    if (page[key].kind() != Json::Kind::array)
      return fail("the reply has no {}. Is the endpoint a Berth server?", key);
    items.insert(items.end(), page[key].items().begin(), page[key].items().end());
    query.back().second = page["next"].text();
  } while (!query.back().second.empty());
  return items;
}

Exit show(const Arguments& arguments, const Json& value, const Layout& layout, Names amounts) {
  return show(arguments, value.value(), layout, amounts);
}

std::string describe_pod_shape(const Json& reservation) {
  const Json& shape = reservation["pods"]["shape"];
  return fmt::format("{} x {}", shape["gpus"].integer(), shape["accelerator"].text());
}

std::string describe_pod_cancellation(const Json& reservation) {
  return fmt::format("This gives up {}, {} of them in use.{}",
                     count_of(reservation["count"].integer(), "slot"), reservation["used"].integer(),
                     reservation["used"].integer() > 0 ? " It does not stop their pods, or their bill." : "");
}

Result<Exit> send_change(const Arguments& arguments, const Change& change, const Layout& layout) {
  const client::ApiClient api = BERTH_TRY(open_api(arguments));
  const client::Outcome<Json> reply = api.call(change.method, change.path, {}, change.body);
  if (!reply) return report_failure(reply.error(), change.where_to_look);
  return show_change(arguments, reply->value(), {.done = change.done, .layout = layout});
}

}  // namespace berth::cli
