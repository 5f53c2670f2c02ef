#pragma once

// Accounts and their limits.

#include "api/common.h"

namespace berth::api {

BERTH_ENUM(QuotaName, instances, block_instances, spot_instances, subscription_nodes, pod_gpus, gpus)

struct Quota {
  NameOf<QuotaName> name;
  std::optional<int> limit;  // Null means none.
  int used = 0;
  static constexpr std::string_view kListKey = "quotas";
};
BERTH_REPLY(Quota, name, limit, used)

struct Account {
  std::string account_id;
  std::string name;
  bool operator_ = false;
  Time created_at;
  std::vector<Form> forms;
  std::vector<Quota> quotas;
  std::optional<int> requests_per_second;  // Null means the fleet's; 0, no limit.
  bool suspended = false;
  bool idle_exempt = false;  // Nothing of its own is taken back for being measured as idle.
  static constexpr std::array kAddedLater{"suspended", "idle_exempt"};
  static constexpr std::string_view kListKey = "accounts";
};
BERTH_REPLY(Account, account_id, name, operator_, created_at, forms, quotas, requests_per_second, suspended,
            idle_exempt)

struct AccountQuery {
  int limit = kDefaultPageSize;
  std::string after;
  static constexpr std::array kRules{kPageSizeRule};
};
BERTH_REQUEST(AccountQuery, limit, after)

struct NewAccount {
  std::string name;
  static constexpr std::array kRules{required("name")};
};
BERTH_REQUEST(NewAccount, name)

struct CreatedAccount {
  std::string account_id;
  std::string name;
  std::string access_key_id;
  std::string secret_access_key;
};
BERTH_REPLY(CreatedAccount, account_id, name, access_key_id, secret_access_key)

using QuotaLimits = std::map<std::string, std::optional<int>>;

struct Limits {
  QuotaLimits quotas;  // By name. Null lifts one.
  Omittable<std::vector<Form>> forms;
  Omittable<std::optional<int>> requests_per_second;
  Omittable<bool> idle_exempt;
};
BERTH_REQUEST(Limits, quotas, forms, requests_per_second, idle_exempt)

struct QuotaQuery {
  Omittable<std::string> account;
  // With either, `used` is the most that is held at one time between them. By default they are now and never.
  Omittable<Time> start;
  Omittable<Time> end;
};
BERTH_REQUEST(QuotaQuery, account, start, end)

inline constexpr Operation<AccountQuery, Page<Account>> kListAccounts{"GET", "/v1/admin/accounts",
                                                                      "listAccounts"};
inline constexpr Operation<NewAccount, CreatedAccount> kCreateAccount{"POST", "/v1/admin/accounts",
                                                                      "createAccount"};
inline constexpr Operation<Limits, Account> kSetAccountLimits{"PATCH", "/v1/admin/accounts/{account}",
                                                              "setAccountLimits"};
inline constexpr Operation<QuotaQuery, List<Quota>> kListQuotas{"GET", "/v1/quotas", "listQuotas"};

}  // namespace berth::api
