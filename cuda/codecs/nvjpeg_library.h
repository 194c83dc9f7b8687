#pragma once

#include <nvjpeg.h>

#include <memory>

#include "cuda/runtime/context_scope.h"

namespace pipeline {

// nvJPEG is loaded when first needed, so that the program starts on a machine without it.
struct Nvjpeg {
  // Null when it is not installed.
  static const Nvjpeg* get();

  decltype(&nvjpegCreateEx) create;
  decltype(&nvjpegDestroy) destroy;
  decltype(&nvjpegJpegStateCreate) create_decoder;
  decltype(&nvjpegJpegStateDestroy) destroy_decoder;
  decltype(&nvjpegDecodeBatchedInitialize) start_batches;
  decltype(&nvjpegDecodeBatched) decode_batch;
  decltype(&nvjpegEncoderStateCreate) create_encoder;
  decltype(&nvjpegEncoderStateDestroy) destroy_encoder;
  decltype(&nvjpegEncoderParamsCreate) create_settings;
  decltype(&nvjpegEncoderParamsDestroy) destroy_settings;
  decltype(&nvjpegEncoderParamsSetQuality) set_quality;
  decltype(&nvjpegEncoderParamsSetSamplingFactors) set_subsampling;
  decltype(&nvjpegEncodeImage) encode;
  decltype(&nvjpegEncodeRetrieveBitstream) retrieve;
};

template <auto kDestroy>
struct NvjpegDestroy {
  CUctx_st* owner = nullptr;

  void operator()(auto* handle) const {
    const ContextScope scope(owner);
    (Nvjpeg::get()->*kDestroy)(handle);
  }
};

using NvjpegHandle = std::unique_ptr<nvjpegHandle, NvjpegDestroy<&Nvjpeg::destroy>>;

// For the current device. Null when nvJPEG is not installed or the device lacks this backend.
NvjpegHandle make_nvjpeg_handle(nvjpegBackend_t backend);

// False for a refusal, after which the CPU's codec should take over. Throws CudaError for a lack of memory
// and for a fault.
bool accepted(nvjpegStatus_t status);

}  // namespace pipeline
