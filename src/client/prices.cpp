#include <algorithm>

#include "base/json/codec.h"
#include "berth/client.h"
#include "client/api_client.h"
#include "client/ec2_call.h"
#include "client/ec2_records.h"
#include "client/limits.h"
#include "net/aws/endpoint.h"

namespace berth::client {
namespace {

struct PriceRow {
  std::string instance_type, region, zone;
  Money on_demand, spot;
};
BERTH_FIELDS(PriceRow, instance_type, region, zone, on_demand, spot)

Outcome<std::vector<Price>> berth_prices(const std::shared_ptr<Connection>& connection,
                                         Money PriceRow::* column, const std::vector<std::string>& types,
                                         const std::string& region) {
  std::vector<Price> prices;
  for (const PriceRow& row :
       BERTH_TRY(ApiClient(connection).list<PriceRow>({"GET", "/v1/prices"}, "prices"))) {
    if (std::ranges::count(types, row.instance_type) > 0 && (region.empty() || row.region == region))
      prices.push_back({row.instance_type, row.region, row.zone, (row.*column).micros});
  }
  return prices;
}

json::Object price_list_query(const std::string& instance_type, const std::string& region) {
  json::Array filters;
  const auto add = [&](std::string_view field, std::string_view value) {
    filters.push_back(json::Object{{"Type", "TERM_MATCH"}, {"Field", field}, {"Value", value}});
  };
  add("instanceType", instance_type);
  add("operatingSystem", "Linux");
  add("tenancy", "Shared");
  add("preInstalledSw", "NA");
  add("capacitystatus", "Used");
  if (!region.empty()) add("regionCode", region);
  return {{"ServiceCode", "AmazonEC2"}, {"Filters", std::move(filters)}, {"MaxResults", 100}};
}

// The Price List also holds a product for use inside a block, at a price of zero.
std::optional<Price> read_product(json::View product) {
  const json::View attributes = product["product"]["attributes"];
  const std::string market = attributes["marketoption"].text();
  if (!market.empty() && market != "OnDemand") return std::nullopt;
  for (const auto& term : product["terms"]["OnDemand"].members()) {
    for (const auto& rate : json::View(term.value())["priceDimensions"].members()) {
      const std::int64_t micros =
          read_micros(json::View(rate.value())["pricePerUnit"]["USD"].text()).value_or(0);
      if (micros > 0)
        return Price{attributes["instanceType"].text(), attributes["regionCode"].text(), "", micros};
    }
  }
  return std::nullopt;
}

}  // namespace

Outcome<std::vector<Price>> Client::on_demand_prices(const std::string& instance_type,
                                                     const std::string& region) const {
  if (BERTH_TRY(is_berth_server())) {
    std::vector<Price> prices;
    for (Price& price : BERTH_TRY(berth_prices(connection_, &PriceRow::on_demand, {instance_type}, region))) {
      price.zone.clear();
      if (std::ranges::count(prices, price.region, &Price::region) == 0) prices.push_back(std::move(price));
    }
    return prices;
  }
  if (aws::partition_of(region.empty() ? connection_->home_region() : region).name != "aws") {
    return Failure{Failure::Kind::unsupported, "", "AWS's Price List is read in the commercial regions only"};
  }
  const Call call{.service = "pricing",
                  .region = "us-east-1",
                  .action = "GetProducts",
                  .deadline = connection_->deadline_from_now()};
  json::Object query = price_list_query(instance_type, region);
  std::vector<Price> prices;
  while (true) {
    const json::Value reply = BERTH_TRY(connection_->read_json(call, "AWSPriceListService", query));
    const json::View page(reply);
    for (const json::View text : page["PriceList"].items()) {
      std::optional<Price> price = read_product(json::parse(text.text()).value_or(json::Value()));
      if (price && (region.empty() || price->region == region)) prices.push_back(*std::move(price));
    }
    if (page["NextToken"].text().empty()) return prices;
    query["NextToken"] = page["NextToken"].value();
  }
}

Outcome<std::vector<Price>> Region::spot_prices(const std::vector<std::string>& instance_types,
                                                Time since) const {
  if (BERTH_TRY(Client(connection_).is_berth_server()))
    return berth_prices(connection_, &PriceRow::spot, instance_types, name_);
  constexpr std::size_t kPricedPerCall = 100;
  const Region region = with_one_deadline();
  std::vector<Price> prices;
  for (std::size_t first = 0; first < instance_types.size(); first += kPricedPerCall) {
    Ec2Call call(region, "DescribeSpotPriceHistory");
    call.query().time("StartTime", since).text("ProductDescription.1", kLinux);
    for (std::size_t i = first; i < std::min(instance_types.size(), first + kPricedPerCall); ++i) {
      call.query().text(fmt::format("InstanceType.{}", i - first + 1), instance_types[i]);
    }
    BERTH_TRY(call.read_each("spotPriceHistorySet", [&](aws::XmlNode item) {
      if (const auto micros = read_micros(item.text("spotPrice"))) {
        prices.push_back({item.text("instanceType"), name_, item.text("availabilityZone"), *micros,
                          item.time("timestamp")});
      }
    }));
  }
  return prices;
}

}  // namespace berth::client
