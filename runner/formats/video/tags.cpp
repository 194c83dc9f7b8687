#include "runner/formats/video/tags.h"

extern "C" {
#include <libavutil/timecode.h>
}

#include <algorithm>
#include <array>

#include "runner/base/text.h"
#include "runner/formats/video/side_data.h"

namespace pipeline {
namespace {

// Matroska's keys are in capitals and have no spaces, and a language may follow a dash.
std::string plain_key(std::string_view key) {
  constexpr std::size_t kLanguage = std::string_view("-eng").size();
  if (key.size() > kLanguage && key[key.size() - kLanguage] == '-') key.remove_suffix(kLanguage);
  std::string plain = to_lower(key);
  std::ranges::replace(plain, ' ', '_');
  return plain;
}

bool describes_encoding(std::string_view key) {
  constexpr auto kKeys = std::to_array<std::string_view>(
      {"encoder", "software", "major_brand", "minor_version", "compatible_brands", "alpha_mode", "timecode",
       // Matroska's statistics.
       "duration", "bps", "number_of_frames", "number_of_bytes",
       // MXF's structure.
       "uid", "generation_uid", "operational_pattern_ul", "company_name", "product_name", "product_version",
       "product_version_num", "product_uid", "toolkit_version_num", "application_platform",
       "modification_date", "material_package_umid", "file_package_umid"});
  const std::string plain = plain_key(key);
  return plain.starts_with("_statistics_") || std::ranges::count(kKeys, plain) > 0;
}

VideoTags::List descriptive_tags(const AVDictionary* tags) {
  VideoTags::List list;
  for (const AVDictionaryEntry* tag = nullptr;
       (tag = av_dict_get(tags, "", tag, AV_DICT_IGNORE_SUFFIX)) != nullptr;) {
    if (!describes_encoding(tag->key) && *tag->value != '\0') list.emplace_back(tag->key, tag->value);
  }
  return list;
}

void set_tag(AVDictionary*& tags, const std::string& key, const std::string& value) {
  av_check(av_dict_set(&tags, key.c_str(), value.c_str(), 0), "cannot copy a tag");
}

// MP4 and QuickTime have a box for each of these, which more players read than the list of free keys.
bool has_own_box(std::string_view key, bool is_quicktime) {
  constexpr auto kInBoth =
      std::to_array<std::string_view>({"title", "artist", "album", "date", "comment", "description", "genre",
                                       "copyright", "location", "keywords", "creation_time"});
  constexpr auto kInQuickTime = std::to_array<std::string_view>({"make", "model"});
  constexpr auto kInMp4 = std::to_array<std::string_view>(
      {"album_artist", "composer", "grouping", "lyrics", "synopsis", "show", "episode_id", "network", "track",
       "disc", "episode_sort", "season_number", "media_type", "hd_video", "gapless_playback", "compilation"});
  const auto is_in = [plain = plain_key(key)](const auto& keys) {
    return std::ranges::count(keys, plain) > 0;
  };
  return is_in(kInBoth) || (is_quicktime ? is_in(kInQuickTime) : is_in(kInMp4));
}

bool names_reel(const VideoTags& tags) {
  return std::ranges::any_of(tags.of_stream,
                             [](const auto& tag) { return plain_key(tag.first) == "reel_name"; });
}

// Of the output's first frame. Empty when that cannot be told.
std::string timecode_for(const VideoOutput& output) {
  const std::string& start = output.source->tags.timecode;
  if (start.empty() || !output.excerpt) return start;
  AVTimecode timecode;
  if (av_timecode_init_from_string(&timecode, output.source->frame_rate, start.c_str(), nullptr) < 0)
    return "";
  timecode.flags |= AV_TIMECODE_FLAG_24HOURSMAX;
  std::array<char, AV_TIMECODE_STR_SIZE> text{};
  return av_timecode_make_string(&timecode, text.data(), static_cast<int>(output.excerpt->frames_before));
}

}  // namespace

VideoTags tags_of(const AVFormatContext& file, const AVStream& video) {
  VideoTags tags{descriptive_tags(file.metadata), descriptive_tags(video.metadata),
                 tag_of(video.metadata, "timecode"), file.nb_chapters > 0};
  if (tags.timecode.empty()) tags.timecode = tag_of(file.metadata, "timecode");
  for (const AVStream* other : std::span(file.streams, file.nb_streams)) {
    if (tags.timecode.empty()) tags.timecode = tag_of(other->metadata, "timecode");
    // QuickTime has it in the timecode's track, which the muxer makes from the video's tags.
    if (const std::string reel = tag_of(other->metadata, "reel_name"); !reel.empty() && !names_reel(tags))
      tags.of_stream.emplace_back("reel_name", reel);
  }
  return tags;
}

std::set<std::string> names_of(const VideoTags& tags) {
  std::set<std::string> names;
  for (const auto& [key, value] : tags.of_file) names.insert("tag " + plain_key(key));
  if (!tags.timecode.empty()) names.insert("timecode");
  if (names_reel(tags)) names.insert("reel name");
  if (tags.has_chapters) names.insert("chapters");
  return names;
}

void copy_tags(const VideoOutput& output, AVFormatContext& file, AVStream& video) {
  const VideoTags& tags = output.source->tags;
  const std::string_view muxer = file.oformat->name;
  for (const auto& [key, value] : tags.of_file) {
    set_tag(file.metadata, key, value);
    if ((muxer == "mp4" || muxer == "mov") && !has_own_box(key, muxer == "mov"))
      av_opt_set(file.priv_data, "movflags", "+use_metadata_tags", 0);
  }
  for (const auto& [key, value] : tags.of_stream) {
    if (plain_key(key) != "stereo_mode" || keeps_view(output)) set_tag(video.metadata, key, value);
    if (muxer == "mxf" && plain_key(key) == "reel_name") set_tag(file.metadata, "reel_name", value);
  }
  if (const std::string timecode = timecode_for(output); !timecode.empty())
    set_tag(muxer == "mxf" ? file.metadata : video.metadata, "timecode", timecode);
}

void copy_tags(const AVStream& from, AVStream& to) {
  for (const auto& [key, value] : descriptive_tags(from.metadata)) set_tag(to.metadata, key, value);
}

}  // namespace pipeline
