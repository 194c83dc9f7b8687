#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "stages/core/operands.h"

struct CUstream_st;

namespace pipeline {

class CpuContext {
 public:
  virtual ~CpuContext() = default;

  // Calls body(0) to body(count - 1), on any threads.
  virtual void parallel_for(std::size_t count, const std::function<void(std::size_t)>& body) = 0;
};

// Memory from scratch() and upload() lasts until the work queued for the operation is done.
class CudaContext {
 public:
  virtual ~CudaContext() = default;

  virtual CUstream_st* stream() const = 0;
  virtual std::size_t shared_memory_limit() const = 0;
  virtual void* scratch(std::size_t bytes) = 0;
  virtual const void* upload_bytes(const void* host, std::size_t bytes) = 0;
  // For large tables, such as a network's weights. Each device gets one copy, which any of its streams may
  // read at once. The copy lasts while the stage or the operation holds `bytes`.
  virtual const void* constant(const std::shared_ptr<const std::vector<std::byte>>& bytes) = 0;

  template <typename T>
  const T* upload(const std::vector<T>& host) {
    return host.empty() ? nullptr : static_cast<const T*>(upload_bytes(host.data(), host.size() * sizeof(T)));
  }
};

// The middle of a pass: whatever is not per pixel, set up for one image's shape. A pixel's value must not
// depend on which rows are asked for, given that bands start at multiples of kBandRows.
class Operation {
 public:
  static constexpr int kBandRows = 64;

  virtual ~Operation() = default;

  virtual Shape output_shape() const = 0;

  // The rows of a source that output `rows` depend on: the footprint by which a large image is split.
  virtual RowRange rows_read(std::size_t source, RowRange rows) const = 0;

  // It knows of depth, and reads and writes bare floats: no instruction is fused into its pass.
  virtual bool is_volumetric() const { return false; }

  // The memory that it takes beside its sources and these rows.
  virtual std::size_t scratch_bytes(RowRange /*rows*/) const { return 0; }

  // For a measurement: names for the first floats of its result, which then go into the run's report.
  virtual std::vector<std::string> reported_values() const { return {}; }

  // The defining arithmetic, pixel by pixel. It is the oracle for the other two.
  virtual void run_plain(const Operands& operands, CpuContext& context) const = 0;
  virtual void run_cpu(const Operands& operands, CpuContext& context) const = 0;
  // Queues the work and returns.
  virtual void run_cuda(const Operands& operands, CudaContext& context) const = 0;
};

// A .cu file specialises this for its own kernel type.
template <typename Kernel>
void cuda_kernel(const Operands& operands, CudaContext& context, const Kernel& kernel);

// A build without CUDA has no CudaContext, so nothing calls this there.
template <typename Kernel>
void launch_cuda(const Operands& operands, CudaContext& context, const Kernel& kernel) {
  if constexpr (kCudaBuilt) cuda_kernel(operands, context, kernel);
}

// The rows to hold so that `wanted`, which may reach outside the image, can be read through `border`.
RowRange rows_behind(RowRange wanted, Border border, int height);

}  // namespace pipeline
