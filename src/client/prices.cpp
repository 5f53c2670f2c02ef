#include <algorithm>

#include "berth/client.h"
#include "client/api_client.h"
#include "client/ec2_call.h"
#include "client/ec2_records.h"
#include "client/json_call.h"
#include "net/aws/endpoint.h"

namespace berth::client {
namespace {

// `column` is "on_demand" or "spot".
Outcome<std::vector<Price>> berth_prices(const std::shared_ptr<Connection>& connection,
                                         std::string_view column, const std::vector<std::string>& types,
                                         const std::string& region) {
  const Json reply = BERTH_TRY(ApiClient(connection).get("/v1/prices"));
  std::vector<Price> prices;
  for (const Json& row : reply["prices"].items()) {
    const std::optional<std::int64_t> micros = read_micros(row[column].text());
    if (micros && std::ranges::count(types, row["instance_type"].text()) > 0 &&
        (region.empty() || row["region"].text() == region)) {
      prices.push_back({row["instance_type"].text(), row["region"].text(), row["zone"].text(), *micros});
    }
  }
  return prices;
}

Json price_list_query(const std::string& instance_type, const std::string& region) {
  Json::Array filters;
  const auto add = [&](std::string_view field, std::string_view value) {
    filters.push_back(Json::object({{"Type", "TERM_MATCH"}, {"Field", field}, {"Value", value}}));
  };
  add("instanceType", instance_type);
  add("operatingSystem", "Linux");
  add("tenancy", "Shared");
  add("preInstalledSw", "NA");
  add("capacitystatus", "Used");
  if (!region.empty()) add("regionCode", region);
  return Json::object({{"ServiceCode", "AmazonEC2"}, {"Filters", std::move(filters)}, {"MaxResults", 100}});
}

// The Price List also holds a product for use inside a block, at a price of zero.
std::optional<Price> read_product(const Json& product) {
  const Json& attributes = product["product"]["attributes"];
  const std::string& market = attributes["marketoption"].text();
  if (!market.empty() && market != "OnDemand") return std::nullopt;
  for (const auto& [term_id, term] : product["terms"]["OnDemand"].members()) {
    for (const auto& [rate_id, rate] : term["priceDimensions"].members()) {
      const std::int64_t micros = read_micros(rate["pricePerUnit"]["USD"].text()).value_or(0);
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
    for (Price& price : BERTH_TRY(berth_prices(connection_, "on_demand", {instance_type}, region))) {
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
  Json query = price_list_query(instance_type, region);
  std::vector<Price> prices;
  while (true) {
    const Json page = BERTH_TRY(read_json(*connection_, call, "AWSPriceListService", query));
    for (const Json& text : page["PriceList"].items()) {
      std::optional<Price> price = read_product(Json::parse(text.text()).value_or(Json()));
      if (price && (region.empty() || price->region == region)) prices.push_back(*std::move(price));
    }
    if (page["NextToken"].text().empty()) return prices;
    query.set("NextToken", page["NextToken"]);
  }
}

Outcome<std::vector<Price>> Region::spot_prices(const std::vector<std::string>& instance_types,
                                                Time since) const {
  if (BERTH_TRY(Client(connection_).is_berth_server()))
    return berth_prices(connection_, "spot", instance_types, name_);
  constexpr std::size_t kPricedPerCall = 100;
  const Region region = with_one_deadline();
  std::vector<Price> prices;
  for (std::size_t first = 0; first < instance_types.size(); first += kPricedPerCall) {
    Ec2Call call(region, "DescribeSpotPriceHistory");
    call.query().time("StartTime", since).text("ProductDescription.1", "Linux/UNIX");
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
