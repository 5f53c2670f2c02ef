#include "cli/framework/client_options.h"

#include "cli/output/output.h"

namespace berth::cli {

Options client_options() {
  return {
      output_option(),
      {.name = "--region", .value = "REGION", .help = "The region to use, in place of the profile's"},
      {.name = "--profile", .value = "NAME", .help = "The AWS profile to use"},
      {.name = "--endpoint-url",
       .value = "URL",
       .help = "A Berth server, or another address in place of AWS's"},
      {.name = "--ca-bundle", .value = "FILE", .help = "The certificates to trust"},
      {.name = "--timeout", .value = "DURATION", .help = "How long to wait for an answer", .fallback = "1m"},
      {.name = "--verbose", .help = "Describe each request on stderr", .alias = "-v"},
      {.name = "--no-color", .help = "Print no colours or bold text, as NO_COLOR does"},
  };
}

}  // namespace berth::cli
