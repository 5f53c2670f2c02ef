#pragma once

#include <optional>
#include <string_view>

#include "berth/records.h"
#include "net/aws/xml_reader.h"

// What all of EC2's records share: counts, amounts and tags.
namespace berth::client {

inline constexpr std::int64_t kMaxCount = 1'000'000'000;

// 0 if it is missing, and never negative or above kMaxCount.
int count_in(aws::XmlNode node, std::string_view name);
Tags read_tags(aws::XmlNode item);

// For Ec2Call::change(), where the reply holds only a yes or a no.
bool not_refused(aws::XmlNode root);

// AWS writes amounts with up to ten places; these are rounded up to millionths.
std::optional<std::int64_t> read_micros(std::string_view text);

}  // namespace berth::client
