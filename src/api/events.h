#pragma once

// Events: by the page, as a stream, and posted to webhooks.

#include "api/common.h"

namespace berth::api {

// EventBridge's envelope. It has a key with a hyphen, "detail-type", so its codec is written by hand.
struct Event {
  std::string version;
  std::string id;
  std::string detail_type;
  std::string source;
  std::string account;
  Time time;
  std::string region;
  Names resources;
  json::Value detail;           // An object, whose members depend on the type.
  Omittable<std::string> user;  // Whose booking, machine or allowance it concerns, if anyone's.
};
json::Value write_json(json::Writer writer, const Event& event);
bool read_json(const json::Value& from, Event& event, json::Mismatch& mismatch);

struct EventQuery {
  std::string resource;
  bool all_accounts = false;
  int limit = kDefaultPageSize;
  std::string after;
  static constexpr std::array kRules{kPageSizeRule};
};
BERTH_REQUEST(EventQuery, resource, all_accounts, limit, after)

struct EventPage {
  std::vector<Event> events;
  std::optional<std::string> next;  // Pass as `after` for the next page; null on the last.
  std::string cursor;               // Where this page ends; resume the stream from it.
};
BERTH_REPLY(EventPage, events, next, cursor)

struct StreamQuery {
  bool all_accounts = false;
  std::string after;
};
BERTH_REQUEST(StreamQuery, all_accounts, after)

struct NewWebhook {
  std::string url;
  Names types;                // Values of detail-type, with * and ? as wildcards. By default all.
  Names resources;            // Ids or ARNs. By default all.
  bool all_accounts = false;  // For the operator.
  static constexpr std::array kRules{required("url")};
};
BERTH_REQUEST(NewWebhook, url, types, resources, all_accounts)

struct Webhook {
  std::string id;
  std::string url;
  Names types;
  Names resources;
  bool all_accounts = false;
  Time created_at;
  std::int64_t delivered = 0;
  std::optional<Time> last_delivered_at;
  std::int64_t failures = 0;  // Since the last delivery.
  std::optional<std::string> last_error;
  std::optional<std::string> secret;
  std::optional<std::string> user;  // Who made it. Members and viewers are shown only their own.
  static constexpr std::array kAddedLater{"user"};
  static constexpr std::string_view kListKey = "webhooks";
};
BERTH_REPLY(Webhook, id, url, types, resources, all_accounts, created_at, delivered, last_delivered_at,
            failures, last_error, secret, user)

inline constexpr Operation<EventQuery, EventPage> kListEvents{"GET", "/v1/events", "listEvents"};
inline constexpr Operation<StreamQuery, Text> kStreamEvents{"GET", "/v1/events/stream", "streamEvents"};
inline constexpr Operation<Empty, List<Webhook>> kListWebhooks{"GET", "/v1/webhooks", "listWebhooks"};
inline constexpr Operation<NewWebhook, Webhook> kCreateWebhook{"POST", "/v1/webhooks", "createWebhook"};
inline constexpr Operation<Empty, Empty> kDeleteWebhook{"DELETE", "/v1/webhooks/{id}", "deleteWebhook"};

}  // namespace berth::api
