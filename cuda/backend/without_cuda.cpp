#include <stdexcept>

#include "cuda/backend/cuda_backend.h"
#include "cuda/backend/resident_backend.h"

namespace pipeline {

CudaSurvey survey_cuda() { return {{}, "this program was built without CUDA"}; }

std::unique_ptr<Backend> make_cuda_backend(HostPool& /*pool*/, const CudaOptions& /*options*/) {
  throw std::logic_error(survey_cuda().problem);
}

std::unique_ptr<ResidentBackend> make_resident_backend(HostPool& /*pool*/, int /*device*/) {
  throw std::logic_error(survey_cuda().problem);
}

}  // namespace pipeline
