#include "runner/frame/description.h"

#include <fmt/format.h>

#include <string_view>

#include "runner/base/text.h"

namespace pipeline {
namespace {

std::string describe(const Channel& channel) {
  constexpr std::array kRoles{"", " (alpha)", " (data)", " (ID)"};
  return printable(channel.name) + kRoles.at(static_cast<std::size_t>(channel.role));
}

}  // namespace

FrameDescription description_of(const ImageFormat& format, const std::vector<std::string>& channel_names) {
  return {format, array_format_of(format).dimensions, channels_of(format, channel_names)};
}

void select_channels(FrameDescription& description, const std::vector<int>& chosen) {
  description.channels = as_own_image(description.channels, chosen);

  ImageFormat& format = description.format;
  const int own_alpha = format.alpha_channel();
  const std::size_t place = chosen.size() < 4 ? 1 : 3;
  format.shape.channels = static_cast<int>(chosen.size());
  if (place >= chosen.size() || description.channels[place].role != ChannelRole::alpha) {
    description.stored_alpha = format.alpha = Alpha::none;
  } else if (chosen[place] != own_alpha) {
    description.stored_alpha = format.alpha = Alpha::premultiplied;
  }
}

std::string describe(const FrameDescription& frame) {
  constexpr std::string_view kLetters = "XYZCT";  // In the order of Axis.
  std::string text = "axes ";
  for (const Dimension& dimension : frame.axes) text += kLetters.at(static_cast<std::size_t>(dimension.axis));

  std::vector<std::string> channels;
  for (const Channel& channel : frame.channels) channels.push_back(describe(channel));
  text += "; channels " + join(channels, ", ");
  if (!frame.color.primaries.empty()) text += "; primaries " + frame.color.primaries;
  if (!frame.color.transfer.empty()) text += "; transfer " + frame.color.transfer;

  const Calibration& calibration = frame.calibration;
  std::vector<std::string> steps;
  for (const double step : calibration.spacing) {
    if (step > 0) steps.push_back(fmt::format("{:.4g}", step));
  }
  if (!steps.empty())
    text += "; spacing " + join(steps, " x ") + (calibration.unit.empty() ? "" : " " + calibration.unit);
  if (calibration.interval > 0) text += fmt::format("; interval {:.4g} s", calibration.interval);
  return text;
}

}  // namespace pipeline
