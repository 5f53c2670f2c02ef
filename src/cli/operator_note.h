#pragma once

#include "berth/client.h"

namespace berth::cli {

// EC2's calls show one account's things, even to a Berth server's operator, who may take them for everyone's.
// If that is who is asking, this says so on stderr.
void note_if_operator(const client::Client& client);

}  // namespace berth::cli
