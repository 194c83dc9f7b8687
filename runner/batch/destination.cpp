#include "runner/batch/destination.h"

#include <algorithm>

#include "runner/base/file.h"
#include "runner/base/hash.h"
#include "runner/base/text.h"
#include "runner/batch/stamp.h"

namespace pipeline {
namespace {

// "pgn" is a slip for a format; the "2" of "v1.2" and the "final" of "shot.final" end a folder's name.
bool looks_like_extension(std::string_view text) {
  const auto is_letter = [](char c) { return c >= 'a' && c <= 'z'; };
  const std::string lower = to_lower(text);
  return lower.size() >= 3 && lower.size() <= 4 && std::all_of(lower.begin(), lower.begin() + 2, is_letter);
}

}  // namespace

Destination::Destination(const Output& output)
    : unset_(output.path.text.empty()),
      is_standard_output_(output.path.is_standard_stream()),
      is_table_(output.is_table) {
  if (is_standard_output_) names_ = OutputTemplate("stdout.y4m");
  if (unset_ || is_standard_output_) return;
  const Origin& origin = output.path.origin;
  const auto parse = [&](std::string_view text) {
    return parse_at(origin, [&] { return OutputTemplate(text); });
  };

  // Leading folders are fixed while they exist or hold no field, so an existing name is never a template.
  std::string rest = output.path.text;
  folder_ = rest.starts_with('/') ? "/" : output.path.base;
  while (!rest.empty()) {
    const std::size_t slash = rest.find('/');
    const std::string part = rest.substr(0, slash);
    const auto stamp = stamp_of(join_path(folder_, part));
    if (!stamp || !stamp->is_folder()) {
      const std::string_view extension = extension_of(part);
      const bool names_file =
          slash == std::string::npos &&
          (is_image_extension(extension) || is_video_extension(extension) || is_array_extension(extension) ||
           looks_like_extension(extension) || (!extension.empty() && parse(part).has_fields()));
      if (names_file || part.find_first_of("{}") != std::string::npos) break;
      if (stamp) throw UsageError(origin, in_quotes(join_path(folder_, part)) + " is a file, not a folder");
    }
    folder_ = join_path(folder_, part);
    rest.erase(0, slash == std::string::npos ? slash : slash + 1);
  }

  if (!rest.empty()) {
    if (to_lower(rest).ends_with("{dir}")) rest += '/';
    if (rest.ends_with('/')) rest += "{name}";
    names_ = parse(rest);
    // The input's own format is checked file by file.
    const std::string extension(extension_of(names_.expand("a.png", 0)));
    if (extension.empty()) {
      throw UsageError(origin,
                       "the output has no extension to pick its format; end it with .png, say, or .{ext}");
    }
    if (!can_write_extension(extension) && !is_video_extension(extension) && !is_array_extension(extension)) {
      throw UsageError(origin, "cannot write " + in_quotes("." + extension) +
                                   " files; end the path with / if it is a folder, or use mp4, mov, mkv, "
                                   "webm, mxf, y4m, nii, nii.gz, npy, mat, txt, csv, png, jpg, tif, exr, "
                                   "bmp, dpx or another format that OpenImageIO writes");
    }
  }
  if (is_table_ && names_.has_fields())
    throw UsageError(origin, "measure writes one CSV file for the run, so its path takes no fields");
  rule_ = hash_text(join_path(real_path(folder_), names_.text()));
}

std::string Destination::path_for(const Input& input) const {
  if (is_standard_output_) return std::string(kStandardStream);
  return unset_ ? input.path : join_path(folder_, name_for(input));
}

}  // namespace pipeline
