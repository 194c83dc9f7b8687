#pragma once

#include <OpenColorIO/OpenColorIO.h>

#include "stages/managed/color_program.h"

namespace pipeline {

namespace ocio = OCIO_NAMESPACE;

struct OcioProgram {
  ColorProgram program;
  // Where a part had to become a 3-D table: the largest error on a set of test colours, in 8-bit levels.
  double table_error = 0;
};

// `is_bounded` says that the source's values lie from 0 to 1. Throws ocio::Exception.
OcioProgram translate(const ocio::Processor& processor, bool is_bounded);

}  // namespace pipeline
