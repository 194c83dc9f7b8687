#include <cstring>
#include <memory>

#include "stages/bm3d/cpu_tile.h"
#include "stages/cpu/stencil.h"

namespace pipeline {
namespace {

constexpr int kRunWidth = 1024;

void transpose_plainly(const float* from, std::ptrdiff_t from_pitch, float* to, std::ptrdiff_t to_pitch,
                       int width, int height) {
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) to[x * to_pitch + y] = from[y * from_pitch + x];
  }
}

void clear(void* memory, std::size_t bytes, CpuContext& context) {
  constexpr std::size_t kPiece = std::size_t{1} << 20;
  context.parallel_for((bytes + kPiece - 1) / kPiece, [&](std::size_t piece) {
    std::memset(static_cast<char*>(memory) + piece * kPiece, 0, std::min(kPiece, bytes - piece * kPiece));
  });
}

Pixel pixel_in(const PlanarRow& row, int i) {
  Pixel pixel;
  for (int c = 0; c < kGroup; ++c) pixel[c] = row.data[c * row.pitch + i];
  return pixel;
}

PlanarRow loaded(const Source& source, const Outside& outside, int x, int y, int count, int group) {
  const int pitch = pitch_for(kRunWidth);
  const PlanarRow row{thread_scratch(std::size_t{kGroup} * pitch), pitch, x, y, count, group};
  load_row(source, outside, row);
  return row;
}

void follow_curve(const Bm3dKernel& kernel, const PlanarRow& row, bool restores) {
  for (int c = 0; c < kGroup && kernel.stabilises(row.group * kGroup + c); ++c) {
    float* samples = row.data + c * row.pitch;
    run_simd(CurveRun{kernel.field.measured->curve, restores, samples, samples, row.count});
  }
}

void fill_field(const Source& source, CpuContext& context, const Bm3dKernel& kernel) {
  const Bm3dField& field = kernel.field;
  context.parallel_for(field.height(), [&](std::size_t index) {
    const auto y = static_cast<int>(index);
    for (int group = 0; group < group_count(source.channels); ++group) {
      for (int x = 0; x < field.width(); x += kRunWidth) {
        const PlanarRow row = loaded(source, kernel.outside, field.left + x, field.top + y,
                                     std::min(kRunWidth, field.width() - x), group);
        follow_curve(kernel, row, false);
        for (int i = 0; i < row.count; ++i) kernel.enter(x + i, y, group, pixel_in(row, i));
      }
    }
  });
}

void run_phase(CpuContext& context, const Bm3dField& field, const Bm3dPhase& phase, bool is_plain) {
  // A tile reaches into its neighbours and no further, so those of one colour in a 2x2 pattern need no lock.
  for (int colour = 0; colour < 4; ++colour) {
    const std::size_t across = (ceil_div(field.across, Bm3dTile::kAcross) + 1 - colour % 2) / 2;
    const std::size_t down = (ceil_div(field.down, Bm3dTile::kDown) + 1 - colour / 2) / 2;
    context.parallel_for(across * down, [&](std::size_t index) {
      const Bm3dTile tile{&field, phase,
                          (static_cast<int>(index % across) * 2 + colour % 2) * Bm3dTile::kAcross,
                          (static_cast<int>(index / across) * 2 + colour / 2) * Bm3dTile::kDown};
      if (is_plain) return filter_tile<float>(tile, transpose_plainly);
      run_simd(tile);
    });
  }
  const std::size_t runs = ceil_div(field.height(), Bm3dField::kRunRows);
  context.parallel_for(runs * field.planes, [&](std::size_t index) {
    const Bm3dRows rows{&field, phase, static_cast<int>(index / runs),
                        static_cast<int>(index % runs) * Bm3dField::kRunRows};
    if (is_plain) return average_rows<float>(rows);
    run_simd(rows);
  });
}

}  // namespace

void bm3d_on_cpu(const Operands& operands, CpuContext& context, Bm3dKernel kernel, bool is_plain) {
  Bm3dField& field = kernel.field;
  const auto memory = std::make_unique_for_overwrite<std::byte[]>(field.bytes());
  field.place(memory.get());
  Bm3dNoise measured{};
  if (kernel.profile != nullptr) {
    for (int entry = 0; entry < Bm3dNoise::kEntries; ++entry) measured.fill(*kernel.profile, entry);
    field.measured = &measured;
  }
  clear(field.noisy, field.bytes() / 2, context);
  fill_field(operands.sources[0], context, kernel);
  for (const Bm3dPhase& phase : kernel.phases) {
    clear(field.sums, field.bytes() / 2, context);
    run_phase(context, field, phase, is_plain);
  }
  for_each_area(operands.sink, context, kRunWidth, 16, [&](const Area& area) {
    for (int y = area.y; y < area.y + area.height; ++y) {
      const PlanarRow row =
          loaded(operands.sources[0], {}, area.x + kernel.crop, y + kernel.crop, area.width, area.group);
      follow_curve(kernel, row, false);
      for (int i = 0; i < row.count; ++i) {
        const Pixel pixel = kernel.cleaned(row.x + i, row.y, area.group, pixel_in(row, i));
        for (int c = 0; c < kGroup; ++c) row.data[c * row.pitch + i] = pixel[c];
      }
      follow_curve(kernel, row, true);
      store_row(operands.sink, {row.data, row.pitch, area.x, y, area.width, area.group});
    }
  });
}

}  // namespace pipeline
