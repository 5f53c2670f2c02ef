#pragma once

#include "berth/client.h"

namespace berth::cli {

// EC2's calls show one account's things, even to a Berth server's operator, and no subscription or pod
// reservation. Where that leaves something out, this says so on stderr.
void note_what_ec2_omits(const client::Client& client);

}  // namespace berth::cli
