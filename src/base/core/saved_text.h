#pragma once

#include "base/core/encoding.h"
