#include "runner/frame/description.h"

#include <fmt/format.h>

#include <string_view>

#include "runner/base/text.h"

namespace pipeline {
namespace {

Channel usual_channel(const ImageFormat& format, int index) {
  if (index == format.alpha_channel()) return {"A", ChannelRole::alpha};
  if (index >= color_channels(format)) return {std::to_string(index), ChannelRole::data};
  return {color_channels(format) == 1 ? "Y" : std::string(1, "RGB"[index])};
}

std::string describe(const Channel& channel) {
  constexpr std::array kRoles{"", " (alpha)", " (data)"};
  return printable(channel.name) + kRoles.at(static_cast<std::size_t>(channel.role));
}

}  // namespace

FrameDescription description_of(const ImageFormat& format, const std::vector<std::string>& channel_names) {
  FrameDescription frame{format, array_format_of(format).dimensions};
  for (int index = 0; index < format.shape.channels; ++index) {
    Channel& channel = frame.channels.emplace_back(usual_channel(format, index));
    if (std::ssize(channel_names) == format.shape.channels) channel.name = channel_names[index];
  }
  return frame;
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
