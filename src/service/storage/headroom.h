#pragma once

// Deleting rows takes room before it gives any back. A file of no other use holds that room, so that history
// can be pruned on a disk that is full.

#include "service/storage/data_folder.h"

namespace berth::service {

// Makes the file, if it is missing and the disk can well spare it.
void set_headroom_aside(const DataFolder& folder);

// Deletes it, if the disk is all but full.
void release_headroom(const DataFolder& folder);

}  // namespace berth::service
