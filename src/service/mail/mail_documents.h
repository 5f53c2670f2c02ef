#pragma once

// What mail keeps in the store. These lists are the format on disk: only ever add to the end of one.

#include <string_view>

#include "service/mail/mail.h"
#include "service/storage/stored.h"

namespace berth::service {

inline constexpr std::string_view kLetters = "letter";            // by id
inline constexpr std::string_view kMailChoices = "mail-choices";  // by account and user
inline constexpr std::string_view kMailSettings = "mail";         // these two are of the kind kServer
inline constexpr std::string_view kMailProgress = "mail-progress";

struct StoredMailChoices {
  UserId of;
  MailTopics unwanted;
};

}  // namespace berth::service

namespace berth::store {

BERTH_STORED_FIELDS(smtp::Server, it.url, it.starttls, it.user, it.password, it.ca_pem);
BERTH_STORED_FIELDS(service::MailSettings, it.server, it.from, it.console_url);
BERTH_STORED_FIELDS(service::StoredMailChoices, it.of, it.unwanted);
BERTH_STORED_FIELDS(service::Letter, it.id, it.to, it.written_at, it.moot_at, it.subject, it.body);
BERTH_STORED_FIELDS(service::MailProgress, it.written, it.delivered, it.dropped, it.last_delivered_at,
                    it.last_error_at, it.last_error);

}  // namespace berth::store
