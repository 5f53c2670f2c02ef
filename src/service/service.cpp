#include "service/service.h"

#include "service/access_keys.h"
#include "service/key_pairs.h"
#include "service/webhooks.h"
