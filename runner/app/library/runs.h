#pragma once

#include "pipeline/pipeline.h"
#include "runner/batch/context.h"

// The two ways to run a pipeline.
namespace pipeline {

ImageResult run_on_image(const BatchContext& context, const ImageLayout& layout,
                         std::span<const std::byte> samples, const ImageOptions& options,
                         const RunControl& control);

BatchReport run_on_files(const BatchContext& context, const BatchOptions& options, const RunControl& control);

}  // namespace pipeline
