#include "runner/batch/projector.h"

#include <fmt/format.h>

#include <algorithm>
#include <cfloat>
#include <span>

#include "runner/base/io_error.h"
#include "runner/base/resources.h"
#include "runner/base/text.h"

namespace pipeline {
namespace {

using Method = ProjectionStage::Method;

std::span<float> samples_of(const Picture& picture) {
  return {reinterpret_cast<float*>(picture.bytes.data()), picture.format.shape.samples()};
}

float median_of(std::vector<float>& values) {
  const auto upper = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, upper);
  return values.size() % 2 == 1 ? *upper : 0.5F * *upper + 0.5F * *std::max_element(values.begin(), upper);
}

}  // namespace

Projector::Projector(Method method, const ImageFormat& format, std::size_t count)
    : method_(method), format_(format) {
  static const std::size_t available = usable_memory(read_process_limits());
  if (method == Method::median && count > available / format.bytes()) {
    throw IoError(fmt::format("project: the median of {} needs {} of memory, and {} is available",
                              counted(count, "frame"), describe_size(count * format.bytes()),
                              describe_size(available)));
  }
}

void Projector::add(Picture frame) {
  const std::span<const float> samples = samples_of(frame);
  if (method_ == Method::median) return kept_.push_back(std::move(frame));
  if (added_++ == 0) return running_.assign(samples.begin(), samples.end());
  const auto fold = [&](auto reduce) { std::ranges::transform(running_, samples, running_.begin(), reduce); };
  if (method_ == Method::max) return fold([](double a, double b) { return std::max(a, b); });
  if (method_ == Method::min) return fold([](double a, double b) { return std::min(a, b); });
  fold(std::plus<double>());
}

Picture Projector::finish(HostPool& pool) {
  Picture result{format_, Encoding::pixels, pool.allocate(format_.bytes())};
  const std::span<float> samples = samples_of(result);
  const double divisor = method_ == Method::mean ? static_cast<double>(added_) : 1;
  std::ranges::transform(running_, samples.begin(), [divisor](double value) {
    return static_cast<float>(std::clamp<double>(value / divisor, -FLT_MAX, FLT_MAX));
  });
  std::vector<float> values(kept_.size());
  for (std::size_t i = 0; !kept_.empty() && i < samples.size(); ++i) {
    for (std::size_t frame = 0; frame < kept_.size(); ++frame) values[frame] = samples_of(kept_[frame])[i];
    samples[i] = median_of(values);
  }
  return result;
}

}  // namespace pipeline
