#include "runner/batch/host_output.h"

#include <fmt/format.h>

namespace pipeline {
namespace {

// A matrix of wide integers that is written as a picture most likely holds 8-bit levels.
PixelType picture_type_for(NumberType type, std::string_view extension) {
  if (const auto same = as_pixel_type(type); same && can_store(extension, *same)) return *same;
  if (size_of(type) == 1) return PixelType::uint8;
  if (!is_integer(type) || can_store(extension, PixelType::float32)) return PixelType::float32;
  return size_of(type) == 2 ? PixelType::uint16 : PixelType::uint8;
}

ImageFormat picture_storage_for(const ArrayFormat& values, const WriteOptions& options) {
  const Shape shape = values.volume_shape();
  if (shape.is_volume() || values.volumes() > 1) {
    throw IoError(
        fmt::format("a .{} file holds one picture, and this is a volume ({}); write .tif, .nii, .npy or .mat",
                    options.extension, describe(values)));
  }
  if (shape.channels != 1 && shape.channels != 3 && !options.channels.empty() &&
      is_stack_channel(options.channels.front())) {
    throw IoError(
        fmt::format("a .{} file cannot hold the {} channels of a stack; choose one or three with `channels`, "
                    "or write .tif",
                    options.extension, shape.channels));
  }
  // The channels of a side output are no colours.
  const bool has_alpha = options.side.empty() && (shape.channels == 2 || shape.channels == 4);
  const ImageFormat picture{shape, picture_type_for(values.type, options.extension),
                            has_alpha ? Alpha::straight : Alpha::none};
  const ImageFormat stored = storage_for(picture, nullptr, options);
  if (stored.alpha != picture.alpha)
    throw IoError(fmt::format("a .{} file cannot hold this array's alpha as it is; write .png or .tif",
                              options.extension));
  return stored;
}

}  // namespace

HostOutput::HostOutput(const ArrayFormat& values, std::shared_ptr<const ArrayHeader> header, bool is_computed,
                       const WriteOptions& options, Rounding rounding)
    : rounding_(rounding) {
  for (const Dimension& dimension : values.dimensions) axes_.push_back(dimension.axis);
  if (is_array_extension(options.extension) || (header && can_write_array(options.extension))) {
    array_.format = array_storage_for(values, header.get(), is_computed, options);
    array_.header = std::move(header);
    const ArrayFormat& stored = array_.format;
    if (stored.scaling != Scaling() && is_integer(stored.type) && (is_computed || stored.type != values.type))
      unscaled_ = Array{{stored.dimensions, is_computed ? NumberType::float32 : NumberType::float64}};
    return;
  }
  picture_ = picture_storage_for(values, options);
  array_.format = ArrayFormat{values.dimensions, number_type(picture_->type)}.packed_as_picture();
  // Integers keep their numbers. The others run from black at 0 to white at 1, as in a float picture.
  if (!is_integer(values.type) || values.type == NumberType::logical)
    array_.format.scaling.slope = 1 / white_of(picture_->type);
}

ArrayView HostOutput::room(HostPool& pool) {
  Array& array = unscaled_ ? *unscaled_ : array_;
  if (array.bytes.size() == 0) array.bytes = pool.allocate(array.format.bytes());
  return {array.format.indexed_by(axes_), array.bytes.data()};
}

void HostOutput::store_input(const ArrayView& input, HostPool& pool) {
  convert(input, room(pool), {.rounding = rounding_}, losses_);
}

void HostOutput::fill(const ArrayView& part, const FrameValues& frame, Losses& losses) const {
  if (frame.result != nullptr) return store_volume(*frame.result, part, rounding_, losses);
  frame.input->copy_frame(frame.place, part, {.rounding = rounding_}, losses);
}

void HostOutput::store_frame(const FrameValues& frame, HostPool& pool) {
  fill(frame.grid.part_of(room(pool), frame.place), frame, losses_);
}

Array HostOutput::converted_frame(const FrameValues& frame, Losses& losses, HostPool& pool) const {
  const ArrayFormat part = frame.grid.part_of({array_.format}, {}).format;
  Array array = allocate_array(
      part.indexed_by({Axis::channel, Axis::z, Axis::y, Axis::x}).packed(IndexOrder::last_fastest), pool);
  fill(array.view(), frame, losses);
  return array;
}

void HostOutput::take_channels_for_time() {
  for (Dimension& dimension : array_.format.dimensions) {
    if (dimension.axis == Axis::channel) dimension.axis = Axis::series;
  }
}

void HostOutput::finish(HostPool& pool) {
  if (!unscaled_) return;
  array_.format.scaling = scaling_for(unscaled_->view(), array_.format.type, array_.format.scaling);
  array_.bytes = pool.allocate(array_.format.bytes());
  convert(unscaled_->view(), array_.view(), {.rounding = rounding_, .is_computed = true}, losses_);
  unscaled_.reset();
}

void HostOutput::report_losses(Warnings& warnings) const { losses_.report(array_.format.type, warnings); }

}  // namespace pipeline
