#pragma once

#include <tuple>
#include <utility>

#include "cuda/codecs/jpeg/join_tiles.h"
#include "cuda/codecs/jpeg/preamble.h"
#include "cuda/codecs/jpeg/requests.h"
#include "cuda/codecs/phases/batch.h"
#include "runner/formats/jpeg/jpeg_baseline.h"

namespace pipeline::device_jpeg {

// From here on, a picture is worth the pass and the wait that Huffman codes of its own take.
inline constexpr std::size_t kLeastPixelsForOwnCodes = 1 << 18;

inline bool can_encode(const ImageFormat& format, const Subsampling& luma) {
  const Shape& shape = format.shape;
  return format.type == PixelType::uint8 && (shape.channels == 1 || shape.channels == 3) &&
         std::min(shape.width, shape.height) >= 1 && std::max(shape.width, shape.height) <= kMaxJpegSide &&
         luma.y >= 1 && luma.y <= luma.x && luma.x <= 2 && Layout(shape, luma).blocks() <= kMaxBlocks;
}

// Enough for most photographs. Fetching some bytes too many costs less than waiting twice.
inline std::size_t likely_scan_bytes(const Layout& layout, int quality) {
  constexpr std::size_t kSpareBytes = 32 << 10;
  return kSpareBytes + std::size_t{layout.blocks()} * (quality > 90 ? 24 : 16);
}

// Takes several pictures through each kernel at once.
template <typename Queue>
class EncodingBatch {
 public:
  EncodingBatch(Queue& queue, HostPool& pool) : queue_(queue), pool_(pool) {}

  void add(JpegEncodeRequest& request) {
    const Shape& shape = request.format.shape;
    const Subsampling luma = shape.channels == 1 ? Subsampling{1, 1} : request.settings.subsampling;
    if (!can_encode(request.format, luma)) return;
    const Layout layout(shape, luma);
    members_.push_back({&request, layout, Preamble::standard(shape.channels, request.settings, pool_),
                        likely_scan_bytes(layout, request.settings.quality),
                        queue_.template allocate<std::uint32_t>(tile_count(layout) * kTileWords),
                        queue_.template allocate<Tile>(tile_count(layout))});
  }

  void finish() {
    if (members_.empty()) return;
    if (std::ranges::any_of(members_, &Member::gets_own_codes)) fit_codes();
    launch_tiles(nullptr);
    Batch<MeasureTiles> measure;
    for (const Member& member : members_)
      measure.add(MeasureTiles{member.strings()}, tile_count(member.layout));
    measure.launch_on(queue_);
    // Where a guess is too small, the second try knows the size.
    while (!members_.empty()) {
      fetch_files();
      std::erase_if(members_, [](const Member& member) { return member.request->file.has_value(); });
    }
  }

 private:
  struct Member {
    bool gets_own_codes() const { return layout.shape.pixels() >= kLeastPixelsForOwnCodes; }
    TileStrings strings() const { return {words.get(), tiles.get(), tile_count(layout)}; }
    // For the scan's size, and then its bytes.
    std::size_t result_words() const { return 1 + divide_up(room, sizeof(std::uint64_t)); }

    JpegEncodeRequest* request;
    Layout layout;
    Preamble preamble;
    std::uint64_t room;
    Queue::template Buffer<std::uint32_t> words;
    Queue::template Buffer<Tile> tiles;
  };

  void fit_codes() {
    const auto on_device = queue_.template allocate_zeros<SymbolWords>(2 * members_.size());
    launch_tiles(on_device.get());
    const std::span<const SymbolWords> all = queue_.fetch(on_device.get(), 2 * members_.size());
    for (std::size_t i = 0; i < members_.size(); ++i) {
      Member& member = members_[i];
      if (!member.gets_own_codes()) continue;
      const auto counts = all.subspan(2 * i, std::min(member.layout.shape.channels, 2));
      member.preamble = member.preamble.fitted_to(counts);
      member.room = member.preamble.likely_scan_bytes(counts);
    }
  }

  // With two `symbol_counts` for each member, it only counts.
  void launch_tiles(SymbolWords* symbol_counts) {
    std::vector<EncoderTables> tables;
    tables.reserve(members_.size());
    for (const Member& member : members_) tables.push_back(member.preamble.tables());
    const auto uploaded = queue_.template upload<EncoderTables>(tables);
    std::tuple<Batch<EncodeTiles<1, 1, 1>>, Batch<EncodeTiles<3, 1, 1>>, Batch<EncodeTiles<3, 2, 1>>,
               Batch<EncodeTiles<3, 2, 2>>>
        batches;
    for (std::size_t i = 0; i < members_.size(); ++i) {
      const Member& member = members_[i];
      if (symbol_counts != nullptr && !member.gets_own_codes()) continue;
      with_sampling(member.layout, [&]<int kChannels, int kAcross, int kDown>() {
        const UnitSampler<kChannels, kAcross, kDown> sampler = {
            member.layout, reinterpret_cast<const std::uint8_t*>(member.request->pixels)};
        std::get<Batch<EncodeTiles<kChannels, kAcross, kDown>>>(batches).add(
            {sampler, symbol_counts == nullptr ? nullptr : symbol_counts + 2 * i, member.words.get(),
             member.tiles.get(), uploaded.get() + i},
            tile_count(member.layout));
      });
    }
    std::apply([this](const auto&... each) { (each.launch_on(queue_), ...); }, batches);
  }

  void fetch_files() {
    std::size_t words = 0;
    for (const Member& member : members_) words += member.result_words();
    const auto results = queue_.template allocate<std::uint64_t>(words);
    Batch<WriteScan> write;
    std::uint64_t* result = results.get();
    for (const Member& member : members_) {
      write.add({member.strings(), result, reinterpret_cast<std::uint8_t*>(result + 1), member.room},
                tile_count(member.layout));
      result += member.result_words();
    }
    write.launch_on(queue_);

    const std::uint64_t* fetched = queue_.fetch(results.get(), words).data();
    for (Member& member : members_) {
      const ByteView scan(reinterpret_cast<const std::uint8_t*>(fetched + 1),
                          std::min(*fetched, member.room));
      const std::uint64_t size = *std::exchange(fetched, fetched + member.result_words());
      if (size <= member.room)
        member.request->file = member.preamble.file_around(scan, member.request->format, pool_);
      member.room = size;
    }
  }

  Queue& queue_;
  HostPool& pool_;
  std::vector<Member> members_;
};

// encode_jpegs_on_device(), on any queue.
template <typename Queue>
void encode(Queue& queue, std::span<JpegEncodeRequest> requests, HostPool& pool) {
  EncodingBatch batch(queue, pool);
  for (JpegEncodeRequest& request : requests) batch.add(request);
  batch.finish();
}

}  // namespace pipeline::device_jpeg
