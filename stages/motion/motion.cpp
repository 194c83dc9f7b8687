#include "stages/motion/motion.h"

#include "stages/cpu/stencil.h"
#include "stages/motion/compensation.h"
#include "stages/motion/search.h"

namespace pipeline {
namespace {

using motion::kBlock;
using motion::kWindow;

int window_cost(const motion::Level& level, int left, int top, int other, motion::Vector vector,
                bool is_plain) {
  const bool is_inside =
      lesser(left, left + vector.x) >= 0 && greater(left, left + vector.x) + kWindow <= level.width;
  int sum = 0;
  int squares = 0;
  const auto add = [&](int difference) {
    const auto narrow = static_cast<std::int16_t>(difference);  // So that the compiler uses 16-bit products.
    sum += narrow;
    squares += narrow * narrow;
  };
  for (int y = top; y < top + kWindow; ++y) {
    if (is_inside && !is_plain) {
      const std::int16_t* own = level.row(y, 0) + left;
      const std::int16_t* moved = level.row(y + vector.y, other + 1) + left + vector.x;
#pragma GCC unroll 1
      for (int x = 0; x < kWindow; ++x) add(moved[x] - own[x]);
    } else {
      for (int x = left; x < left + kWindow; ++x)
        add(level.at(x + vector.x, y + vector.y, other + 1) - level.at(x, y, 0));
    }
  }
  return motion::cost_from(sum, squares);
}

struct OnCpu {
  CpuContext& context;
  bool is_plain;

  template <typename Step>
  void for_each(int width, int height, int count, const Step& step) const {
    context.parallel_for(static_cast<std::size_t>(height) * count, [&](std::size_t line) {
      for (int x = 0; x < width; ++x)
        step(x, static_cast<int>(line % height), static_cast<int>(line / height));
    });
  }

  void match(const motion::Matching& matching, int count) const {
    constexpr int kMargin = (kWindow - kBlock) / 2;
    for_each(matching.level.columns(), matching.level.rows(), count, [&](int column, int row, int other) {
      matching(column, row, other, [&](motion::Vector vector) {
        return window_cost(matching.level, column * kBlock - kMargin, row * kBlock - kMargin, other, vector,
                           is_plain);
      });
    });
  }
};

class MotionEstimate final : public Operation {
 public:
  MotionEstimate(Shape frame, int others) : height_(frame.height), search_(frame, others) {}

  Shape output_shape() const override { return search_.vectors_shape(); }
  RowRange rows_read(std::size_t /*source*/, RowRange /*rows*/) const override { return {0, height_}; }
  std::size_t scratch_bytes(RowRange /*rows*/) const override { return search_.bytes(); }

  void run_plain(const Operands& operands, CpuContext& context) const override {
    run(operands, {context, true});
  }
  void run_cpu(const Operands& operands, CpuContext& context) const override {
    run(operands, {context, false});
  }
  void run_cuda(const Operands& operands, CudaContext& context) const override {
    launch_cuda(operands, context, search_);
  }

 private:
  void run(const Operands& operands, const OnCpu& cpu) const {
    const auto memory = std::make_unique_for_overwrite<std::byte[]>(search_.bytes());
    search_.run(cpu, memory.get(), operands.sources.data(), operands.sink.view);
  }

  int height_;
  motion::Search search_;
};

class MotionCompensation final : public Operation {
 public:
  MotionCompensation(Shape frame, int other) : frame_(frame), other_(other) {}

  Shape output_shape() const override { return {frame_.width, frame_.height, 4}; }
  RowRange rows_read(std::size_t source, RowRange rows) const override {
    if (source == 1) return rows;
    const int block_rows = ceil_div(frame_.height, kBlock);
    return source == 0 ? RowRange{0, frame_.height} : RowRange{other_ * block_rows, block_rows};
  }

  void run_plain(const Operands& operands, CpuContext& context) const override {
    gather_on_cpu(operands, context, kernel_for(operands));
  }
  void run_cpu(const Operands& operands, CpuContext& context) const override { run_plain(operands, context); }
  void run_cuda(const Operands& operands, CudaContext& context) const override {
    launch_cuda(operands, context, kernel_for(operands));
  }

 private:
  motion::Compensation kernel_for(const Operands& operands) const {
    return {operands.sources[1].view, operands.sources[2].view, other_};
  }

  Shape frame_;
  int other_;
};

}  // namespace

std::shared_ptr<const Operation> make_motion_estimate(Shape frame, int others) {
  return std::make_shared<MotionEstimate>(frame, others);
}

std::shared_ptr<const Operation> make_motion_compensation(Shape frame, int other) {
  return std::make_shared<MotionCompensation>(frame, other);
}

}  // namespace pipeline
