#include <array>

#include "base/core/text.h"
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

constexpr auto kTagFields = std::to_array<Field<Tag>>({
    {"key", [](const Tag& row, Test test) { return test(row.key); }},
    {"resource-id", [](const Tag& row, Test test) { return test(row.resource_id); }},
    {"resource-type", [](const Tag& row, Test test) { return test(row.resource_type); }},
    {"value", [](const Tag& row, Test test) { return test(row.value); }},
    {kTagFilters, [](const Tag& row, Test test) { return test.tag(row.key, row.value); }},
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

struct Resource {
  ledger::Serial serial = 0;
  std::string_view type;
  std::string id;
  ledger::Tags tags;
};

// One list by age, of two kinds of record.
void give_resources(const Context& context, ledger::Serial& from, Turn<Resource>& turn) {
  const ledger::Holdings& held = context.state().holdings(context.caller.account);
  auto reservations = held.reservations.lower_bound(from);
  auto instances = held.instances.lower_bound(from);
  while ((reservations != held.reservations.end() || instances != held.instances.end()) && turn.has_time()) {
    if (instances == held.instances.end() ||
        (reservations != held.reservations.end() && reservations->first < instances->first)) {
      const ReservationView view{*(reservations++)->second, context.caller.account};
      from = view.record.serial + 1;
      if (sees(context.caller, view.record))
        turn.give({view.record.serial, "capacity-reservation", view.record.id, view.tags()});
    } else {
      const Instance& instance = *(instances++)->second;
      from = instance.serial + 1;
      if (sees(context.caller, instance))
        turn.give({instance.serial, "instance", instance.id, instance.tags});
    }
  }
}

ApiResult<Step> describe_tags(const Params& params) {
  const auto filters = BERTH_TRY(Filters<Tag>::read(params, kTagFields));
  Page page = BERTH_TRY(Page::read(params, 5, 1000));
  return [=](Context& context) mutable -> ApiResult<> {
    XmlWriter& xml = context.xml.open("tagSet");
    ledger::Serial from = page.last_serial();
    const auto produce = [&](service::Work& /*work*/, Turn<Resource>& turn) -> ApiResult<> {
      give_resources(context, from, turn);
      return {};
    };
    BERTH_TRY(context.reader.scan<Resource>(produce, [&](const Resource& resource) {
      if (!filters.allow("resource-id", resource.id)) return true;
      const std::string position = Page::key_of(resource.serial);
      for (const auto& [key, value] : resource.tags) {
        if (!filters.pass({resource.type, resource.id, key, value}) || !page.take(position + key)) continue;
        xml.open("item")
            .text("resourceId", resource.id)
            .text("resourceType", resource.type)
            .text("key", key)
            .text("value", value)
            .close();
      }
      page.end_if_full(xml);
      return !page.overflowed();
    }));
    page.finish(xml.close());
    return {};
  };
}

}  // namespace

Actions tag_actions() {
  return {{"CreateTags", Permission::member, Effect::changes, create_tags},
          {"DeleteTags", Permission::member, Effect::changes, delete_tags},
          {"DescribeTags", Permission::account, Effect::lists, describe_tags}};
}

}  // namespace berth::server::ec2
