#include "controllers/kube/decide/selectors.h"

#include <algorithm>

#include "base/core/text.h"
#include "controllers/kube/names.h"

namespace berth::kube {
namespace {

bool meets(json::View requirement, const Labels& labels) {
  const auto label = labels.find(requirement["key"].text());
  const bool present = label != labels.end();
  const std::string comparison = requirement["operator"].text();
  const json::Array& values = requirement["values"].items();
  if (comparison == "Exists") return present;
  if (comparison == "DoesNotExist") return !present;
  const bool listed =
      present && std::ranges::any_of(values, [&](json::View value) { return value.text() == label->second; });
  if (comparison == "In") return listed;
  if (comparison == "NotIn") return !listed;

  if (!present || values.size() != 1) return false;
  const std::optional<std::int64_t> actual = parse_integer(label->second);
  const std::optional<std::int64_t> bound = parse_integer(json::View(values.front()).text());
  return actual && bound && (comparison == "Gt" ? *actual > *bound : *actual < *bound);
}

bool meets_all(json::View requirements, const Labels& labels) {
  return std::ranges::all_of(requirements.items(), [&](json::View each) { return meets(each, labels); });
}

bool has_all(json::View wanted, const Labels& labels) {
  return std::ranges::all_of(wanted.members(), [&](const auto& member) {
    const auto label = labels.find(std::string_view(member.key()));
    return label != labels.end() && label->second == json::View(member.value()).text();
  });
}

// Such a term matches no node, and may not be changed.
bool is_empty(json::View term) {
  return term["matchExpressions"].items().empty() && term["matchFields"].items().empty();
}

bool covers_effect(json::View toleration, std::string_view effect) {
  return toleration["effect"].text().empty() || toleration["effect"].text() == effect;
}

bool covers_key(json::View toleration, std::string_view key) {
  return toleration["key"].text().empty() || toleration["key"].text() == key;
}

json::Value narrowed(const Constraints& constraints, const char* list, const json::Object& requirement) {
  json::Array terms = constraints.node_terms;
  for (json::Value& term : terms) {
    if (is_empty(term)) continue;
    json::Array requirements = json::View(term)[list].items();
    requirements.push_back(requirement);
    term.as_object()[list] = std::move(requirements);
  }
  if (terms.empty()) terms.push_back(json::Object{{list, json::Array{requirement}}});
  const json::Object selector{{"nodeSelectorTerms", terms}};
  return json::Object{{"nodeAffinity", {{"requiredDuringSchedulingIgnoredDuringExecution", selector}}}};
}

json::Object one_of(const char* key, const std::vector<std::string>& values) {
  return {{"key", key}, {"operator", "In"}, {"values", json::Array(values.begin(), values.end())}};
}

}  // namespace

bool selects(const Constraints& constraints, const std::string& node, const Labels& labels) {
  if (!has_all(constraints.node_selector, labels)) return false;
  return constraints.node_terms.empty() || std::ranges::any_of(constraints.node_terms, [&](json::View term) {
           return !is_empty(term) && meets_all(term["matchExpressions"], labels) &&
                  meets_all(term["matchFields"], {{"metadata.name", node}});
         });
}

bool matches_selector(json::View selector, const Labels& labels) {
  return !selector.is_null() && has_all(selector["matchLabels"], labels) &&
         meets_all(selector["matchExpressions"], labels);
}

bool tolerates(const Constraints& constraints, const Taint& taint) {
  return taint.effect == "PreferNoSchedule" ||
         std::ranges::any_of(constraints.tolerations, [&](json::View toleration) {
           return covers_key(toleration, taint.key) && covers_effect(toleration, taint.effect) &&
                  (toleration["operator"].text() == "Exists" || toleration["value"].text() == taint.value);
         });
}

bool tolerates_a_fence(const Constraints& constraints) {
  return std::ranges::any_of(constraints.tolerations, [](json::View toleration) {
    return covers_key(toleration, kFence) && covers_effect(toleration, "NoSchedule");
  });
}

bool is_confined(const Constraints& constraints) {
  const auto excludes_fenced = [](json::View requirement) {
    return requirement["key"].text() == kIslandLabel && requirement["operator"].text() == "DoesNotExist";
  };
  return !constraints.node_terms.empty() && std::ranges::all_of(constraints.node_terms, [&](json::View term) {
    return is_empty(term) || std::ranges::any_of(term["matchExpressions"].items(), excludes_fenced);
  });
}

json::Value pinned_to(const Constraints& constraints, const std::string& node) {
  return narrowed(constraints, "matchFields", one_of("metadata.name", {node}));
}

json::Value limited_to(const Constraints& constraints, const std::vector<std::string>& reservations) {
  return narrowed(constraints, "matchExpressions", one_of(kReservationLabel, reservations));
}

json::Value confined(const Constraints& constraints) {
  return narrowed(constraints, "matchExpressions", {{"key", kIslandLabel}, {"operator", "DoesNotExist"}});
}

json::Array tolerating(const Constraints& constraints, const std::vector<std::string>& fences) {
  json::Array tolerations = constraints.tolerations;
  for (const std::string& fence : fences) {
    if (tolerates(constraints, {kFence, fence, "NoSchedule"})) continue;
    tolerations.push_back(
        {{"key", kFence}, {"operator", "Equal"}, {"value", fence}, {"effect", "NoSchedule"}});
  }
  return tolerations;
}

}  // namespace berth::kube
