#include "controllers/kube/decide/selectors.h"

#include <algorithm>

#include "base/core/text.h"
#include "controllers/kube/names.h"

namespace berth::kube {
namespace {

bool meets(const Json& requirement, const Labels& labels) {
  const auto label = labels.find(requirement["key"].text());
  const bool present = label != labels.end();
  const std::string& comparison = requirement["operator"].text();
  const Json::Array& values = requirement["values"].items();
  if (comparison == "Exists") return present;
  if (comparison == "DoesNotExist") return !present;
  const bool listed = present && std::ranges::any_of(values, [&](const Json& value) {
                        return value.text() == label->second;
                      });
  if (comparison == "In") return listed;
  if (comparison == "NotIn") return !listed;

  if (!present || values.size() != 1) return false;
  const std::optional<std::int64_t> actual = parse_integer(label->second);
  const std::optional<std::int64_t> bound = parse_integer(values.front().text());
  return actual && bound && (comparison == "Gt" ? *actual > *bound : *actual < *bound);
}

bool meets_all(const Json& requirements, const Labels& labels) {
  return std::ranges::all_of(requirements.items(), [&](const Json& each) { return meets(each, labels); });
}

bool has_all(const Json& wanted, const Labels& labels) {
  return std::ranges::all_of(wanted.members(), [&](const Json::Member& member) {
    return labels.contains(member.first) && value_of(labels, member.first) == member.second.text();
  });
}

// Such a term matches no node, and may not be changed.
bool is_empty(const Json& term) {
  return term["matchExpressions"].items().empty() && term["matchFields"].items().empty();
}

bool covers_effect(const Json& toleration, std::string_view effect) {
  return toleration["effect"].text().empty() || toleration["effect"].text() == effect;
}

bool covers_key(const Json& toleration, std::string_view key) {
  return toleration["key"].text().empty() || toleration["key"].text() == key;
}

Json narrowed(const Placement& placement, const char* list, const Json& requirement) {
  Json::Array terms = placement.node_terms;
  for (Json& term : terms) {
    if (is_empty(term)) continue;
    Json::Array requirements = term[list].items();
    requirements.push_back(requirement);
    term.set(list, std::move(requirements));
  }
  if (terms.empty()) terms.push_back(Json::object({{list, Json::Array{requirement}}}));
  const Json selector = Json::object({{"nodeSelectorTerms", std::move(terms)}});
  return Json::object(
      {{"nodeAffinity", Json::object({{"requiredDuringSchedulingIgnoredDuringExecution", selector}})}});
}

Json one_of(const char* key, const std::vector<std::string>& values) {
  return Json::object({{"key", key}, {"operator", "In"}, {"values", values}});
}

const Json& unfenced() {
  static const Json kRequirement = Json::object({{"key", kIslandLabel}, {"operator", "DoesNotExist"}});
  return kRequirement;
}

}  // namespace

bool selects(const Placement& placement, const std::string& node, const Labels& labels) {
  if (!has_all(placement.node_selector, labels)) return false;
  return placement.node_terms.empty() || std::ranges::any_of(placement.node_terms, [&](const Json& term) {
           return !is_empty(term) && meets_all(term["matchExpressions"], labels) &&
                  meets_all(term["matchFields"], {{"metadata.name", node}});
         });
}

bool matches_selector(const Json& selector, const Labels& labels) {
  return !selector.is_null() && has_all(selector["matchLabels"], labels) &&
         meets_all(selector["matchExpressions"], labels);
}

bool tolerates(const Placement& placement, const Taint& taint) {
  return taint.effect == "PreferNoSchedule" ||
         std::ranges::any_of(placement.tolerations, [&](const Json& toleration) {
           return covers_key(toleration, taint.key) && covers_effect(toleration, taint.effect) &&
                  (toleration["operator"].text() == "Exists" || toleration["value"].text() == taint.value);
         });
}

bool tolerates_a_fence(const Placement& placement) {
  return std::ranges::any_of(placement.tolerations, [](const Json& toleration) {
    return covers_key(toleration, kFence) && covers_effect(toleration, "NoSchedule");
  });
}

bool is_confined(const Placement& placement) {
  const auto excludes_fenced = [](const Json& requirement) {
    return requirement["key"] == unfenced()["key"] && requirement["operator"] == unfenced()["operator"];
  };
  return !placement.node_terms.empty() && std::ranges::all_of(placement.node_terms, [&](const Json& term) {
    return is_empty(term) || std::ranges::any_of(term["matchExpressions"].items(), excludes_fenced);
  });
}

Json pinned_to(const Placement& placement, const std::string& node) {
  return narrowed(placement, "matchFields", one_of("metadata.name", {node}));
}

Json limited_to(const Placement& placement, const std::vector<std::string>& reservations) {
  return narrowed(placement, "matchExpressions", one_of(kReservationLabel, reservations));
}

Json confined(const Placement& placement) {
  return narrowed(placement, "matchExpressions", unfenced());
}

Json::Array tolerating(const Placement& placement, const std::vector<std::string>& fences) {
  Json::Array tolerations = placement.tolerations;
  for (const std::string& fence : fences) {
    if (tolerates(placement, {kFence, fence, "NoSchedule"})) continue;
    tolerations.push_back(
        Json::object({{"key", kFence}, {"operator", "Equal"}, {"value", fence}, {"effect", "NoSchedule"}}));
  }
  return tolerations;
}

}  // namespace berth::kube
