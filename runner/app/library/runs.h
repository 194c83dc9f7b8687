#pragma once

#include "pipeline/pipeline.h"
#include "runner/app/library/shared_devices.h"
#include "runner/batch/context.h"

// The ways to run a pipeline.
namespace pipeline {

ArrayResult run_on_array(const Config& config, SharedDevices& devices, InputArray input, ArrayOptions options,
                         const RunControl& control);

ImageResult run_on_image(const Config& config, SharedDevices& devices, const ImageLayout& layout,
                         std::span<const std::byte> samples, const ImageOptions& options,
                         const RunControl& control);

BatchReport run_on_files(const BatchContext& context, const BatchOptions& options, const RunControl& control);

}  // namespace pipeline
