#include "runner/batch/array_input.h"

#include <algorithm>

namespace pipeline {
namespace {

ArrayFormat with_series_as_channels(ArrayFormat format) {
  const auto is_all = [&](const Dimension& each) {
    return each.axis == Axis::series && each.size == format.volumes();
  };
  if (format.has(Axis::channel) || std::ranges::none_of(format.dimensions, is_all))
    throw IoError("`mppca` takes a scan with four axes, and this is " + describe(format));
  std::ranges::find_if(format.dimensions, is_all)->axis = Axis::channel;
  return format;
}

}  // namespace

ArrayView FrameGrid::part_of(const ArrayView& whole, const FramePlace& place) const {
  const ArrayView volume = whole.volume(place.position * times + place.time);
  return is_planewise ? narrowed(volume, Axis::z, place.slice) : volume;
}

ArrayInput::ArrayInput(std::unique_ptr<ArrayReader> reader, HostPool& pool, bool takes_volumes,
                       bool joins_series)
    : reader_(std::move(reader)),
      pool_(pool),
      joins_series_(joins_series),
      format_(joins_series ? with_series_as_channels(reader_->format) : reader_->format) {
  auto* stack = dynamic_cast<HyperstackReader*>(reader_.get());
  if (stack != nullptr && stack->is_read_in_parts() && !joins_series) stack_ = stack;
  const auto time = std::ranges::find(format_.dimensions, Axis::series, &Dimension::axis);
  if (time != format_.dimensions.end()) grid_.times = stack_ != nullptr ? stack_->times() : time->size;
  grid_.positions = format_.volumes() / grid_.times;
  grid_.is_planewise = stack_ != nullptr && !takes_volumes;
  if (grid_.is_planewise) grid_.slices = format_.size_along(Axis::z);
}

FrameDescription ArrayInput::description() const {
  FrameDescription frame = reader_->description();
  frame.format.shape = format_.volume_shape();
  if (grid_.is_planewise) frame.format.shape.depth = 1;
  if (joins_series_) frame.channels = series_channels(frame.format.shape.channels);
  if (stack_ != nullptr && !stack_->channels().empty()) frame.channels = stack_->channels();
  // Scanners' tools take a NIfTI file without a unit to be in millimetres.
  if (reader_->title == "NIfTI" && frame.calibration.unit.empty()) frame.calibration.unit = "mm";
  return frame;
}

ArrayView ArrayInput::numbers() {
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  try {
    if (!array_) array_ = reader_->read(pool_);
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
  ArrayView view = array_->view();
  if (joins_series_) view.format = with_series_as_channels(view.format);
  return view;
}

Contents ArrayInput::contents() {
  const std::scoped_lock lock(mutex_);
  return reader_->contents();
}

Picture ArrayInput::load_frame(const FramePlace& place) {
  Losses losses;
  Picture picture;
  if (stack_ != nullptr) {
    const ArrayFormat part = grid_.part_of({format_}, {}).format;
    Array floats = allocate_array(ArrayFormat{part.dimensions}.packed_as_picture(), pool_);
    copy_frame(place, floats.view(), {.is_for_stages = true}, losses);
    picture = {{part.volume_shape(), PixelType::float32}, Encoding::pixels, std::move(floats.bytes)};
  } else {
    picture = load_volume(grid_.part_of(numbers(), place), pool_, losses);
    release();
  }
  const std::scoped_lock lock(mutex_);
  losses_ += losses;
  return picture;
}

void ArrayInput::copy_frame(const FramePlace& place, const ArrayView& to, const Conversion& how,
                            Losses& losses) {
  for (std::size_t z = 0; z < to.format.size_along(Axis::z); ++z)
    stack_->read_slice({place.position, place.time, place.slice + z}, narrowed(to, Axis::z, z), how, losses,
                       pool_);
}

void ArrayInput::add_findings(Findings findings) {
  const std::scoped_lock lock(mutex_);
  findings_.add(std::move(findings));
}

Findings ArrayInput::findings() {
  const std::scoped_lock lock(mutex_);
  return findings_;
}

void ArrayInput::release() {
  const std::scoped_lock lock(mutex_);
  if (--uses_left_ == 0 && array_) array_->bytes = {};
}

void ArrayInput::add_warnings(Warnings& warnings) {
  const std::scoped_lock lock(mutex_);
  warnings.insert(warnings.end(), reader_->warnings.begin(), reader_->warnings.end());
  losses_.report(NumberType::float32, warnings);
}

}  // namespace pipeline
