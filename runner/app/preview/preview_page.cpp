#include "runner/app/preview/preview_page.h"

#include <map>

#include "runner/app/check/viewer_page.h"

namespace pipeline {

extern const char* const kPreviewScript;

std::string preview_html(const std::string& title, const std::vector<PreviewVariant>& variants) {
  // Each picture is an element of its own, so the page reads only those that it shows, and has each once.
  std::string data;
  std::map<std::string_view, std::string> ids;
  const auto picture = [&](std::string_view png) {
    if (png.empty()) return PageJson();
    const auto [entry, is_new] = ids.try_emplace(png, "picture-" + std::to_string(ids.size()));
    if (is_new) data += json_element(entry->second, base64(png));
    return PageJson(entry->second);
  };
  const auto figure = [](std::optional<double> value) { return value ? PageJson(*value) : PageJson(); };

  PageJson preview{{"title", title}, {"samples", PageJson::array()}};
  for (const PreviewVariant& variant : variants) {
    for (const PreviewSample& sample : variant.samples) {
      preview["samples"].push_back({{"label", variant.label},
                                    {"name", sample.name},
                                    {"error", sample.error},
                                    {"warnings", sample.warnings},
                                    {"before_format", sample.before_format},
                                    {"after_format", sample.after_format},
                                    {"before", picture(sample.before.color)},
                                    {"before_gain", picture(sample.before.gain)},
                                    {"after", picture(sample.after.color)},
                                    {"after_gain", picture(sample.after.gain)},
                                    {"removed", picture(sample.removed)},
                                    {"removed_gain", sample.removed_gain},
                                    {"x", sample.x},
                                    {"y", sample.y},
                                    {"whole", sample.is_whole},
                                    {"noise_before", figure(sample.noise_before)},
                                    {"noise_after", figure(sample.noise_after)},
                                    {"removed_deviation", figure(sample.removed_deviation)},
                                    {"has_levels", sample.has_levels}});
    }
  }
  return viewer_page("pipeline preview", json_element("preview", preview) + data, kPreviewScript);
}

}  // namespace pipeline
