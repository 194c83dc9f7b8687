#include "cuda/codecs/nvjpeg_library.h"

#include <dlfcn.h>

#include <optional>
#include <string>

#include "cuda/runtime/error.h"

namespace pipeline {
namespace {

std::optional<Nvjpeg> load() {
  const std::string name = "libnvjpeg.so." + std::to_string(NVJPEG_VER_MAJOR);
  void* library = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr)
    library = dlopen((PIPELINE_NVJPEG_FOLDER "/" + name).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return std::nullopt;

  bool has_all = true;
  const auto find = [&]<typename Function>(Function& function, const char* symbol) {
    function = reinterpret_cast<Function>(dlsym(library, symbol));
    has_all = has_all && function != nullptr;
  };
  Nvjpeg api{};
  find(api.create, "nvjpegCreateEx");
  find(api.destroy, "nvjpegDestroy");
  find(api.create_decoder, "nvjpegJpegStateCreate");
  find(api.destroy_decoder, "nvjpegJpegStateDestroy");
  find(api.start_batches, "nvjpegDecodeBatchedInitialize");
  find(api.decode_batch, "nvjpegDecodeBatched");
  find(api.create_encoder, "nvjpegEncoderStateCreate");
  find(api.destroy_encoder, "nvjpegEncoderStateDestroy");
  find(api.create_settings, "nvjpegEncoderParamsCreate");
  find(api.destroy_settings, "nvjpegEncoderParamsDestroy");
  find(api.set_quality, "nvjpegEncoderParamsSetQuality");
  find(api.set_subsampling, "nvjpegEncoderParamsSetSamplingFactors");
  find(api.encode, "nvjpegEncodeImage");
  find(api.retrieve, "nvjpegEncodeRetrieveBitstream");
  return has_all ? std::optional(api) : std::nullopt;
}

}  // namespace

const Nvjpeg* Nvjpeg::get() {
  static const std::optional<Nvjpeg> api = load();
  return api ? &*api : nullptr;
}

NvjpegHandle make_nvjpeg_handle(nvjpegBackend_t backend) {
  const Nvjpeg* api = Nvjpeg::get();
  nvjpegHandle_t handle = nullptr;
  if (api == nullptr || !accepted(api->create(backend, nullptr, nullptr, NVJPEG_FLAGS_DEFAULT, &handle)))
    return nullptr;
  return {handle, {current_context()}};
}

bool accepted(nvjpegStatus_t status) {
  if (status == NVJPEG_STATUS_SUCCESS) return true;
  if (status == NVJPEG_STATUS_ALLOCATOR_FAILURE) throw CudaError(cudaErrorMemoryAllocation);
  check(cudaDeviceSynchronize());
  return false;
}

}  // namespace pipeline
