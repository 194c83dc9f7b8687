#include <algorithm>
#include <array>

#include "cuda/backend/cuda_backend.h"
#include "cuda/runtime/error.h"

namespace pipeline {
namespace {

// Ten times the compute capability; the build passes those it has machine code for, and the oldest it has PTX
// for.
bool has_code_for(int capability) {
  constexpr std::array kMachineCode{PIPELINE_CUDA_MACHINE_CODE};
  return capability >= PIPELINE_CUDA_OLDEST_PTX || std::ranges::any_of(kMachineCode, [&](int built) {
           return built / 10 == capability / 10 && built <= capability;
         });
}

std::string why_not(cudaError_t result) {
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (driver == 0) return "no NVIDIA driver is installed";
  if (result != cudaErrorInsufficientDriver) return CudaError(result).what();
  return "the NVIDIA driver supports CUDA " + std::to_string(driver / 1000) + ", and this build needs " +
         std::to_string(CUDART_VERSION / 1000);
}

}  // namespace

CudaSurvey survey_cuda() {
  int count = 0;
  if (const cudaError_t result = cudaGetDeviceCount(&count); result != cudaSuccess)
    return {{}, why_not(result)};
  CudaSurvey survey;
  for (int index = 0; index < count; ++index) {
    cudaDeviceProp card{};
    const std::string name = "cuda:" + std::to_string(index);
    if (const cudaError_t result = cudaGetDeviceProperties(&card, index); result != cudaSuccess) {
      survey.problem = name + ": " + CudaError(result).what();
    } else if (!has_code_for(10 * card.major + card.minor)) {
      survey.problem = name + " (" + card.name + "): this build has no code for compute capability " +
                       std::to_string(card.major) + "." + std::to_string(card.minor);
    } else if (card.memoryPoolsSupported == 0) {
      survey.problem = name + " (" + card.name + "): it has no memory pools";
    } else {
      survey.devices.push_back({index, card.name, card.major, card.minor, card.totalGlobalMem});
    }
  }
  return survey;
}

}  // namespace pipeline
