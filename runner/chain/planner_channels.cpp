// The part of the planner that gives each stage its channels and its mask.

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "runner/chain/planner.h"
#include "runner/frame/units.h"
#include "stages/core/calibrated_stage.h"
#include "stages/core/overscan_stage.h"
#include "stages/core/placed_stage.h"
#include "stages/core/projection_stage.h"
#include "stages/shared/named_operand.h"

namespace pipeline {
namespace {

using Subject = Stage::Subject;

bool contains(const std::vector<int>& indices, int index) { return std::ranges::count(indices, index) > 0; }

PixelMap pixel_map_of(const Stage& stage, const Shape& before, const Shape& after) {
  const auto* mover = dynamic_cast<const GeometryStage*>(&stage);
  // With `border: valid`, each result lies at the centre of its window.
  return mover != nullptr ? mover->pixel_map(before, after) : PixelMap::centred(before, after);
}

// Each pixel of the result is one of the input.
bool only_moves(const PixelMap& map) {
  const auto is_whole = [](PixelMap::Point at) {
    return at.x == std::round(at.x) && at.y == std::round(at.y);
  };
  return is_whole(map.origin) && is_whole(map.across) && is_whole(map.down) &&
         map.pixel_size({1, 1}) == PixelMap::Point{1, 1};
}

// Fields survive where each row of the result is one of the input.
FieldOrder field_order_after(const PixelMap& map, FieldOrder order) {
  if (!has_fields(order)) return order;
  const double first_row = map.to_input({0, 0.5}).y - 0.5;
  if (map.across.y != 0 || std::abs(map.down.y) != 1 || first_row != std::round(first_row))
    return FieldOrder::mixed;
  if (std::fmod(first_row, 2) == 0) return order;
  return order == FieldOrder::top_first ? FieldOrder::bottom_first : FieldOrder::top_first;
}

}  // namespace

void Planner::lower(const NamedStage& named) {
  const Subject subject = named.stage->subject();
  if (subject == Subject::whole_image) return named.stage->lower(*this);
  if (const MeasuringStage* measuring = as_measuring(named)) return lower_measuring(*measuring);
  FrameDescription& description = image_.description;
  const Shape before = description.format.shape;
  if (const auto* calibrated = dynamic_cast<const CalibratedStage*>(named.stage.get())) {
    return lower({named.name, calibrated->in_pixels(spacing_in_metres(description), before.is_volume()),
                  named.side_outputs, named.scope});
  }
  const auto* scaler = dynamic_cast<const OverscanStage*>(named.stage.get());
  if (description.display_window && scaler != nullptr) {
    const auto [stage, window] = scaler->fitted_to(before, *std::exchange(description.display_window, {}));
    lower({named.name, stage});
    description.display_window = window;
    return;
  }
  const auto* placed = dynamic_cast<const PlacedStage*>(named.stage.get());
  if (description.display_window && placed != nullptr) {
    const PixelBox window = *std::exchange(description.display_window, {});
    lower({named.name, placed->within(window), {}, named.scope});
    description.display_window = window;
    return;
  }
  if (named.scope.channels.empty() && (subject == Subject::all_channels || as_projection(named) != nullptr ||
                                       is_plain(description.channels, description.format))) {
    lower_whole(named);
  } else {
    lower_by_sets(named);
  }
  if (!named.stage->changes_geometry()) return;
  const PixelMap map = pixel_map_of(*named.stage, before, description.format.shape);
  description.placement = description.placement.then(map);
  description.field_order = field_order_after(map, description.field_order);
}

void Planner::lower_measuring(const MeasuringStage& stage) {
  split();
  const Image whole = image_;
  if (!stage.channels().empty()) choose_channels(stage.channels());
  if (!sides_.empty()) {
    join();
    const Held statistics = stage.measure(*this, levels_);
    packer_.drop_alpha_of(statistics);
    sides_.begin()->second = packer_.index_of(statistics);
  }
  image_ = whole;
}

void Planner::lower_whole(const NamedStage& named) {
  join();
  lower_masked(named);
  FrameDescription& description = image_.description;
  if (format().shape.channels != description.format.shape.channels)
    description.channels = channels_of(format());
  description.format = format();
}

void Planner::lower_by_sets(const NamedStage& named) {
  split();
  FrameDescription& description = image_.description;
  const Subject subject = named.stage->subject();
  std::vector<ChannelSet> sets = color_layers(description.channels);
  const std::vector<int> main = sets.empty() ? std::vector<int>() : sets.front().colors;
  std::vector<int> changed;
  if (!named.scope.channels.empty()) {
    changed = match_channels(description.channels, named.scope.channels);
    sets = sets_of(description.channels, changed);
    // A filter takes alpha along with its colours. The others leave it alone there, so it stays a set.
    const std::vector<ChannelSet> all = sets;
    if (subject >= Subject::color_layers) {
      std::erase_if(sets, [&](const ChannelSet& set) {
        return std::ranges::count(all, set.colors.front(), &ChannelSet::alpha) > 0;
      });
    }
    std::ranges::stable_partition(sets, [](const ChannelSet& set) { return set.alpha >= 0; });
  } else {
    const bool has_alpha = !sets.empty() && sets.front().alpha >= 0;
    const bool is_for_main = (subject == Subject::main_layer && !is_series(description.channels)) ||
                             subject == Subject::geometry || (subject == Subject::color && has_alpha) ||
                             named.stage->only_observes();
    if (is_for_main && !sets.empty()) sets.resize(1);
    for (const ChannelSet& set : sets) std::ranges::copy(set.all(), std::back_inserter(changed));
    // A file of IDs alone still has to learn its new size.
    if (sets.empty() && named.stage->changes_geometry()) sets.push_back({{0}});
  }

  Places results = image_.places;
  for (const ChannelSet& set : sets) lower_set(named, set, changed, results);
  if (named.stage->changes_geometry()) {
    const Shape size = format().shape;
    move_others(named, size, pixel_map_of(*named.stage, description.format.shape, size), results, changed);
    description.format.shape = {size.width, size.height, description.format.shape.channels, size.depth};
  }
  // The tag speaks of the main layer.
  if (!std::ranges::all_of(main, [&](int index) { return contains(changed, index); })) new_color_.reset();
  image_.places = std::move(results);
}

void Planner::lower_set(const NamedStage& named, const ChannelSet& set, const std::vector<int>& changed,
                        Places& results) {
  take(image_, set);
  set_ = set;
  const int channels = format().shape.channels;
  lower_masked(named);
  set_.reset();
  if (format().shape.channels < channels) map({.opcode = Opcode::spread_to_rgb});
  if (format().shape.channels > channels)
    throw StageError("it makes three channels of one, and the image has no place for them");
  ImageFormat& whole = image_.description.format;
  if (set.alpha >= 0 && set.alpha == whole.alpha_channel()) whole.alpha = format().alpha;
  const Held result = hold();
  const std::vector<int> indices = set.all();
  for (int i = 0; i < channels; ++i) {
    if (contains(changed, indices[i])) results[indices[i]] = {result, i};
  }
}

// Geometry resamples colour and data as it does the main layer. IDs take the nearest sample, and so does all
// that only moves, which keeps every bit.
void Planner::move_others(const NamedStage& named, Shape size, const PixelMap& map, Places& results,
                          const std::vector<int>& done) {
  const Channels& channels = image_.description.channels;
  const auto* mover = dynamic_cast<const GeometryStage*>(named.stage.get());
  const bool resamples = mover != nullptr && !only_moves(map);
  ChannelSet resampled;
  std::vector<int> moved;
  for (int i = 0; i < std::ssize(channels); ++i) {
    if (!contains(done, i))
      (resamples && channels[i].role != ChannelRole::id ? resampled.colors : moved).push_back(i);
  }
  if (!resampled.colors.empty()) lower_set(named, resampled, resampled.colors, results);
  if (moved.empty()) return;
  Places places;
  for (const int index : moved) places.push_back(image_.places[index]);
  packer_.gather(places, {size, map, mover != nullptr ? mover->border() : Border::clamp});
  const Held result = hold();
  for (int i = 0; i < std::ssize(moved); ++i) results[moved[i]] = {result, i};
}

void Planner::lower_masked(const NamedStage& named) {
  if (named.scope.mask.empty()) return named.stage->lower(*this);
  Held original = hold();
  const int channels = format().shape.channels;
  named.stage->lower(*this);
  // Where one of the two is grey, the mix is in colour.
  if (format().shape.channels < channels) map({.opcode = Opcode::spread_to_rgb});
  if (format().shape.channels > channels) {
    original = packer_.aside([&] {
      packer_.resume(original);
      map({.opcode = Opcode::spread_to_rgb});
    });
  }
  const auto set = std::exchange(set_, std::nullopt);
  const Named mask = operand_of_same_size(*this, named.scope.mask, Alpha::premultiplied);
  set_ = set;
  combine({.kind = CombineStep::Kind::mask, .channels = format().shape.channels}, {original, mask.image}, {});
}

void Planner::choose_channels(const std::string& patterns) {
  narrow_to(match_channels(image_.description.channels, patterns));
}

void Planner::narrow_to(const std::vector<int>& chosen) {
  split();
  Places places;
  for (const int index : chosen) places.push_back(image_.places[index]);
  image_.places = std::move(places);
  select_channels(image_.description, chosen);
}

// Only renders name the alpha of a layer, and there it is premultiplied.
void Planner::take(const Image& image, const ChannelSet& set) {
  const ImageFormat& whole = image.description.format;
  Places places;
  for (const int index : set.all()) places.push_back(image.places[index]);
  const Alpha alpha = set.alpha == whole.alpha_channel() ? whole.alpha : Alpha::premultiplied;
  packer_.gather(places, set.alpha < 0 ? Alpha::none : alpha, false);
}

void Planner::split() {
  if (!image_.places.empty()) return;
  const Held whole = hold();
  for (int c = 0; c < format().shape.channels; ++c) image_.places.push_back({whole, c});
}

void Planner::join() {
  if (!image_.places.empty())
    packer_.gather(std::exchange(image_.places, {}), image_.description.format.alpha, true);
}

}  // namespace pipeline
