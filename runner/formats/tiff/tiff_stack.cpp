// Reads a TIFF's pages as their stored numbers: one volume, or a hyperstack.

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <set>

#include "runner/formats/array_files.h"
#include "runner/formats/decoder.h"
#include "runner/formats/hyperstack.h"
#include "runner/formats/tiff/tiff_description.h"
#include "runner/formats/tiff/tiff_library.h"
#include "runner/formats/tiff/tiff_pages.h"
#include "runner/formats/tiff/tiff_tags.h"

namespace pipeline {
namespace {

// tifffile follows each later directory with a copy of its values, though it points to those of the first.
std::uint64_t end_with_spare_values(const TiffDirectory& directory) {
  std::uint64_t end = directory.link_position() + 8;
  for (const auto& entry : directory.entries()) {
    if (entry.values_position < entry.position) end += entry.values_bytes + entry.values_bytes % 2;
  }
  return end;
}

// In the file's own order, but for the positions, which follow time.
std::vector<Dimension> dimensions_of(const StackLayout& layout, const TiffPage& page) {
  std::vector<Dimension> dimensions;
  if (layout.times() == 1) dimensions.push_back({Axis::series, layout.positions()});
  for (const auto& [letter, size] : layout.axes) {
    if (letter == 'T' && size > 1)
      dimensions.insert(dimensions.end(), {{Axis::series, size}, {Axis::series, layout.positions()}});
    if (letter == 'Z') dimensions.push_back({Axis::z, size});
    if (letter == 'C' && page.channels == 1) dimensions.push_back({Axis::channel, size});
  }
  if (page.channels > 1) dimensions.push_back({Axis::channel, page.channels * layout.channels()});
  std::erase_if(dimensions, [](const Dimension& dimension) { return dimension.size == 1; });
  dimensions.insert(dimensions.end() - (page.channels > 1 ? 1 : 0),
                    {{Axis::y, page.height}, {Axis::x, page.width}});
  return dimensions;
}

class StackReader final : public HyperstackReader {
 public:
  StackReader(const std::filesystem::path& path, const ArrayReadOptions& options)
      : file_(path), first_(first_directory(file_)), page_(first_), options_(options) {
    if (page_.bits != 8U * size_of(page_.type()))
      throw IoError(fmt::format("has samples of {} bits; a stack needs 8, 16, 32 or 64", page_.bits));
    check_codec(first_);
    page_format_ = checked_format(std::array{page_.height, page_.width, page_.channels},
                                  {Axis::y, Axis::x, Axis::channel}, page_.type(), options)
                       .packed(IndexOrder::last_fastest);
    StackHeader stack{{.format = "tiff"}};
    Metadata& metadata = stack.metadata;
    read_tiff_tags(first_, metadata);
    const std::uint64_t behind = pictures_behind(first_);
    const std::uint64_t pages = std::max(count_pages(metadata.found), behind);
    if (behind > 1) find_run_of_pages(pages);
    note_trailing_data(file_, end_, metadata.found);

    calibration = calibration_of(metadata);
    const auto described = read_stack_layout(metadata, page_, pages, path.filename().native());
    layout_ = described ? *described : layout_in_order({{'Z', pages}});
    if (options.volume == true) take_as_volumes();
    format = ArrayFormat{dimensions_of(layout_, page_), page_.type()}.packed(IndexOrder::last_fastest);
    // The limit is for what is in memory at once.
    checked_format(std::array<std::uint64_t, 4>{options.volume == true ? layout_.slices() : 1, page_.height,
                                                page_.width, page_.channels * layout_.channels()},
                   {Axis::z, Axis::y, Axis::x, Axis::channel}, page_.type(), options);
    if (is_read_in_parts()) stack.layout = layout_;
    metadata.image = {(stack.layout ? page_format_ : format).volume_shape(),
                      as_pixel_type(format.type).value_or(PixelType::float64)};

    stack.orientation = read_fields(first_, std::array{TiffTag::orientation});
    if (first_.number(TiffTag::orientation, 1) != 1) metadata.found.own_tags.insert("orientation");
    if (page_.photometric != kTiffYcbcr) {
      metadata.meaning_of_samples =
          read_fields(first_, std::array{TiffTag::photometric, TiffTag::extra_samples});
      if (page_.photometric == kTiffPalette)
        stack.palette = read_fields(first_, std::array{TiffTag::palette});
      if (page_.photometric != kTiffGrey && page_.photometric != kTiffRgb)
        metadata.found.extras.insert(Extra::color_model);
    }
    found = contents_of(metadata);
    header = std::make_shared<ArrayHeader>(ArrayHeader{std::move(stack)});
  }

  bool is_read_in_parts() const override {
    return options_.volume != true || layout_.planes() > layout_.slices() ||
           !std::ranges::is_sorted(layout_.pages);
  }
  std::size_t times() const override { return layout_.times(); }
  Channels channels() const override {
    return layout_.channels() > 1 || (page_.channels == 1 && !layout_.channel_names.front().empty())
               ? stack_channels(layout_.channel_names, static_cast<int>(page_.channels))
               : Channels();
  }

  void read_slice(const FramePlace& place, const ArrayView& to, const Conversion& how, Losses& losses,
                  HostPool& pool) override {
    const Array page = allocate_array(page_format_, pool);
    for (std::size_t c = 0; c < layout_.channels(); ++c) {
      read_page(layout_.page_of(place, c), page, pool);
      const ArrayView plane = narrowed(to, Axis::channel, c * page_.channels, page_.channels);
      convert(page.view(), {plane.format.indexed_by({Axis::y, Axis::x, Axis::channel}), plane.data}, how,
              losses);
    }
  }

  HostBuffer read_numbers(HostPool& pool) override {
    const std::vector<std::size_t> sizes = format.sizes();
    checked_format(std::vector<std::uint64_t>(sizes.begin(), sizes.end()), {}, format.type, options_);
    Array array = allocate_array(format, pool);
    Losses none;
    for (std::size_t volume = 0; volume < format.volumes(); ++volume) {
      for (std::size_t z = 0; z < layout_.slices(); ++z) {
        read_slice({volume / times(), volume % times(), z}, narrowed(array.view().volume(volume), Axis::z, z),
                   {}, none, pool);
      }
    }
    return std::move(array.bytes);
  }

 private:
  void take_as_volumes() {
    if (layout_.has_folded_axes)
      warnings.emplace_back("its z or time stands for several axes (OME's Modulo), which a volume mixes");
    if (layout_.slices() > 1 || layout_.planes() == 1) return;
    if (layout_.times() < layout_.planes()) {
      warnings.emplace_back(
          "it has no z axis, so with input.volume or --volume each plane is still filtered alone");
      return;
    }
    warnings.emplace_back(
        "it is a time series, and input.volume or --volume takes its time points for slices; without that, "
        "each "
        "is filtered alone");
    calibration.spacing[2] = 0;
    layout_ = layout_in_order({{'Z', layout_.planes()}});
  }

  // Refuses pages that differ, and a chain of them that is cut off or goes in a circle.
  std::uint64_t count_pages(Contents& contents) {
    std::set<std::uint64_t> seen;
    TiffDirectory directory = first_;
    directories_ = {offset_of(first_)};
    for (std::uint64_t count = 1;; ++count) {
      checked_pieces(file_, directory);
      if (TiffPage(directory) != page_)
        throw IoError(
            fmt::format("is not a stack: page {} differs from page 1 in size, channels or type", count));
      if (has_tags_of_its_own(directory, first_)) contents.unknown_tags.insert("tags of later pages");
      end_ = std::max(end_, end_of_page(directory));
      if (directory.next() == 0) {
        if (count > 1) end_ = std::max(end_, end_with_spare_values(directory));
        return count;
      }
      if (!seen.insert(directory.next()).second) throw IoError("damaged TIFF: its pages go in a circle");
      directories_.push_back(directory.next());
      directory = *directory.at(directory.next());
    }
  }

  // ImageJ past 4 GiB, and MetaMorph, describe the first page and let the others follow it.
  void find_run_of_pages(std::uint64_t pages) {
    if (first_.number(TiffTag::compression, kTiffUncompressed) != kTiffUncompressed ||
        first_.find(TiffTag::strip_offsets) == nullptr ||
        (page_.channels > 1 && first_.number(TiffTag::planar_config, 1) != 1)) {
      throw IoError(
          "is a stack that lists only its first page, and is not plain; save it with all its pages");
    }
    run_start_ = first_.number(TiffTag::strip_offsets, 0);
    if (*run_start_ > file_.size() || pages > (file_.size() - *run_start_) / page_format_.bytes()) {
      throw IoError(fmt::format(
          "the file is cut off, or its description disagrees with it: it tells of {} pages", pages));
    }
    end_ = std::max(end_, *run_start_ + pages * page_format_.bytes());
  }

  void read_page(std::size_t index, const Array& page, HostPool& pool) {
    if (run_start_) {
      file_.read(*run_start_ + index * page.format.bytes(), page.bytes.data(), page.format.bytes());
      if (first_.order() == ByteOrder::big) swap_bytes(page.format, page.bytes);
      return;
    }
    std::unique_ptr<TiffLibrary> library;
    if (const std::scoped_lock lock(mutex_); !idle_.empty()) {
      library = std::move(idle_.back());
      idle_.pop_back();
    }
    if (!library) library = std::make_unique<TiffLibrary>(file_.path());
    library->go_to(directories_.at(index));
    library->read_page(page_, page.bytes.data(), pool);
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(library));
  }

  static std::uint64_t offset_of(const TiffDirectory& directory) {
    return directory.entries().front().position - (directory.is_big() ? 8 : 2);
  }

  InputFile file_;
  TiffDirectory first_;
  TiffPage page_;
  ArrayReadOptions options_;
  ArrayFormat page_format_;
  StackLayout layout_;
  std::vector<std::uint64_t> directories_;
  std::uint64_t end_ = 0;
  std::optional<std::uint64_t> run_start_;

  std::mutex mutex_;
  std::vector<std::unique_ptr<TiffLibrary>> idle_;  // Each thread that decodes needs its own.
};

// A damaged file counts as a picture, whose reader says what is wrong.
bool is_described_stack(const InputFile& file) {
  const auto first = TiffDirectory::first(
      [&file](std::uint64_t offset, std::size_t bytes) { return file.read_some(offset, bytes); });
  const auto* description = first ? first->find(TiffTag::description) : nullptr;
  if (description == nullptr || !names_axes(text_of(first->values(*description)))) return false;
  if (first->next() == 0) return pictures_behind(*first) > 1;
  // A picture may be followed by its smaller copies or its mask.
  constexpr std::uint64_t kReducedOrMask = 5;
  const auto second = first->at(first->next());
  return !second || (second->number(TiffTag::subfile_type, 0) & kReducedOrMask) == 0;
}

}  // namespace

std::unique_ptr<ArrayReader> open_tiff_stack(const std::filesystem::path& path,
                                             const ArrayReadOptions& options) {
  if (options.volume != true && !is_described_stack(InputFile(path))) return nullptr;
  return std::make_unique<StackReader>(path, options);
}

}  // namespace pipeline
