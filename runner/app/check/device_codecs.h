#pragma once

#include <vector>

#include "runner/app/check/session.h"

namespace pipeline {

// Runs the batch as `run` would, with the decoders and encoders of the session's backend, and holds it to
// `reference` with those of the host. Returns the failures.
std::vector<Case> check_device_codecs(const Session& session, const WorkList& work, Backend& reference);

}  // namespace pipeline
