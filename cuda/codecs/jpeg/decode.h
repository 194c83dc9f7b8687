#pragma once

#include "cuda/codecs/jpeg/read_coefficients.h"
#include "cuda/codecs/jpeg/reconstruct.h"
#include "runner/base/io_error.h"

namespace pipeline::device_jpeg {

inline std::optional<JpegHeaders> headers_if_any(ByteView file) {
  if (!text_of(file).starts_with("\xff\xd8")) return std::nullopt;
  try {
    return read_jpeg_headers(file);
  } catch (const IoError&) {
    return std::nullopt;  // The host will say what is wrong.
  }
}

template <typename Queue>
void queue_coefficients(Queue& queue, const Scan& scan, std::int16_t* coefficients,
                        std::uint32_t* is_refused) {
  const std::uint32_t group_count = divide_up(scan.piece_count, kGroupPieces);
  const auto guesses = queue.template allocate<Passage>(std::size_t{scan.piece_count} * kGuesses);
  const auto pieces = queue.template allocate<SettledPiece>(scan.piece_count);
  const auto groups = queue.template allocate<Group>(group_count);
  const Findings findings = {guesses.get(), pieces.get(), groups.get(), is_refused};
  queue.launch(GuessEntries{scan, findings}, divide_up(scan.piece_count, GuessEntries::kPieces));
  queue.launch(SettleGroups{scan, findings, true}, group_count);
  if (group_count > 2) queue.launch(SettleGroups{scan, findings, false}, group_count);
  queue.launch(JoinGroups{scan, findings}, 1);
  queue.launch(ReadCoefficients{scan, findings, coefficients},
               divide_up(scan.piece_count, ReadCoefficients::kThreads));
}

// decode_jpeg_on_device(), on any queue.
template <typename Queue>
bool decode(Queue& queue, ByteView file, const ImageFormat& format, std::byte* pixels) {
  const auto headers = headers_if_any(file);
  const auto jpeg = headers ? as_baseline_jpeg(*headers) : std::nullopt;
  if (!jpeg || jpeg->shape != format.shape || format.type != PixelType::uint8) return false;
  const Layout layout(jpeg->shape, jpeg->subsampling);
  const auto packed = PackedScan::pack(*jpeg, layout, file.subspan(headers->scan_offset));
  if (!packed) return false;

  const auto uploaded = queue.upload(packed->bytes());
  const std::size_t samples = std::size_t{layout.blocks()} * kBlockSamples;
  // The verdict comes first, and is cleared with the coefficients.
  constexpr std::size_t kVerdictBytes = 128;
  const auto zeros = queue.template allocate_zeros<std::byte>(kVerdictBytes + samples * sizeof(std::int16_t));
  auto* is_refused = reinterpret_cast<std::uint32_t*>(zeros.get());
  auto* coefficients = reinterpret_cast<std::int16_t*>(zeros.get() + kVerdictBytes);
  queue_coefficients(queue, packed->scan_at(uploaded.get()), coefficients, is_refused);

  const auto planes = queue.template allocate<std::uint8_t>(samples);
  ReconstructBlocks reconstruct = {layout, coefficients, planes.get(), is_refused, {}};
  for (int i = 0; i < format.shape.channels; ++i)
    std::memcpy(reconstruct.quantization[i], jpeg->components[i].quantization.data(), kBlockSamples);
  queue.launch(reconstruct, divide_up(layout.blocks(), ReconstructBlocks::kThreads));
  with_sampling(layout, [&]<int kChannels, int kAcross, int kDown>() {
    using Convert = ConvertPlanes<kChannels, kAcross, kDown>;
    queue.launch(Convert{planes_in(planes.get(), layout), reinterpret_cast<std::uint8_t*>(pixels)},
                 divide_up<std::size_t>(format.shape.pixels(), Convert::kThreads * Convert::kPixels));
  });
  return queue.fetch(is_refused, 1).front() == 0;
}

}  // namespace pipeline::device_jpeg
