#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "berth/records.h"
#include "net/aws/xml_reader.h"

// EC2's XML, as records.
namespace berth::client {

Reservation read_reservation(aws::XmlNode item, const std::string& region);
Instance read_instance(aws::XmlNode item, const std::string& region);
Hardware read_hardware(aws::XmlNode item);
BlockExtension read_extension(aws::XmlNode item);

// Of a block or of an extension. Nothing if its id, dates or fee cannot be read: it must not look free.
std::optional<BlockOffering> read_offering(aws::XmlNode item, const std::string& region);

// Nothing if it states no terms that are known: it must not look free.
std::optional<CancellationQuote> read_cancellation_quote(aws::XmlNode item);

// AWS writes amounts with up to ten places; these are rounded up to millionths.
std::optional<std::int64_t> read_micros(std::string_view text);

}  // namespace berth::client
