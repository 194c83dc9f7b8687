#pragma once

#include <libheif/heif.h>

#include <memory>
#include <mutex>
#include <new>

// libheif is called directly, for HEIC and AVIF: OpenImageIO cuts them to 8 bits and drops their profiles.
namespace pipeline {

template <auto kRelease>
struct HeifRelease {
  template <typename T>
  void operator()(T* object) const {
    kRelease(object);
  }
};

using HeifContext = std::unique_ptr<heif_context, HeifRelease<heif_context_free>>;
using HeifHandle = std::unique_ptr<heif_image_handle, HeifRelease<heif_image_handle_release>>;
using HeifImage = std::unique_ptr<heif_image, HeifRelease<heif_image_release>>;
using HeifCodes = std::unique_ptr<heif_color_profile_nclx, HeifRelease<heif_nclx_color_profile_free>>;

inline HeifContext make_heif_context() {
  static std::once_flag once;
  std::call_once(once, [] { heif_init(nullptr); });
  HeifContext context(heif_context_alloc());
  if (!context) throw std::bad_alloc();
  return context;
}

inline heif_chroma interleaved_chroma(bool is_deep, bool has_alpha) {
  if (is_deep) return has_alpha ? heif_chroma_interleaved_RRGGBBAA_LE : heif_chroma_interleaved_RRGGBB_LE;
  return has_alpha ? heif_chroma_interleaved_RGBA : heif_chroma_interleaved_RGB;
}

}  // namespace pipeline
