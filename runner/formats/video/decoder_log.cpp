#include "runner/formats/video/decoder_log.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <set>

namespace pipeline {
namespace {

// A program that embeds us may have decoders of its own, whose `opaque` is something else.
std::mutex logs_mutex;
std::set<void*> logs;

}  // namespace

DecoderLog::DecoderLog(AVCodecContext& decoder) {
  decoder.opaque = this;  // Each of its threads gets a copy.
  const std::scoped_lock lock(logs_mutex);
  logs.insert(this);
}

DecoderLog::~DecoderLog() {
  const std::scoped_lock lock(logs_mutex);
  logs.erase(this);
}

void DecoderLog::hear(void* context, std::string_view format) {
  constexpr std::array kDamage{"concealing ", "error while decoding MB", "decode_slice_header error"};
  constexpr std::array kMissing{"Missing reference picture", "reference picture missing",
                                "mmco: unref short failure"};
  const auto is_said = [&](const char* start) { return format.starts_with(start); };
  const bool is_damage = std::ranges::any_of(kDamage, is_said);
  if (!is_damage && std::ranges::none_of(kMissing, is_said)) return;
  if (context == nullptr || *static_cast<const AVClass**>(context) != avcodec_get_class()) return;
  void* const opaque = static_cast<AVCodecContext*>(context)->opaque;
  const std::scoped_lock lock(logs_mutex);
  if (!logs.contains(opaque)) return;
  auto& log = *static_cast<DecoderLog*>(opaque);
  (is_damage ? log.has_damage_ : log.has_missed_reference_) = true;
}

}  // namespace pipeline
