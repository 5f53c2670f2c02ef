#pragma once

#include <memory>
#include <string>

#include "providers/clock.h"
#include "providers/provider.h"

namespace berth::buyer {

using client::Caveat;
using client::Failure;
using client::kLinux;
using client::Outcome;
using client::Phase;
using client::Reservation;
using client::ReservationState;
using client::Usability;
using client::Viewpoint;
using providers::RegionRef;

// The account that the buyer acts for.
struct Account {
  std::shared_ptr<providers::Provider> provider;
  const providers::Clock* clock = nullptr;  // this machine's, by which the journal dates what it sends
  std::string id;

  static Outcome<Account> open(std::shared_ptr<providers::Provider> provider,
                               const providers::Clock& clock = providers::system_clock());

  // As the journal knows it: "AWS account 123456789012".
  std::string name() const;

  const providers::Capabilities& capabilities() const { return provider->capabilities(); }

  // The provider's time, which in a sandbox is not ours.
  Outcome<Time> provider_time() const;

  // Whether so long has passed that a reservation which reads do not show was never made. That is never
  // assumed of a block: buying one twice cannot be undone.
  bool reads_have_settled(Time sent) const { return clock->now() - sent > kHour; }
};

// Random, and fit for a tag or a client token.
std::string new_token();

}  // namespace berth::buyer
