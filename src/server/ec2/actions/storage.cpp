// Images and volumes exist only as names in a launch. Terraform looks both up after making one.

#include <array>

#include "server/ec2/action.h"
#include "server/ec2/filters.h"
#include "server/ec2/launch_settings.h"
#include "server/ec2/lookup.h"

namespace berth::server::ec2 {
namespace {

using ledger::Instance;

struct Image {
  const std::string& id;
  const std::string& platform;
};

constexpr auto kImageFields = std::to_array<Field<Image>>({
    {"image-id", [](const Image& row, Test test) { return test(row.id); }},
    {"name", [](const Image& row, Test test) { return test(row.id); }},
    {"platform-details", [](const Image& row, Test test) { return test(row.platform); }},
    {"state", [](const Image& /*row*/, Test test) { return test("available"); }},
});

ApiResult<Step> describe_images(const Params& params) {
  const auto filters = BERTH_TRY(Filters<Image>::read(params, kImageFields));
  const std::vector<std::string> ids = params.texts("ImageId");
  BERTH_TRY(params.boolean("IncludeDeprecated"));  // none is
  Page page = BERTH_TRY(Page::read(params));
  return [=](Context& context) mutable -> ApiResult<> {
    const Fleet fleet = BERTH_TRY(context.reader.copy([](service::Work& work) -> ApiResult<Fleet> {
      return Fleet{.images = work.state().fleet().images};
    }));
    auto images = ids.empty() ? fleet.images : decltype(fleet.images){};
    for (const std::string& id : ids) images[id] = BERTH_TRY(platform_of_image(fleet, id));
    XmlWriter& xml = context.xml.open("imagesSet");
    for (const auto& [id, platform] : images) {
      if (!filters.pass({id, platform}) || !page.take(id)) continue;
      const auto item = xml.scope("item");
      xml.text("imageId", id)
          .text("name", id)
          .text("imageState", "available")
          .text("imageType", "machine")
          .text("platformDetails", platform)
          .text("rootDeviceType", "ebs")
          .text("rootDeviceName", kRootDevice);
      xml.open("blockDeviceMapping").open("item").text("deviceName", kRootDevice).close().close();
    }
    page.finish(xml.close());
    return {};
  };
}

struct Attachment {
  std::string volume_id;
  const Volume& volume;
  const Instance& instance;
  const ledger::Tags& tags;
};

constexpr auto kVolumeFields = std::to_array<Field<Attachment>>({
    {"attachment.device", [](const Attachment& row, Test test) { return test(row.volume.device); }},
    {"attachment.instance-id", [](const Attachment& row, Test test) { return test(row.instance.id); }},
    {"volume-id", [](const Attachment& row, Test test) { return test(row.volume_id); }},
    {kTagFilters, [](const Attachment& row, Test test) { return test.tags(row.tags); }},
});

void write_volume(XmlWriter& xml, const Attachment& attachment) {
  const auto& [id, volume, instance, tags] = attachment;
  const auto item = xml.scope("item");
  xml.text("volumeId", id)
      .text("availabilityZone", instance.zone)
      .text("status", "in-use")
      .text("volumeType", volume.type)
      .text("snapshotId", volume.snapshot_id)
      .boolean("encrypted", volume.encrypted);
  if (!volume.kms_key_id.empty()) xml.text("kmsKeyId", volume.kms_key_id);
  if (volume.size_gib) xml.integer("size", *volume.size_gib);
  if (volume.iops) xml.integer("iops", *volume.iops);
  if (volume.throughput) xml.integer("throughput", *volume.throughput);
  write_tags(xml, tags);
  const auto set = xml.scope("attachmentSet");
  xml.open("item")
      .text("volumeId", id)
      .text("instanceId", instance.id)
      .text("device", volume.device)
      .text("status", "attached")
      .boolean("deleteOnTermination", volume.delete_on_termination)
      .close();
}

ApiResult<Selection> instances_with(Context& context, const std::vector<std::string>& volume_ids) {
  Selection selection;
  BERTH_TRY(check_each(context, volume_ids, [&](const std::string& id) -> ApiResult<> {
    const auto instance = find_record<Instance>(context, instance_id_in(id));
    bool attached = false;
    for (std::size_t count = instance ? LaunchSettings::of(*instance).volumes.size() : 0; count > 0;
         --count) {
      attached = attached || attachment_id(kVolumeId.prefix, *instance, count - 1) == id;
    }
    if (!attached) return kVolumeId.not_found(id);
    selection.ids.push_back(instance->id);
    return {};
  }));
  return selection;
}

ApiResult<Step> describe_volumes(const Params& params) {
  const auto filters = BERTH_TRY(Filters<Attachment>::read(params, kVolumeFields));
  const std::vector<std::string> ids = BERTH_TRY(kVolumeId.read_list(params, "VolumeId"));
  Page page = BERTH_TRY(Page::read(params));
  return [=](Context& context) mutable -> ApiResult<> {
    const Selection selection = BERTH_TRY(instances_with(context, ids));
    return list<Instance>(
        context, "volumeSet", selection, page, [&](const Instance& instance, const std::string& key) {
          if (ids.empty() && instance.state == ledger::InstanceState::terminated) return;
          const LaunchSettings settings = LaunchSettings::of(instance);
          for (std::size_t position = 0; const Volume& volume : settings.volumes) {
            const Attachment row{attachment_id(kVolumeId.prefix, instance, position++), volume, instance,
                                 settings.volume_tags};
            if (selects(ids, row.volume_id) && filters.pass(row) && page.take(key + row.volume_id))
              write_volume(context.xml, row);
          }
        });
  };
}

}  // namespace

Actions storage_actions() {
  return {{"DescribeImages", Permission::account, Effect::lists, describe_images},
          {"DescribeVolumes", Permission::account, Effect::lists, describe_volumes}};
}

}  // namespace berth::server::ec2
