#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/reservations.h"
#include "buyer/account.h"

namespace berth::buyer {

inline constexpr std::string_view kExportForms =
    "launch-template|terraform|kubernetes|karpenter|eksctl|parallelcluster";

// Where the instances will run.
struct ExportSite {
  providers::Capabilities capabilities;
  client::Viewpoint viewpoint;
  std::optional<client::Hardware> hardware;
  bool efa = true;  // where the type has it
  std::string subnet_id;
  std::vector<std::string> security_group_ids;
};

// Whether what export_reservation() writes turns on EFA.
bool exports_efa(const ExportSite& site);

// Configuration, in one of kExportForms, whose instances land in the reservation and are left alone there.
// What only the user knows is left as a word in capitals.
Result<std::string> export_reservation(std::string_view form, const Reservation& reservation,
                                       const ExportSite& site);

// A Kubernetes job whose pods take the slots of a pod reservation, as a Berth server describes it.
Result<std::string> export_pod_reservation(const api::Reservation& reservation);

}  // namespace berth::buyer
