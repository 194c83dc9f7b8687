#pragma once

#include <functional>
#include <vector>

#include "runner/chain/backend.h"
#include "runner/chain/pass.h"

namespace pipeline {

ImageView view_of(const Picture& picture);

using HostPassRunner =
    std::function<void(const Pass& pass, const std::vector<Picture*>& inputs, Picture& output)>;

// Goes through a job's passes with every image in host memory for as long as it is needed, and fills
// job.outputs. The input must be pixels.
void run_on_host_images(Job& job, HostPool& pool, const HostPassRunner& run_pass);

}  // namespace pipeline
