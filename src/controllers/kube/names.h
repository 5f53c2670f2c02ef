#pragma once

// Every name that Berth reads or writes on a cluster.

#include <array>
#include <string>
#include <string_view>

namespace berth::kube {

// The NoSchedule taint on every fenced node. Its value is a reservation's id, slot_fence() or kClosed.
inline constexpr const char* kFence = "berth/fence";
inline constexpr const char* kClosed = "closed";

// Keeps a pod from the scheduler until the controller has decided where it may go.
inline constexpr const char* kGate = "berth/capacity";

// Labels. Only fenced nodes have kIslandLabel.
inline constexpr const char* kIslandLabel = "berth/island";
inline constexpr const char* kModelLabel = "berth/gpu-model";
inline constexpr const char* kReservationLabel = "berth/reservation";
inline constexpr const char* kClassLabel = "berth/compute-class";
inline constexpr const char* kAnomalyLabel = "berth/node-anomaly";
inline constexpr const char* kAcsModelLabel = "alibabacloud.com/gpu-model-series";
inline constexpr const char* kAcsClassLabel = "alibabacloud.com/compute-class";
inline constexpr const char* kAcsNodeTypeLabel = "alibabacloud.com/node-type";
inline constexpr const char* kAcsZoneLabel = "alibabacloud.com/hpn-zone";
inline constexpr const char* kAcsAnomalyLabel = "alibabacloud.com/node-anomaly";
inline constexpr const char* kWholeNodeClass = "gpu-hpn";
inline constexpr std::array kNodeLabels{kIslandLabel,   kModelLabel,       kReservationLabel,
                                        kAcsModelLabel, kAcsNodeTypeLabel, kAcsZoneLabel};

// Marks are the annotations of a pod that only the controller may write.
inline constexpr const char* kSlotMark = "berth/slot";
inline constexpr const char* kReservationsMark = "berth/admitted-to";
inline constexpr const char* kDeadlineMark = "berth/terminate-at";
inline constexpr std::array kMarks{kSlotMark, kReservationsMark, kDeadlineMark};

inline constexpr const char* kFencedAtAnnotation = "berth/fenced-at";

inline constexpr std::array kGpuResources{"nvidia.com/gpu", "amd.com/gpu", "aws.amazon.com/neuron"};

// Of the service account, roles, Lease, LimitRange, webhook and Deployment alike.
inline constexpr const char* kInstallName = "berth";

// The admission policies find the fenced nodes' names in the annotations of this many LimitRanges.
inline constexpr std::size_t kFencedLists = 5;
std::string fenced_list_name(std::size_t index);

inline constexpr const char* kStockScheduler = "default-scheduler";

// The fence of a node that takes slots. It differs from node to node, so a toleration opens only one.
std::string slot_fence(std::string_view node);

// The nearest text that can be a label's value: "RTX PRO 6000" gives "RTX-PRO-6000".
std::string label_value(std::string_view text);

bool same_model(std::string_view a, std::string_view b);

// Whether the text can name a namespace.
bool is_dns_label(std::string_view text);

// Hexadecimal digits that stand for the text.
std::string short_digest(std::string_view text);

}  // namespace berth::kube
