#pragma once

#include "runner/frame/strided.h"

struct CUstream_st;

namespace pipeline {

void copy_on_device(const StridedCopy& copy, CUstream_st* stream);

}  // namespace pipeline
