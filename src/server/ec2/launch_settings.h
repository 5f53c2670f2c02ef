#pragma once

// Berth has no networks or disks. What a launch says about them is kept under EC2's request keys, passed to
// the node driver and echoed; this is the part that replies need.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ledger/model/records.h"
#include "net/aws/query.h"
#include "server/ec2/errors.h"

namespace berth::server::ec2 {

inline constexpr std::string_view kRootDevice = "/dev/xvda";

struct NetworkInterface {
  std::string id;
  std::string subnet_id;
  std::string type;
  std::string description;
  std::string private_ip;
  std::vector<std::string> group_ids;
  std::int64_t device_index = 0;
  std::int64_t card_index = 0;
  bool public_ip = false;
  bool delete_on_termination = true;
};

struct Volume {
  std::string device;
  std::string type;
  std::string snapshot_id;
  std::string kms_key_id;
  std::optional<std::int64_t> size_gib;
  std::optional<std::int64_t> iops;
  std::optional<std::int64_t> throughput;
  bool encrypted = false;
  bool delete_on_termination = true;
};

struct MetadataOptions {
  std::string tokens;
  std::string endpoint;
  std::string ipv6;
  std::string tags;
  std::int64_t hop_limit = 1;
};

struct LaunchSettings {
  // These three are the primary interface's, if it names them.
  std::string subnet_id;
  std::string private_ip;
  std::vector<std::string> group_ids;

  std::vector<std::string> group_names;
  std::string profile_arn;
  std::string profile_name;
  std::vector<NetworkInterface> interfaces;
  std::vector<Volume> volumes;
  ledger::Tags volume_tags;
  std::optional<MetadataOptions> metadata;
  std::string shutdown_behavior = "stop";
  bool ebs_optimized = false;
  bool source_dest_check = true;

  static LaunchSettings of(const ledger::Instance& instance);
};

// Checks a launch's settings, and gives them in the form in which they are kept.
ApiResult<std::map<std::string, std::string>> read_launch_settings(const aws::Params& params);

ApiResult<ledger::Protection> read_protection(const aws::Params& params);

// Checks that it is base64, and within EC2's limit.
ApiResult<> check_user_data(std::string_view user_data);

// The id of an instance's volume or interface: the prefix, the instance's digits and the position.
std::string attachment_id(std::string_view prefix, const ledger::Instance& instance, std::size_t position);
std::string instance_id_in(std::string_view attachment_id);

}  // namespace berth::server::ec2
