#pragma once

#include "runner/batch/context.h"
#include "runner/batch/work_list.h"
#include "runner/engine/source.h"

namespace pipeline {

// The frames of a matrix, a volume, a 4-D file or a hyperstack. Its last window says that it is the last.
// Throws IoError and StageError.
std::unique_ptr<SequenceSource> make_array_source(const BatchContext& context, const WorkItem& item,
                                                  std::unique_ptr<ArrayReader> reader);

}  // namespace pipeline
