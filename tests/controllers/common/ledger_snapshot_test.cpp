#include "controllers/common/ledger_snapshot.h"

#include <gtest/gtest.h>

namespace berth::controllers {
namespace {

// As the first release sends it.
constexpr std::string_view kState =
    R"({"cluster": "prod", "time": "2027-01-01", "account_id": "1", "grants": {},
  "islands": [{"name": "lab", "instance_type": "a10.8x", "region": "r", "zone": "z", "accelerator": "A10",
               "gpus": 8, "nodes": ["n0"]}],
  "nodes": [{"name": "n0", "island": "lab", "instance_type": "a10.8x", "accelerator": "A10", "gpus": 8,
             "health": "healthy", "failed_by_cluster": false, "maintenance": false, "drain_order": null,
             "holder": {"instance_id": "i", "role": "pod-host", "state": "running", "reservation_id": null,
                        "account_id": null, "form": null, "namespaces": [], "warn_at": null,
                        "terminate_at": null}}],
  "slots": [{"id": "s", "account_id": "2", "reservation_id": null, "node": "n0", "ready": true,
             "shape": {"accelerator": "A10", "gpus": 1, "millicpus": 0, "memory_mib": 0}, "interruptible": false,
             "pod": {"uid": "u", "namespace": "team", "name": "p"}, "warn_at": null, "evict_at": null}],
  "reservations": [{"id": "pr-1", "account_id": "2", "instance_type": "a10.8x", "form": "pods", "state": "active",
                    "count": 1, "delivered": 1, "waiting_for": null, "namespaces": ["team"], "shape": null,
                    "start": "2027-01-01", "end": null, "warn_at": null, "terminate_at": null}]})";

// Reads the state with the first `old_text` replaced.
Result<LedgerSnapshot> read_with(std::string_view old_text, std::string_view new_text) {
  std::string text(kState);
  return read_ledger_snapshot(
      json::parse(text.replace(text.find(old_text), old_text.size(), new_text)).value());
}

// The value with each member of that name, at any depth, replaced or left out.
json::Value with(const json::Value& value, std::string_view name,
                 const std::optional<json::Value>& replacement) {
  if (!value.is_structured()) return value;
  json::Array items;
  for (const json::Value& item : json::View(value).items()) items.push_back(with(item, name, replacement));
  if (value.is_array()) return items;
  json::Object members;
  for (const auto& member : value.get_object()) {
    if (member.key() != name) members[member.key()] = with(member.value(), name, replacement);
    if (member.key() == name && replacement) members[name] = *replacement;
  }
  return members;
}

TEST(LedgerSnapshot, AnUnknownFieldIsIgnoredAndOneAddedSinceTheFirstReleaseIsOptional) {
  const MemberNode node = read_with(R"("health")", R"("colour": [], "health")").value().members.at("n0");
  EXPECT_TRUE(!node.failed && node.running && node.use == NodeUse::slots);
  EXPECT_EQ(node.room, PodRoom());
  EXPECT_EQ(read_with(R"("health")", R"("pod_millicpus": 7, "health")")->members.at("n0").room.millicpus, 7);
}

TEST(LedgerSnapshot, ARenamedHealthIsAnErrorAndNoFailureOfEveryNode) {
  const Result<LedgerSnapshot> renamed = read_with(R"("health")", R"("condition")");
  ASSERT_FALSE(renamed);
  EXPECT_EQ(renamed.error().message, "in the server's reply, nodes[0] has no proper `health`");
}

TEST(LedgerSnapshot, AReplyThatLacksOrGarblesWhatPodsDependOnIsRefused) {
  const json::Value state = json::parse(kState).value();
  ASSERT_TRUE(read_ledger_snapshot(state));
  for (const char* name :
       {"time",   "islands",        "nodes",       "slots",       "reservations", "name",
        "gpus",   "health",         "maintenance", "drain_order", "holder",       "role",
        "state",  "reservation_id", "namespaces",  "warn_at",     "terminate_at", "id",
        "node",   "interruptible",  "pod",         "uid",         "namespace",    "evict_at",
        "grants", "shape"}) {
    EXPECT_FALSE(read_ledger_snapshot(with(state, name, std::nullopt))) << name;
    EXPECT_FALSE(read_ledger_snapshot(with(state, name, 0.5))) << name;
  }
  for (const char* name : {"health", "role", "evict_at", "terminate_at"}) {
    EXPECT_FALSE(read_ledger_snapshot(with(state, name, "unheard-of"))) << name;
  }
  EXPECT_FALSE(read_ledger_snapshot(with(with(state, "islands", json::Array()), "nodes", json::Array())));
  EXPECT_FALSE(read_with(R"(["n0"])", R"(["n1"])"));
}

}  // namespace
}  // namespace berth::controllers
