#include "runner/frame/channels.h"

#include <fnmatch.h>

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "runner/base/text.h"
#include "runner/frame/array_parts.h"
#include "stages/core/stage.h"

namespace pipeline {
namespace {

constexpr const char* kVolumePrefix = "volume #";

std::string layer_of(const std::string& name) {
  const std::size_t dot = name.rfind('.');
  return dot == std::string::npos ? "" : name.substr(0, dot);
}

std::string last_part_of(const std::string& name) { return to_lower(name.substr(name.rfind('.') + 1)); }

bool is_any_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

// "ObjectID_2" has "object" and "id".
std::vector<std::string> words_of(std::string_view name) {
  const auto is_upper = [](char c) { return c >= 'A' && c <= 'Z'; };
  const auto is_lower = [](char c) { return c >= 'a' && c <= 'z'; };
  std::vector<std::string> words(1);
  for (std::size_t i = 0; i < name.size(); ++i) {
    const bool is_letter = is_upper(name[i]) || is_lower(name[i]);
    if (!words.back().empty() && (!is_letter || (is_upper(name[i]) && is_lower(name[i - 1]))))
      words.emplace_back();
    if (is_letter) words.back() += to_lower(name.substr(i, 1));
  }
  return words;
}

bool names_ids(std::string_view word) {
  return word.starts_with("crypto") ||
         is_any_of(word,
                   {"id", "ids", "index", "indexob", "indexma", "objectid", "objid", "materialid", "matid",
                    "mtlid", "instanceid", "primid", "renderid", "label", "labels", "segmentation"});
}

bool names_data(std::string_view word) {
  return is_any_of(
      word, {"depth",       "z",        "zdepth", "zback",        "distance",      "mist",       "n",
             "ng",          "nn",       "nw",     "nworld",       "norm",          "normal",     "normals",
             "bumpnormals", "tangent",  "p",      "pw",           "pref",          "pworld",     "pos",
             "position",    "point",    "motion", "motionvector", "motionvectors", "mv",         "vector",
             "vectors",     "velocity", "flow",   "forward",      "backward",      "disparity",  "uv",
             "uvw",         "st",       "stmap",  "mask",         "matte",         "multimatte", "coverage",
             "variance",    "samples"});
}

// As a library names the channels of a file that has no names.
bool is_generic(std::string_view name) {
  const std::string_view stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
  return stem.size() < name.size() && is_any_of(stem, {"", "channel", "c"});
}

ChannelRole role_by_name(const std::string& name, const std::vector<std::string>& names) {
  const std::string layer = layer_of(name);
  const std::string last = last_part_of(name);
  // A view layer or a view may come before the pass's own name, and may be called anything.
  const std::vector<std::string> words = words_of(layer.empty() ? name : layer.substr(layer.rfind('.') + 1));
  if (std::ranges::any_of(words, names_ids) || std::ranges::any_of(words_of(last), names_ids))
    return ChannelRole::id;
  if (std::ranges::any_of(words, names_data)) return ChannelRole::data;
  if (is_any_of(last, {"a", "alpha"})) return ChannelRole::alpha;
  const bool is_of_a_vector = last == "y" && std::ranges::any_of(names, [&](const std::string& other) {
                                return layer_of(other) == layer && last_part_of(other) == "x";
                              });
  const bool is_color =
      is_any_of(last, {"r", "g", "b", "red", "green", "blue", "y", "ry", "by"}) || is_generic(name);
  return is_color && !is_of_a_vector ? ChannelRole::color : ChannelRole::data;
}

bool has_role(const Channels& channels, ChannelRole role) {
  return std::ranges::count(channels, role, &Channel::role) > 0;
}

// In a file of depth alone, the depth is the picture.
void make_sure_of_color(Channels& channels) {
  for (const ChannelRole role : {ChannelRole::data, ChannelRole::alpha}) {
    if (has_role(channels, ChannelRole::color)) return;
    for (Channel& channel : channels) {
      if (channel.role == role) channel.role = ChannelRole::color;
    }
  }
}

std::string usual_name(const ImageFormat& format, int index) {
  if (index == format.alpha_channel()) return "A";
  const int colors = format.shape.channels < 3 || format.alpha_channel() == 1 ? 1 : 3;
  if (index >= colors) return std::to_string(index);
  return colors == 1 ? "Y" : std::string(1, "RGB"[index]);
}

std::vector<int> matches_of(const Channels& channels, const std::string& pattern) {
  std::vector<int> found;
  for (const int flags : {0, FNM_CASEFOLD}) {
    for (int i = 0; i < std::ssize(channels); ++i) {
      // The whole name, or any run of its parts that ends before the last.
      const std::string& name = channels[i].name;
      const auto fits = [&](const std::string& wildcard) {
        return fnmatch(wildcard.c_str(), name.c_str(), flags) == 0;
      };
      if (name == pattern || fits(pattern) || fits(pattern + ".*") || fits("*." + pattern + ".*"))
        found.push_back(i);
    }
    if (!found.empty()) return found;
  }
  const std::string word = to_lower(pattern);
  if (is_any_of(word, {"rgb", "rgba", "beauty"})) {
    const std::vector<ChannelSet> layers = color_layers(channels);
    if (!layers.empty()) return word == "rgb" ? layers[0].colors : layers[0].all();
  }
  if (const auto index = parse_number<int>(pattern); index && *index >= 0 && *index < std::ssize(channels))
    return {*index};
  return {};
}

}  // namespace

Channels channels_of(const ImageFormat& format, const std::vector<std::string>& names) {
  const bool is_named = std::ssize(names) == format.shape.channels;
  Channels channels;
  for (int i = 0; i < format.shape.channels; ++i) {
    channels.push_back(is_named ? Channel{names[i], role_by_name(names[i], names)}
                                : Channel{usual_name(format, i)});
    if (i == format.alpha_channel()) channels.back().role = ChannelRole::alpha;
  }
  make_sure_of_color(channels);
  return channels;
}

Channels series_channels(int volumes) {
  Channels channels(volumes);
  for (int i = 0; i < volumes; ++i) channels[i].name = kVolumePrefix + std::to_string(i) + ".Y";
  return channels;
}

bool is_series(const Channels& channels) {
  return channels.front().name.starts_with(kVolumePrefix) || is_stack_channel(channels.front());
}

std::vector<int> ChannelSet::all() const {
  std::vector<int> indices = colors;
  if (alpha >= 0) indices.push_back(alpha);
  return indices;
}

std::vector<ChannelSet> sets_of(const Channels& channels, const std::vector<int>& chosen) {
  const auto key_of = [&](int index) {
    return std::pair(layer_of(channels[index].name), channels[index].role);
  };
  std::vector<ChannelSet> sets;
  for (const int index : chosen) {
    auto set = std::ranges::find(sets, key_of(index),
                                 [&](const ChannelSet& each) { return key_of(each.colors[0]); });
    // Data of the unnamed layer has nothing to do with each other.
    const bool is_alone = channels[index].role != ChannelRole::color && key_of(index).first.empty();
    if (set == sets.end() || is_alone) set = sets.emplace(sets.end());
    set->colors.push_back(index);
  }
  for (ChannelSet& set : sets) {
    std::ranges::sort(set.colors);
    const auto [layer, role] = key_of(set.colors[0]);
    if (role != ChannelRole::color || (set.colors.size() != 1 && set.colors.size() != 3)) continue;
    for (int i = 0; i < std::ssize(channels) && set.alpha < 0; ++i) {
      if (key_of(i) == std::pair(layer, ChannelRole::alpha)) set.alpha = i;
    }
  }
  return sets;
}

std::vector<ChannelSet> color_layers(const Channels& channels) {
  std::vector<int> colors;
  for (int i = 0; i < std::ssize(channels); ++i) {
    if (channels[i].role == ChannelRole::color) colors.push_back(i);
  }
  std::vector<ChannelSet> layers = sets_of(channels, colors);
  std::ranges::stable_sort(layers, {}, [&](const ChannelSet& set) {
    const std::string layer = layer_of(channels[set.colors[0]].name);
    if (layer.empty()) return 0;
    return is_any_of(last_part_of(layer), {"combined", "beauty", "rgba", "rgb", "main", "final"}) ? 1 : 2;
  });
  return layers;
}

bool is_plain(const Channels& channels, const ImageFormat& format) {
  for (int i = 0; i < std::ssize(channels); ++i) {
    const ChannelRole usual = i == format.alpha_channel() ? ChannelRole::alpha : ChannelRole::color;
    if (channels[i].role != usual || layer_of(channels[i].name) != layer_of(channels[0].name)) return false;
  }
  return true;
}

std::vector<int> match_channels(const Channels& channels, const std::string& patterns) {
  std::vector<int> chosen;
  for (const std::string_view pattern : split(patterns, ',')) {
    const std::vector<int> found = matches_of(channels, std::string(trim(pattern)));
    if (found.empty()) {
      std::vector<std::string> names;
      for (const Channel& channel : channels) {
        const std::string layer = layer_of(channel.name);
        const std::string name = printable(layer.empty() ? channel.name : layer);
        if (std::ranges::count(names, name) == 0) names.push_back(name);
      }
      throw StageError("no channel or layer is named " + in_quotes(trim(pattern)) + "; there are " +
                       join(names, ", "));
    }
    for (const int index : found) {
      if (std::ranges::count(chosen, index) == 0) chosen.push_back(index);
    }
  }
  return chosen;
}

Channels as_own_image(const Channels& channels, const std::vector<int>& chosen) {
  Channels own;
  for (const int index : chosen) own.push_back(channels[index]);
  if (is_stack_channel(own.front())) return own;
  const bool has_color = has_role(own, ChannelRole::color) || has_role(own, ChannelRole::alpha);
  make_sure_of_color(own);
  const auto colors =
      std::ranges::find_if(own, [](const Channel& each) { return each.role != ChannelRole::color; }) -
      own.begin();
  if (!has_color || colors == 0 || colors == 2) return own;

  Channels renamed = own;
  const std::ptrdiff_t main = std::min<std::ptrdiff_t>(colors, 3);
  for (int i = 0; i < main; ++i) renamed[i].name = main == 1 ? "Y" : std::string(1, "RGB"[i]);
  if (main < std::ssize(own) && own[main].role == ChannelRole::alpha) renamed[main].name = "A";
  const bool is_ambiguous = std::ranges::any_of(renamed, [&](const Channel& each) {
    return std::ranges::count(renamed, each.name, &Channel::name) > 1;
  });
  return is_ambiguous ? own : renamed;
}

}  // namespace pipeline
