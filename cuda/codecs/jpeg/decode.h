#pragma once

#include <tuple>

#include "cuda/codecs/jpeg/read_coefficients.h"
#include "cuda/codecs/jpeg/reconstruct.h"
#include "cuda/codecs/jpeg/requests.h"
#include "cuda/codecs/phases/batch.h"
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

// A file that the device can take.
struct PreparedFile {
  static std::optional<PreparedFile> of(JpegDecodeRequest& request) {
    const auto headers = headers_if_any(request.file);
    const auto jpeg = headers ? as_baseline_jpeg(*headers) : std::nullopt;
    if (!jpeg || jpeg->shape != request.format.shape || request.format.type != PixelType::uint8)
      return std::nullopt;
    const Layout layout(jpeg->shape, jpeg->subsampling);
    auto packed = PackedScan::pack(*jpeg, layout, request.file.subspan(headers->scan_offset));
    if (!packed) return std::nullopt;
    return PreparedFile{&request, *jpeg, layout, std::move(*packed)};
  }

  std::size_t samples() const { return std::size_t{layout.blocks()} * kBlockSamples; }

  JpegDecodeRequest* request;
  BaselineJpeg jpeg;
  Layout layout;
  PackedScan packed;
};

// Collects the kernels of several files, with the memory that each has to itself.
template <typename Queue>
class DecodingBatch {
 public:
  explicit DecodingBatch(Queue& queue) : queue_(queue) {}

  void add_reading(const Scan& scan, std::int16_t* coefficients, std::uint32_t* is_refused) {
    const std::uint32_t groups = divide_up(scan.piece_count, kGroupPieces);
    const Findings findings = {allocate<Passage>(std::size_t{scan.piece_count} * kGuesses),
                               allocate<SettledPiece>(scan.piece_count), allocate<Group>(groups), is_refused};
    guess_.add({scan, findings}, divide_up(scan.piece_count, GuessEntries::kPieces));
    settle_.add({scan, findings, true}, groups);
    settle_again_.add({scan, findings, false}, groups > 2 ? groups : 0);
    join_.add({scan, findings}, 1);
    read_.add({scan, findings, coefficients}, divide_up(scan.piece_count, ReadCoefficients::kThreads));
  }

  void add_reconstruction(const PreparedFile& file, const std::int16_t* coefficients,
                          std::uint32_t* is_refused) {
    const Layout& layout = file.layout;
    auto* planes = allocate<std::uint8_t>(file.samples());
    ReconstructBlocks reconstruct = {layout, coefficients, planes, is_refused, {}};
    for (int i = 0; i < layout.shape.channels; ++i)
      std::memcpy(reconstruct.quantization[i], file.jpeg.components[i].quantization.data(), kBlockSamples);
    reconstruct_.add(reconstruct, divide_up(layout.blocks(), ReconstructBlocks::kThreads));
    with_sampling(layout, [&]<int kChannels, int kAcross, int kDown>() {
      using Convert = ConvertPlanes<kChannels, kAcross, kDown>;
      std::get<Batch<Convert>>(convert_).add(
          {planes_in(planes, layout), reinterpret_cast<std::uint8_t*>(file.request->pixels)},
          divide_up<std::size_t>(layout.shape.pixels(), Convert::kThreads * Convert::kPixels));
    });
  }

  void launch() const {
    const auto in_turn = [this](const auto&... batches) { (batches.launch_on(queue_), ...); };
    in_turn(guess_, settle_, settle_again_, join_, read_, reconstruct_);
    std::apply(in_turn, convert_);
  }

 private:
  template <typename T>
  T* allocate(std::size_t count) {
    return reinterpret_cast<T*>(
        memory_.emplace_back(queue_.template allocate<std::byte>(sizeof(T) * count)).get());
  }

  Queue& queue_;
  std::vector<typename Queue::template Buffer<std::byte>> memory_;
  Batch<GuessEntries> guess_;
  Batch<SettleGroups> settle_;
  Batch<SettleGroups> settle_again_;
  Batch<JoinGroups> join_;
  Batch<ReadCoefficients> read_;
  Batch<ReconstructBlocks> reconstruct_;
  std::tuple<Batch<ConvertPlanes<1, 1, 1>>, Batch<ConvertPlanes<3, 1, 1>>, Batch<ConvertPlanes<3, 2, 1>>,
             Batch<ConvertPlanes<3, 2, 2>>>
      convert_;
};

// decode_jpegs_on_device(), on any queue.
template <typename Queue>
void decode(Queue& queue, std::span<JpegDecodeRequest> requests) {
  std::vector<PreparedFile> files;
  std::vector<std::span<const std::byte>> scans;
  std::size_t samples = 0;
  for (JpegDecodeRequest& request : requests) {
    auto file = PreparedFile::of(request);
    if (!file) continue;
    samples += file->samples();
    scans.push_back(files.emplace_back(std::move(*file)).packed.bytes());
  }
  if (files.empty()) return;

  const auto uploaded = queue.upload_together(scans);
  // The verdicts come first, and are cleared with the coefficients.
  constexpr std::size_t kVerdictBytes = 128;
  static_assert(kMostInBatch * sizeof(std::uint32_t) <= kVerdictBytes);
  const auto zeros = queue.template allocate_zeros<std::byte>(kVerdictBytes + samples * sizeof(std::int16_t));
  auto* is_refused = reinterpret_cast<std::uint32_t*>(zeros.get());
  auto* coefficients = reinterpret_cast<std::int16_t*>(zeros.get() + kVerdictBytes);
  const std::byte* scan = uploaded.get();
  DecodingBatch batch(queue);
  for (std::size_t i = 0; i < files.size(); ++i) {
    batch.add_reading(files[i].packed.scan_at(scan), coefficients, is_refused + i);
    batch.add_reconstruction(files[i], coefficients, is_refused + i);
    scan += scans[i].size();
    coefficients += files[i].samples();
  }
  batch.launch();
  const std::span<const std::uint32_t> refusals = queue.fetch(is_refused, files.size());
  for (std::size_t i = 0; i < files.size(); ++i) files[i].request->is_decoded = refusals[i] == 0;
}

}  // namespace pipeline::device_jpeg
