#include "cuda/backend/bands.h"

#include <algorithm>
#include <optional>

#include "cuda/backend/transfer.h"
#include "cuda/runtime/error.h"
#include "runner/chain/failure.h"
#include "runner/chain/host_images.h"

namespace pipeline {
namespace {

class BandedPass {
 public:
  BandedPass(StreamContext& context, Job& job, const Pass& pass, const std::vector<Picture*>& inputs,
             Picture& output)
      : context_(context), job_(job), pass_(pass), inputs_(inputs), output_(output) {}

  void run(std::size_t device_bytes) {
    std::optional<int> rows = tallest_band(device_bytes);
    if (!rows) {
      // A band needs too much of its input (a rotation, a huge window), so kernels read that across the bus.
      reads_host_ = true;
      rows = tallest_band(device_bytes);
    }
    if (!rows)
      throw JobError(JobFailure::Kind::file,
                     "the image is too wide for the memory left on " + context_.device().name());
    try {
      for (int first = 0; first < height(); first += *rows) run_band(band_at(first, *rows));
    } catch (...) {
      context_.drain();  // Before the host images go.
      throw;
    }
  }

 private:
  int height() const { return output_.format.shape.rows(); }
  RowRange band_at(int first, int rows) const { return {first, std::min(rows, height() - first)}; }

  std::size_t bytes_for(RowRange band) const {
    std::size_t bytes = output_.format.row_bytes() * band.count + pass_.operation->scratch_bytes(band);
    for (std::size_t i = 0; i < inputs_.size() && !reads_host_; ++i)
      bytes += inputs_[i]->format.row_bytes() * pass_.operation->rows_read(i, band).count;
    return bytes;
  }

  std::optional<int> tallest_band(std::size_t device_bytes) const {
    for (int steps = ceil_div(height(), Operation::kBandRows); steps > 0; steps /= 2) {
      const int rows = steps * Operation::kBandRows;
      std::size_t most = 0;
      for (int first = 0; first < height(); first += rows)
        most = std::max(most, bytes_for(band_at(first, rows)));
      if (most <= device_bytes) return rows;
    }
    return {};
  }

  ImageView map_whole(Picture& input) const {
    if (!pin(input.bytes)) throw std::bad_alloc();
    void* mapped = nullptr;
    check(cudaHostGetDevicePointer(&mapped, input.bytes.data(), 0));
    return {static_cast<std::byte*>(mapped), input.format, {0, input.format.shape.rows()}};
  }

  ImageView upload(const Picture& input, RowRange rows) const {
    const std::size_t row_bytes = input.format.row_bytes();
    auto* data = static_cast<std::byte*>(context_.scratch(row_bytes * rows.count));
    const int before_wrap = std::min(rows.count, input.format.shape.rows() - rows.first);
    check(cudaMemcpyAsync(data, input.bytes.data() + row_bytes * rows.first, row_bytes * before_wrap,
                          cudaMemcpyHostToDevice, context_.stream()));
    check(cudaMemcpyAsync(data + row_bytes * before_wrap, input.bytes.data(),
                          row_bytes * (rows.count - before_wrap), cudaMemcpyHostToDevice, context_.stream()));
    return {data, input.format, rows};
  }

  void run_band(RowRange band) {
    throw_if_cancelled(job_);
    context_.mark(Phase::upload);
    std::vector<ImageView> views;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      views.push_back(reads_host_ ? map_whole(*inputs_[i])
                                  : upload(*inputs_[i], pass_.operation->rows_read(i, band)));
    }
    const std::size_t row_bytes = output_.format.row_bytes();
    const DeviceBuffer result = context_.allocate(row_bytes * band.count);
    context_.mark(Phase::filter);
    context_.run_pass(pass_, views, {result.get(), output_.format, band});
    context_.mark(Phase::download);
    check(cudaMemcpyAsync(output_.bytes.data() + row_bytes * band.first, result.get(), row_bytes * band.count,
                          cudaMemcpyDeviceToHost, context_.stream()));
    context_.wait(job_.spans);
  }

  StreamContext& context_;
  Job& job_;
  const Pass& pass_;
  const std::vector<Picture*>& inputs_;
  Picture& output_;
  bool reads_host_ = false;
};

}  // namespace

void run_in_bands(StreamContext& context, Job& job, std::size_t device_bytes) {
  run_on_host_images(job, context.host_pool(),
                     [&](const Pass& pass, const std::vector<Picture*>& inputs, Picture& output) {
                       BandedPass(context, job, pass, inputs, output).run(device_bytes);
                     });
}

}  // namespace pipeline
