#include <algorithm>
#include <array>
#include <set>

#include "base/core/text.h"
#include "berth/client.h"
#include "client/block_quotas.h"
#include "client/connection.h"
#include "client/hardware.h"
#include "client/parallel.h"

// AWS's Service Quotas: of vCPUs, and of Capacity Blocks.
namespace berth::client {
namespace {

constexpr const char* kQuotasApi = "ServiceQuotasV20190624";

struct Family {
  std::string_view name;
  std::string_view on_demand_code;
  std::string_view spot_code;
};

constexpr std::array<Family, 8> kFamilies{{{"Standard", "L-1216C47A", "L-34B43A08"},
                                           {"G", "L-DB2E81BA", "L-3819A6DF"},
                                           {"P", "L-417A185B", "L-7212CCBC"},
                                           {"Inf", "L-1945791B", "L-B5D1601B"},
                                           {"Trn", "L-2C3B7624", "L-6B0D517C"},
                                           {"DL", "L-6E869C2A", "L-85EED4F7"},
                                           {"F", "L-74FC7D96", "L-88CF9481"},
                                           {"X", "L-7295265B", "L-E3A00192"}}};

// Service Quotas allows five calls a second.
constexpr std::size_t kQuotaCallsAtOnce = 4;

struct Use {
  std::string instance_type;
  bool spot = false;
  int instances = 0;
  int vcpus_each = 0;  // 0 to go by the type
};

// A reservation counts in full against its owner, from when it is asked for, whoever runs in it. An instance
// that runs in one therefore adds nothing.
Outcome<std::vector<Use>> uses_in(const Client& client, const Region& region) {
  const std::vector<Reservation> reservations =
      BERTH_TRY(region.reservations({{"state", {"assessing", "scheduled", "pending", "active", "delayed"}}}));
  const std::string account = reservations.empty() ? "" : BERTH_TRY(client.identity()).account_id;
  std::vector<Use> uses;
  std::set<std::string> counted;
  for (const Reservation& reservation : reservations) {
    counted.insert(reservation.id);
    if (!reservation.is_block && reservation.owner_id == account)
      uses.push_back({reservation.instance_type, false, reservation.size});
  }
  for (const Instance& instance :
       BERTH_TRY(region.instances({{"instance-state-name", {"pending", "running"}}}))) {
    if (instance.lifecycle == "capacity-block" || counted.contains(instance.reservation_id)) continue;
    uses.push_back({instance.instance_type, instance.lifecycle == "spot", 1, instance.vcpus});
  }
  return uses;
}

Outcome<> add_use(const Client& client, const Region& region, std::vector<VcpuQuota>& quotas) {
  const std::vector<Use> uses = BERTH_TRY(uses_in(client, region));
  std::set<std::string> types;
  for (const Use& use : uses) types.insert(use.instance_type);
  const HardwareByType hardware = BERTH_TRY(describe_types(region, {types.begin(), types.end()}));
  for (const Use& use : uses) {
    const auto known = hardware.find(use.instance_type);
    const int vcpus = known == hardware.end() ? use.vcpus_each : known->second.vcpus;
    for (VcpuQuota& quota : quotas) {
      if (quota.spot == use.spot && quota.family == quota_family(use.instance_type))
        quota.used += use.instances * vcpus;
    }
  }
  return {};
}

struct Published {
  std::string_view family;
  const char* code;
};

// The codes that are known. Each costs one call to read, where the list costs a dozen.
constexpr auto kPublished = std::to_array<Published>({{"p4d", "L-2C8F52B3"},
                                                      {"p4de", "L-CFF3E941"},
                                                      {"p5", "L-DA6814F2"},
                                                      {"p5e", "L-C45F30BC"},
                                                      {"p5en", "L-4F9BB70B"},
                                                      {"p6-b200", "L-8B23CEF3"},
                                                      {"trn1", "L-2E30FD7D"},
                                                      {"trn2", "L-64569A79"}});

bool is_published(std::string_view family) {
  return std::ranges::count(kPublished, family, &Published::family) > 0;
}

int whole(double limit) {
  return static_cast<int>(std::clamp(limit, 0.0, 1e9));
}

// "p6-b200" for "Concurrent P6-B200 Capacity Blocks per account". Empty for any other quota.
std::string family_named(std::string_view quota_name) {
  constexpr std::string_view kStart = "concurrent ";
  constexpr std::string_view kEnd = " capacity blocks per account";
  const std::string name = to_lower(quota_name);
  if (name.size() <= kStart.size() + kEnd.size() || !name.starts_with(kStart) || !name.ends_with(kEnd))
    return "";
  return name.substr(kStart.size(), name.size() - kStart.size() - kEnd.size());
}

// Newer families are found by name, so that they need no new release of Berth.
Outcome<std::vector<BlockQuota>> unpublished_quotas(Connection& connection, const std::string& region) {
  const Call call{.service = "servicequotas",
                  .region = region,
                  .action = "ListServiceQuotas",
                  .deadline = connection.deadline_from_now()};
  json::Object query{{"ServiceCode", "ec2"}, {"MaxResults", 100}};
  std::vector<BlockQuota> quotas;
  while (true) {
    const json::Value reply = BERTH_TRY(connection.read_json(call, kQuotasApi, query));
    const json::View page(reply);
    for (const json::View quota : page["Quotas"].items()) {
      const std::string family = family_named(quota["QuotaName"].text());
      if (family.empty() || is_published(family)) continue;
      if (quota["Value"].is_null()) return garbled(call, "a quota holds no value");
      quotas.push_back({family, quota["QuotaCode"].text(), whole(quota["Value"].real())});
    }
    if (page["NextToken"].text().empty()) return quotas;
    query["NextToken"] = page["NextToken"].value();
  }
}

}  // namespace

std::string quota_family(std::string_view instance_type) {
  const std::string_view letters = instance_type.substr(0, instance_type.find_first_of("0123456789.-"));
  if (letters == "inf") return "Inf";
  if (letters == "trn") return "Trn";
  if (letters == "dl") return "DL";
  if (letters == "vt" || letters.starts_with('g')) return "G";
  if (letters == "p") return "P";
  if (letters == "f") return "F";
  if (letters == "x") return "X";
  const bool standard = !letters.empty() && letters != "hpc" && letters != "mac" &&
                        std::string_view("acdhimrtz").find(letters.front()) != std::string_view::npos;
  return standard ? "Standard" : "";
}

Outcome<std::optional<double>> Region::service_quota(const std::string& code) const {
  if (BERTH_TRY(Client(connection_).is_berth_server())) {
    return Failure{Failure::Kind::unsupported, "", "a Berth server has quotas of its own, not AWS's"};
  }
  // A quota that was never applied to the account is known only by its default.
  for (const char* action : {"GetServiceQuota", "GetAWSDefaultServiceQuota"}) {
    const Call call{.service = "servicequotas", .region = name_, .action = action, .deadline = deadline()};
    const Outcome<json::Value> reply =
        connection_->read_json(call, kQuotasApi, {{"ServiceCode", "ec2"}, {"QuotaCode", code}});
    if (!reply && reply.error().code == "NoSuchResourceException") continue;
    if (!reply) return reply.error();
    const json::View value = json::View(*reply)["Quota"]["Value"];
    if (value.is_null()) return garbled(call, "it holds no value");
    return std::optional(value.real());
  }
  return std::optional<double>();
}

Outcome<std::vector<VcpuQuota>> Region::vcpu_quotas(const std::string& family) const {
  const Region region = with_one_deadline();
  std::vector<VcpuQuota> wanted;
  for (const Family& known : kFamilies) {
    if (!family.empty() && known.name != family) continue;
    wanted.push_back({std::string(known.name), false, std::string(known.on_demand_code)});
    wanted.push_back({std::string(known.name), true, std::string(known.spot_code)});
  }
  std::vector<Outcome<std::optional<double>>> limits(wanted.size());
  in_parallel(wanted.size(), kQuotaCallsAtOnce,
              [&](std::size_t i) { limits[i] = region.service_quota(wanted[i].code); });

  std::vector<VcpuQuota> quotas;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const std::optional<double> limit = BERTH_TRY(std::move(limits[i]));
    if (!limit) continue;
    wanted[i].limit = whole(*limit);
    quotas.push_back(wanted[i]);
  }
  BERTH_TRY(add_use(Client(connection_), region, quotas));
  return quotas;
}

Outcome<std::vector<BlockQuota>> block_quotas(const Client& client, const Region& region,
                                              std::string_view family) {
  std::vector<BlockQuota> quotas;
  if (!is_published(family)) quotas = BERTH_TRY(unpublished_quotas(*Connection::of(client), region.name()));
  std::erase_if(quotas, [&](const BlockQuota& quota) { return !family.empty() && quota.family != family; });
  for (const Published& known : kPublished) {
    if (!family.empty() && known.family != family) continue;
    if (const std::optional<double> limit = BERTH_TRY(region.service_quota(known.code)))
      quotas.push_back({std::string(known.family), known.code, whole(*limit)});
  }
  std::ranges::sort(quotas, {}, &BlockQuota::family);
  return quotas;
}

}  // namespace berth::client
