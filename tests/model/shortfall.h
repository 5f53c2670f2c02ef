#pragma once

#include "model/floor.h"

namespace berth::model {

// What each island lacks, now and at every instant to come, is marked on the reservations that it falls on:
// on idle slots first, and of those the newest.
void require_shortfalls_marked(const Scene& scene);

}  // namespace berth::model
