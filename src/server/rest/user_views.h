#pragma once

#include "api/users.h"
#include "service/identity/directory.h"

namespace berth::server::rest {

// NAME, or ACCOUNT/NAME for a user of another account. Nothing for nobody.
std::optional<std::string> name_as_seen_from(const ledger::State& state, const std::string& account,
                                             const service::UserId& user);

// As the work's principal may see them.
api::User view_user(const service::Work& work, const service::User& user);

// Without its secret.
api::Key view_key(const service::Work& work, const service::AccessKey& key);

}  // namespace berth::server::rest
