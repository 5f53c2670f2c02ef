#include <array>

#include "core/text.h"
#include "server/ec2/action.h"
#include "server/ec2/filters.h"
#include "server/ec2/lookup.h"
#include "server/ec2/reservation_view.h"

namespace berth::server::ec2 {
namespace {

using ledger::Instance;
using ledger::Reservation;

struct Tag {
  std::string_view resource_type;
  const std::string& resource_id;
  const std::string& key;
  const std::string& value;
};

constexpr auto kFields = std::to_array<Field<Tag>>({
    {"key", [](const Tag& row, Test test) { return test(row.key); }},
    {"resource-id", [](const Tag& row, Test test) { return test(row.resource_id); }},
    {"resource-type", [](const Tag& row, Test test) { return test(row.resource_type); }},
    {"value", [](const Tag& row, Test test) { return test(row.value); }},
    {kTagFilters, [](const Tag& row, Test test) { return test.tags({{row.key, row.value}}); }},
});

ApiResult<std::vector<std::string>> read_resource_ids(const Params& params) {
  std::vector<std::string> ids = params.texts("ResourceId");
  if (ids.empty()) return missing("ResourceId");
  if (ids.size() > kMostIds) return refuse(kInvalidValue, "ResourceId may list at most {} ids.", kMostIds);
  for (const std::string& id : ids) {
    if (kInstanceId.check(id) || kReservationId.check(id)) continue;
    return refuse("InvalidID",
                  "The ID {} is not valid: only instances and capacity reservations can be tagged.",
                  quote(id));
  }
  return ids;
}

Step edit_tags(ledger::EditTags command) {
  return [command = std::move(command)](Context& context) -> ApiResult<> {
    for (const std::string& id : command.ids) {
      BERTH_TRY(id.starts_with(kInstanceId.prefix) ? check_not_history<Instance>(context, id)
                                                   : check_not_history<Reservation>(context, id));
    }
    BERTH_TRY(context.execute(command));
    return context.acknowledge();
  };
}

ApiResult<Step> create_tags(const Params& params) {
  ledger::EditTags command;
  command.ids = BERTH_TRY(read_resource_ids(params));
  command.set = BERTH_TRY(read_tags(params));
  if (command.set.empty()) return missing("Tag");
  return edit_tags(std::move(command));
}

ApiResult<Step> delete_tags(const Params& params) {
  ledger::EditTags command;
  command.ids = BERTH_TRY(read_resource_ids(params));
  // An empty list that was sent is not the absent one that means every tag.
  command.remove_all = !params.has("Tag");
  for (const Params& tag : params.list("Tag")) {
    const std::string key = BERTH_TRY(tag.required_text("Key"));
    command.remove[key] = tag.text("Value");
  }
  return edit_tags(std::move(command));
}

ApiResult<Step> describe_tags(const Params& params) {
  const auto filters = BERTH_TRY(Filters<Tag>::read(params, kFields));
  Page page = BERTH_TRY(Page::read(params, 5, 1000));
  return [=](Context& context) mutable -> ApiResult<> {
    // One list by age, of two kinds of record. Nothing is taken from this page until both are gathered.
    std::map<std::string, std::variant<const Reservation*, const Instance*>> resources;
    const auto gather = [&](const auto& record, const std::string& key) {
      if (filters.allow("resource-id", record.id)) resources.emplace(key, &record);
    };
    BERTH_TRY(visit<Reservation>(context, {}, page, gather));
    BERTH_TRY(visit<Instance>(context, {}, page, gather));

    XmlWriter& xml = context.xml.open("tagSet");
    const auto write = [&](const std::string& position, std::string_view type, const std::string& id,
                           const ledger::Tags& tags) {
      for (const auto& [key, value] : tags) {
        if (!filters.pass({type, id, key, value}) || !page.take(position + key)) continue;
        xml.open("item")
            .text("resourceId", id)
            .text("resourceType", type)
            .text("key", key)
            .text("value", value)
            .close();
      }
    };
    for (const auto& [position, resource] : resources) {
      if (const auto* instance = std::get_if<const Instance*>(&resource)) {
        write(position, "instance", (*instance)->id, (*instance)->tags);
      } else {
        const ReservationView view{*std::get<const Reservation*>(resource), context.caller.account};
        write(position, "capacity-reservation", view.record.id, view.tags());
      }
      if (page.overflowed()) break;
    }
    page.finish(xml.close());
    return {};
  };
}

}  // namespace

Actions tag_actions() {
  return {{"CreateTags", Effect::changes, create_tags},
          {"DeleteTags", Effect::changes, delete_tags},
          {"DescribeTags", Effect::reads, describe_tags}};
}

}  // namespace berth::server::ec2
