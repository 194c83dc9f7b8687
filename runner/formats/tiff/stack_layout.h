#pragma once

// Which plane each page of a stack is, as its description tells.

#include <optional>
#include <string>
#include <vector>

#include "runner/formats/metadata.h"
#include "runner/formats/tiff/tiff_library.h"
#include "runner/frame/array_parts.h"
#include "runner/frame/description.h"

namespace pipeline {

struct PageAxis {
  char letter = 'Z';  // T, Z or C. Any other counts as a position.
  std::size_t size = 1;
  bool operator==(const PageAxis&) const = default;
};

struct StackLayout {
  std::vector<PageAxis> axes;              // The slowest first.
  std::vector<std::size_t> pages;          // By index_of().
  std::vector<std::string> channel_names;  // One for each step along C; any may be empty.
  bool is_part_of_a_set = false;           // Its description also covers other files.
  bool has_folded_axes = false;            // OME's Modulo: z or time stands for several axes.

  std::size_t size_along(char letter) const;
  std::size_t times() const { return size_along('T'); }
  std::size_t slices() const { return size_along('Z'); }
  std::size_t channels() const { return size_along('C'); }
  std::size_t positions() const;
  std::size_t planes() const { return positions() * times() * slices() * channels(); }

  std::size_t index_of(const FramePlace& place, std::size_t channel) const {
    return ((place.position * times() + place.time) * slices() + place.slice) * channels() + channel;
  }
  std::size_t page_of(const FramePlace& place, std::size_t channel) const {
    return pages.at(index_of(place, channel));
  }
  // The plane at this step of counting through the axes.
  std::pair<FramePlace, std::size_t> plane_at(std::size_t step) const;
};

// Its pages are in the order of the axes, and its channels have no names.
StackLayout layout_in_order(std::vector<PageAxis> axes);

// Whether the description names the axes of a file with several pages.
bool names_axes(std::string_view description);

// Empty when the description says nothing of the pages. Throws IoError when it disagrees with them.
std::optional<StackLayout> read_stack_layout(const Metadata& metadata, const TiffPage& page,
                                             std::size_t pages, std::string_view file_name);

// By a TIFF's description, or else by the resolution.
Calibration calibration_of(const Metadata& metadata);

// Throws IoError unless `sizes` make `pages`.
void require_pages(std::string_view whose, const std::vector<PageAxis>& sizes, std::size_t pages);

// How the stages changed a stack's axes.
struct AxisEdit {
  const StackLayout& before;
  const StackLayout& after;
  std::vector<std::size_t> channels;  // Which of the input's each of the result's is.
  ImageFormat page;

  bool keeps_planes() const;
};

}  // namespace pipeline
