// Writes a volume or a hyperstack as pages, with a description that is true of them.

#include <fmt/format.h>

#include <algorithm>

#include "runner/formats/array_files.h"
#include "runner/formats/hyperstack.h"
#include "runner/formats/tiff/stack_dialects.h"
#include "runner/formats/tiff/tiff_description.h"
#include "runner/formats/tiff/tiff_pages.h"
#include "runner/formats/tiff/tiff_tags.h"

namespace pipeline {
namespace {

void add_fields(TiffFields& to, const TiffFields& fields) {
  to.insert(to.end(), fields.begin(), fields.end());
}

bool suits_imagej_stack(const ImageFormat& page) {
  using enum PixelType;
  return page.type == uint8 ||
         (page.shape.channels == 1 && (page.type == uint16 || page.type == int16 || page.type == float32));
}

// What the pages are, and what their directories say.
class StackPlan {
 public:
  StackPlan(const HyperstackOutput& output, Warnings& warnings)
      : output_(output), options_(output.options), source_(header_as<StackHeader>(output.source)) {
    const ArrayFormat& format = output.format;
    const Shape volume = format.volume_shape();
    choose_channels(volume.channels);
    pages.format = {{volume.width, volume.height, volume.channels / static_cast<int>(channels_.size())},
                    *as_pixel_type(format.type)};
    choose_layout(volume.depth);

    Metadata kept = keep_tags(warnings);
    if (before() != nullptr || format.volumes() > 1) describe_axes(kept, warnings);
    choose_coding(kept.tiff_description);
    if (kept.resolution) add_fields(pages.fields, resolution_fields(*kept.resolution));
    pages.first_fields = metadata_fields(kept, kept.exif, options_, warnings);
  }

  TiffPages pages;
  StackLayout layout;
  StripCoding coding;
  bool is_page_run = false;  // See head_of_page_run().

 private:
  const StackLayout* before() const {
    return source_ != nullptr && source_->layout ? &*source_->layout : nullptr;
  }

  // A hyperstack's channels are pages. Any other array's are the samples of one page.
  void choose_channels(int count) {
    channels_ = {0};
    if (before() == nullptr || before()->channels() == 1 || !options_.side.empty()) return;
    const int samples = source_->metadata.image.shape.channels;
    const Channels all = stack_channels(before()->channel_names, samples);
    channels_.clear();
    for (int c = 0; c < count; ++c) {
      const std::string name = c < std::ssize(options_.channels) ? options_.channels[c].name : "";
      const auto found = std::ranges::find(all, name, &Channel::name);
      const auto index = found != all.end() ? found - all.begin() : c;
      if (count % samples != 0 || index % samples != c % samples || index >= std::ssize(all))
        throw IoError("the stages have left channels that are not those of the stack; write .npy");
      if (c % samples == 0) channels_.push_back(index / samples);
    }
  }

  void choose_layout(std::size_t slices) {
    const ArrayFormat& format = output_.format;
    const auto time = std::ranges::find(format.dimensions, Axis::series, &Dimension::axis);
    const std::size_t positions = before() != nullptr               ? before()->positions()
                                  : time == format.dimensions.end() ? 1
                                                                    : format.volumes() / time->size;
    const std::vector<PageAxis> usual{
        {'P', positions}, {'T', format.volumes() / positions}, {'Z', slices}, {'C', channels_.size()}};
    std::vector<PageAxis> axes = before() != nullptr && !becomes_ome() ? before()->axes : usual;
    for (PageAxis& axis : axes) {
      const auto found = std::ranges::find(usual.begin() + 1, usual.end(), axis.letter, &PageAxis::letter);
      if (found != usual.end()) axis.size = found->size;
    }
    layout = layout_in_order(std::move(axes));
    if (before() == nullptr || !options_.keep_metadata || !options_.side.empty()) return;
    for (std::size_t c = 0; c < channels_.size(); ++c)
      layout.channel_names[c] = before()->channel_names[channels_[c]];
  }

  void choose_coding(std::string_view description) {
    const bool is_imagej = dialect_of(description) == TiffDialect::imagej;
    // ImageJ reads no BigTIFF. The directories take their room too.
    constexpr std::size_t kMostDirectoryBytes = 512;
    constexpr std::size_t kRoomForTags = std::size_t{64} << 20;
    is_page_run = is_imagej &&
                  layout.planes() * (pages.format.bytes() + kMostDirectoryBytes) + kRoomForTags > UINT32_MAX;
    // It shows the slice labels only of a stack that is not compressed.
    const bool is_plain = is_page_run || (is_imagej && options_.compression == Compression::fast);
    coding = strip_coding(pages.format, description, is_plain ? Compression::none : options_.compression);
  }

  TiffDialect input_dialect() const {
    return before() != nullptr ? dialect_of(source_->metadata.tiff_description) : TiffDialect::none;
  }
  bool becomes_ome() const {
    const bool outgrows_imagej = input_dialect() == TiffDialect::imagej &&
                                 pages.format.type != source_->metadata.image.type &&
                                 !suits_imagej_stack(pages.format);
    return input_dialect() == TiffDialect::none || outgrows_imagej ||
           (output_.is_named_ome && options_.is_renamed && input_dialect() != TiffDialect::ome);
  }

  Metadata keep_tags(Warnings& warnings) {
    if (source_ == nullptr) return {};
    ImageFormat result = pages.format;
    if (before() == nullptr) result.shape.depth = static_cast<int>(layout.slices());
    const ImageFormat& input = source_->metadata.image;
    // A projection counts as a change of geometry, though nothing moves within a plane.
    WriteOptions options = options_;
    if (before() != nullptr && options.pixel_map == PixelMap() && input.shape == result.shape)
      options.geometry_changed = false;
    Metadata kept = metadata_for_output(&source_->metadata, *format_named("tiff"), result, options, warnings);
    // A palette has an entry for each number of its type.
    const bool keeps_model = input.shape.channels == result.shape.channels &&
                             (source_->palette.empty() || input.type == result.type);
    if (!options.side.empty()) {
      const bool keeps_description = result.shape.channels == 1 && before() == nullptr;
      kept = {.resolution = kept.resolution,
              .tiff_description = keeps_description ? kept.tiff_description : ""};
    } else if (keeps_model) {
      pages.fields = kept.meaning_of_samples;
      add_fields(pages.fields, source_->palette);
    } else if (options.input.extras.contains(Extra::color_model)) {
      report_losses(find_losses({.extras = {Extra::color_model}}, {}, options), options, warnings);
    }
    if (options.keep_metadata) add_fields(pages.fields, source_->orientation);
    return kept;
  }

  Calibration calibration() const {
    Calibration result;
    if (const auto* nifti = header_as<NiftiHeader>(output_.source)) result = nifti->calibration();
    if (source_ != nullptr) result = calibration_of(source_->metadata);
    const PixelMap::Point size = options_.pixel_map.pixel_size({result.spacing[0], result.spacing[1]});
    result.spacing = {size.x, size.y, result.spacing[2]};
    return options_.keep_metadata ? result : Calibration();
  }

  // The axes are stated even with `metadata: strip`, since without them the pages mean nothing.
  void describe_axes(Metadata& kept, Warnings& warnings) {
    std::string& description = kept.tiff_description;
    Lost lost;
    if (becomes_ome()) {
      if (!description.empty()) {
        report_losses(
            {"OME-TIFF gets the axes, calibration and channel names, and no more of the description"},
            options_, warnings);
      }
      description.clear();
      std::erase_if(kept.tiff_fields, [](const TiffField& field) {
        return field.tag == TiffTag::imagej_lengths || field.tag == TiffTag::imagej_data;
      });
    } else {
      const AxisEdit edit{*before(), layout, channels_, pages.format};
      if (input_dialect() == TiffDialect::imagej) follow_imagej_axes(kept, edit, lost);
      if (input_dialect() == TiffDialect::tifffile) follow_shape_axes(description, edit);
      if (input_dialect() == TiffDialect::ome && !description.empty())
        follow_ome_axes(description, edit, lost);
      // A description that stays lists the pages in the input's order.
      if (edit.keeps_planes() && !description.empty()) layout.pages = before()->pages;
    }
    if (description.empty()) description = make_ome_description(layout, pages.format, calibration());
    for (std::string& tag : lost) tag = fmt::format("the {} would no longer be true, and is left out", tag);
    report_losses(lost, options_, warnings);
  }

  const HyperstackOutput& output_;
  const WriteOptions& options_;
  const StackHeader* source_;
  std::vector<std::size_t> channels_;  // Which of the input's each of the output's is.
};

class StackWriter final : public HyperstackWriter {
 public:
  StackWriter(const HyperstackOutput& output, Warnings warnings)
      : warnings_(std::move(warnings)), file_(output.path) {
    StackPlan plan(output, warnings_);
    pages_ = std::move(plan.pages);
    layout_ = std::move(plan.layout);
    coding_ = plan.coding;
    is_page_run_ = plan.is_page_run;
    file_.append(is_page_run_ ? head_of_page_run(pages_) : Bytes(kTiffHeaderBytes));
    first_sample_ = file_.size();
    if (!is_page_run_) strips_.resize(layout_.planes());
  }

  std::function<void()> encode(const FramePlace& place, const ArrayView& part, HostPool& pool) override {
    const auto encoded = std::make_shared<std::vector<EncodedPage>>();
    const std::size_t samples = pages_.format.shape.channels;
    for (std::size_t z = 0; z < part.format.size_along(Axis::z); ++z) {
      for (std::size_t c = 0; c < layout_.channels(); ++c) {
        const ArrayView plane = narrowed(narrowed(part, Axis::z, z), Axis::channel, c * samples, samples);
        const Array packed = converted(plane, plane.format.packed_as_picture(), pool);
        EncodedPage& page = encoded->emplace_back();
        page.index = layout_.page_of({place.position, place.time, place.slice + z}, c);
        page.strips = encode_strips(pages_.format, reinterpret_cast<const std::uint8_t*>(packed.bytes.data()),
                                    coding_, 0, pool, [&](ByteView strip) { append(page.bytes, strip); });
      }
    }
    return [this, encoded] {
      for (EncodedPage& page : *encoded) write(std::move(page));
    };
  }

  void finish(Warnings& warnings) override {
    if (!is_page_run_) finish_tiff(file_, pages_, strips_);
    file_.close();
    warnings.insert(warnings.end(), warnings_.begin(), warnings_.end());
  }

 private:
  struct EncodedPage {
    std::size_t index = 0;
    TiffStrips strips;
    Bytes bytes;
  };

  // ImageJ expects plain pages one after the other, whatever their directories say.
  void write(EncodedPage page) {
    const std::uint64_t start = coding_.compression == Compression::none
                                    ? first_sample_ + page.index * page.bytes.size()
                                    : file_.size();
    file_.write_at(start, page.bytes);
    for (std::uint64_t& offset : page.strips.offsets) offset += start;
    if (!is_page_run_) strips_[page.index] = std::move(page.strips);
  }

  Warnings warnings_;
  OutputFile file_;
  StripCoding coding_;
  TiffPages pages_;
  StackLayout layout_;
  bool is_page_run_ = false;
  std::uint64_t first_sample_ = 0;
  std::vector<TiffStrips> strips_;
};

}  // namespace

std::unique_ptr<HyperstackWriter> create_hyperstack(const HyperstackOutput& output) {
  Warnings warnings;
  report_array_losses(output.format, output.source, output.options, warnings);
  return std::make_unique<StackWriter>(output, std::move(warnings));
}

void write_tiff_stack(const std::filesystem::path& path, const OutgoingArray& outgoing) {
  const ArrayFormat& format = outgoing.array.format;
  StackWriter writer({path, format, outgoing.source, outgoing.options}, {});
  for (std::size_t volume = 0; volume < format.volumes(); ++volume) {
    for (std::size_t z = 0; z < format.size_along(Axis::z); ++z) {
      // Volumes are counted through time first, so the position need not be told apart.
      writer.encode({0, volume, z}, narrowed(outgoing.array.volume(volume), Axis::z, z), outgoing.pool)();
    }
  }
  writer.finish(outgoing.warnings);
}

}  // namespace pipeline
