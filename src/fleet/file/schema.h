#pragma once

#include "base/core/fleet.h"
#include "fleet/file/codecs.h"

// Every key of the fleet file, with its bounds. Rules that join several keys are in fleet_file.cpp.
namespace berth::fleet {

// An item of `instance_types`.
struct TypeEntry {
  std::string name;
  std::string accelerator;
  int accelerators = -1;  // not given
  std::int64_t accelerator_memory_mib = 0;
  AcceleratorKind accelerator_kind = AcceleratorKind::gpu;
  std::string manufacturer = "NVIDIA";
  int vcpus = 0;
  std::int64_t memory_mib = 0;
  std::string architecture = "x86_64";
  bool efa = false;
};

// Types and islands stay YAML until they can be read in order, against one another.
struct DeferredList {
  Yaml read;
  json::Array written;
};

// The whole file.
struct Document : Fleet {
  DeferredList type_list;
  DeferredList island_list;
};

const Fields<TypeEntry>& type_fields();
const Fields<Island>& island_fields();
const Fields<Document>& document_fields();

}  // namespace berth::fleet
