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

Json with_dollars(Json record, Names amounts) {
  for (const std::string_view key : amounts) {
    if (!record[key].is_null()) record.set(key, in_dollars(record[key]));
  }
  return record;
}

}  // namespace

Option account_option() {
  return {
      .name = "--account", .value = "ACCOUNT", .help = "For the operator: another account, by name or id"};
}

Option all_accounts_option() {
  return {.name = "--all-accounts", .help = "For the operator: every account"};
}

Option rehearsal_option() {
  return {.name = "--dry-run", .help = "Say whether it would succeed, and change nothing"};
}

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

std::string in_dollars(const Json& amount) {
  const bool negative = amount.text().starts_with('-');
  const Result<Money> size = parse_money(std::string_view(amount.text()).substr(negative ? 1 : 0));
  return size ? dollars(negative ? -*size : *size) : amount.text();
}

Exit show(const Arguments& arguments, const Json& value, const Layout& layout, Names amounts) {
  const Format format = output_format(arguments);
  if (format != Format::table) {
    value.kind() == Json::Kind::array ? print_records(format, value.items(), layout)
                                      : print_record(format, value, layout);
  } else if (value.kind() == Json::Kind::array) {
    Json::Array records;
    for (const Json& record : value.items()) records.push_back(with_dollars(record, amounts));
    print_records(format, records, layout);
  } else {
    print_record(format, with_dollars(value, amounts), layout);
  }
  return Exit::done;
}

Result<Exit> show_list(const Arguments& arguments, std::string_view path, Query query, std::string_view key,
                       const Layout& layout, Names amounts) {
  const client::ApiClient api = BERTH_TRY(open_api(arguments));
  const Json items = BERTH_TRY(fetch_all(api, path, std::move(query), key));
  Layout shown = layout;
  const bool whose = arguments.declares("--all-accounts") && arguments.flag("--all-accounts") &&
                     key == "reservations" && output_format(arguments) == Format::table;
  if (whose) shown.table.insert(shown.table.begin() + 1, {"account_name", "ACCOUNT"});
  return show(arguments, items, shown, amounts);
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

Result<Exit> send_change(const Arguments& arguments, const Change& change, const Layout& layout,
                         Names amounts) {
  const client::ApiClient api = BERTH_TRY(open_api(arguments));
  const client::Outcome<Json> reply = api.call(change.method, change.path, {}, change.body);
  if (!reply) return report_failure(reply.error(), change.where_to_look);
  const bool rehearsed = (*reply)["dry_run"].boolean();
  if (rehearsed) note("Dry run: this would succeed. Nothing was changed.");
  if (!rehearsed && !change.done.empty()) note(change.done);
  const bool has_record = reply->members().size() > (rehearsed ? 1U : 0U);
  if (has_record) return show(arguments, *reply, layout, amounts);
  return output_format(arguments) == Format::table ? Exit::done : show(arguments, *reply);
}

}  // namespace berth::cli
